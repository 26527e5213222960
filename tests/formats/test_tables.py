import gzip
import io

import numpy as np
import pytest

from fastpam import formats
from fastpam.errors import FormatError

CLEAN = "file,start_s,end_s,low_hz,label\na.wav,1.5,2.25,8100,whistle\nb.wav,1200.5,1201,,click\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n,,,,\n" + CLEAN.replace("\nb", "\n,,,,\n\nb") + ",,,,\n",
    "title lines": "Calls, by site\nExported 2024,,,,\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "other spelling of names": CLEAN.replace("start_s,end_s", "Start (s), END_S"),
    "thousands": CLEAN.replace("8100", '"8,100"').replace("1200.5", '"1,200.5"'),
    "thousands with dots": "file;start_s;end_s;low_hz;label\na.wav;1,5;2,25;8.100;whistle\nb.wav;1.200,5;1.201;;click",
    "NA": CLEAN.replace(",,", ",NA,"),
    "two tables joined": CLEAN.replace("\nb", "\n" + CLEAN.splitlines()[0] + "\nb"),
    "a total": CLEAN + "Total,1202,1203.25,8100,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.mark.parametrize("how", SAVED)
def test_as_spreadsheets_save_it(saved, how):
    rows = formats.read(saved(SAVED[how]))
    assert (rows.start_s.tolist(), rows.end_s.tolist(), rows.low_hz[0]) == ([1.5, 1200.5], [2.25, 1201], 8100)
    assert rows == formats.read(saved(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start_s;end_s\n1,500;2,500\n", "line 2, column 'start_s': '1,500' may hold a decimal comma"),
        ("start_s,end_s\n1,2\n3,soon\n", "line 3, column 'end_s': 'soon' is not a number"),
        ("start_s,end_s\n1,2\n3,2\n", "line 3 ends before it starts"),
        ("start_s,end_s,label\n1,,x\n", "line 2 has no start or no end"),
        ("start_s,end_s\n1,5,2,5\n", "line 2 has 4 cells under a header of 2"),
        ("start_s,end_s,channel\n1,2,0\n", "line 2 has a channel"),
        ("start_s,end_s,start_utc\n1,2,01/02/2024 10:00\n", "which is the day and which the month"),
        ('start_s,end_s,label\n1,2,"open\n3,4,x\n', "quote left open"),
        ("time_s,freq_hz\n1,5000\n2,5000\n1,7000\n", "time runs backwards"),
        ("0.5,5000\n0.6,5100\n", "not a label file"),
        ('{"start_s": 1, "end_s": 2}\n{"start_s": \n', "line 2 is not valid JSON"),
        ('{"start_s": 1, "contour": {"time_s": [1], "freq_hz": []}}\n', "line 1 has unequal"),
        ('{"start_s": ' + "[" * 100_000, "line 1 is not valid JSON"),
        ("start_s,end_s,label\n1,2,béluga\n".encode("cp1252"), "not UTF-8"),
        (b"silbido!\0\4\0\3\0\0\0\0\0\x12" + bytes(8) + b"\x7f\xff\xff\xff", "cut short"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named(saved, text, cause):
    with pytest.raises(FormatError, match=f"table.csv: .*{cause}"):
        formats.read(saved(text))


@pytest.mark.parametrize(
    "spelled",
    [
        "2024-05-31T22:00:00Z",
        "2024/5/31 22:00",
        "31 May 2024 22:00",
        "31.05.2024 22:00:00",
        "5/31/2024 22:00",
        "2024-06-01T00:00+02:00",
    ],
)
def test_times(saved, spelled):
    assert formats.read_table(saved(f"n,when\n1,{spelled}\n")).times("when")[0] == np.datetime64("2024-05-31T22:00")


def test_values_take_the_type_of_their_column(saved):
    table = formats.read_table(saved("n;x;code;group;flag;day\n1;0,5;007;A;TRUE;2024_05\n2;NA;12;NA;false;2024_06\n"))
    values = {name: str(column.tolist()) for name, column in table.others(()).items()}
    assert values == {
        **{"n": "[1, 2]", "x": "[0.5, nan]", "code": "['007', '12']", "group": "['A', None]"},
        **{"flag": "[True, False]", "day": "['2024_05', '2024_06']"},
    }


def test_contour_points(saved):
    text = "whistle_ID,site,Time (ms),Frequency (kHz),dB\n7,N,500,5,1\n3,S,100,9,2\n7,N,510,6,3\n"
    rows = formats.read(saved(gzip.compress(text.encode()), "points.csv.gz"))
    assert np.array(rows.contour(0)).tolist() == [[0.5, 0.51], [5000, 6000]]
    assert {name: values.tolist() for name, values in rows.extra.items()} == {"whistle_ID": [7, 3], "site": ["N", "S"]}


def test_audacity_with_decimal_commas_and_an_undefined_band(saved):
    rows = formats.read(saved('1,500\t2,500\t"odd\n\\\t-1,000\t9000,000\n3,000\t3,000\t\n'))
    assert (rows.start_s.tolist(), rows.label.tolist(), rows.high_hz[0]) == ([1.5, 3], ['"odd', None], 9000)
    assert np.isnan(rows.low_hz).all()


def test_raven_label_column(saved):
    path = saved(
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Date\tEspèce\tQuality\n4\t1\t2\t2019/9/16\tbéluga\tgood\n"
    )
    assert formats.read(path).label[0] == "béluga"
    assert formats.read(path).extra["selection"][0] == 4
    assert formats.read(path, label_column="quality").label[0] == "good"
    with pytest.raises(FormatError, match="no column 'Species'"):
        formats.read(path, label_column="Species")


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("jsonl", '{"name": "=x\\u001b", "p": 0.5}\n{"name": "y", "p": null}\n{"sizes": {"a": 1}}\n'),
        ("csv", "name,p,sizes\n'=x\x1b,0.5,\ny,,\n,,a: 1\n"),
        ("table", "name      p\n=x\\x1b  0.5\ny         -\n\nsizes\na: 1\n"),
    ],
)
def test_rows(format, expected):
    stream = io.StringIO()
    rows = [{"name": "=x\x1b", "p": np.float32(0.5)}, {"name": "y", "p": np.nan}, {"sizes": {"a": np.int64(1)}}]
    formats.write_rows(rows, format, stream)
    assert stream.getvalue() == expected


def test_a_pipe_is_refused_rather_than_read_in_part(cli):
    assert "is not a file" in cli("export", "/dev/stdin", input=CLEAN).stderr
