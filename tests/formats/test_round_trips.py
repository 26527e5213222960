import csv
import io
import json
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastpam import Detections, formats
from fastpam.errors import FormatError, SettingsError

CALLS = Detections.build(
    [1.02, 2.5, 0.1 + 0.2],
    end_s=[1.61, 2.75, 0.5],
    file=["a.wav", "a.wav", "île 2/b.wav"],
    channel=[1, 2, 1],
    low_hz=[8100, 0, np.nan],
    high_hz=[14900, 60000, np.nan],
    label=["whistle", 'buzz, "long"', None],
    score=[0.97, 1 / 3, np.nan],
    snr_db=[18.2, -3, np.nan],
    start_utc=["2017-07-24T12:00:01.020", "2017-07-24T12:00:02.500001", "NaT"],
    start_clock=["NaT", "NaT", "2020-01-01T00:00:00"],
    contours=[([1.02, 1.3, 1.61], [8100, 9000.5, 14900]), ([], []), ([], [])],
    level_db=[110.5, np.nan, 98],
    note=["007", None, "x"],
)


def text_of(rows, format, **options):
    stream = io.StringIO()
    formats.write(rows, format, stream, **options)
    return stream.getvalue()


def again(rows, format, folder):
    formats.write(rows, format, folder / "no_telling_name", overwrite=True)
    return formats.read(folder / "no_telling_name")


def only(rows, *names):
    return Detections.build(**{name: rows.columns()[name] for name in ("start_s", "end_s", *names)})


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_nothing_is_lost(format, tmp_path):
    assert again(CALLS, format, tmp_path) == CALLS


def test_csv_loses_only_contours(tmp_path):
    assert again(CALLS, "csv", tmp_path) == Detections.build(**CALLS.columns())


def test_raven_adds_only_the_place_of_each_file(tmp_path):
    assert again(CALLS, "raven", tmp_path) == CALLS.assign(file_start_s=[0.0, 0, 3])


def test_audacity_holds_boxes_and_labels(tmp_path):
    rows = CALLS.assign(file="a.wav")
    assert again(rows, "audacity", tmp_path) == only(rows, "low_hz", "high_hz", "label")


def test_silbido_holds_contours_labels_and_scores(tmp_path):
    expected = only(CALLS[0], "low_hz", "high_hz", "label", "score").columns()
    assert again(CALLS[:2], "silbido", tmp_path) == Detections.build(**expected, contours=[CALLS.contour(0)])


def test_silbido_with_every_field(tmp_path):
    header = struct.pack(">8shhhi", b"silbido!", 4, 2047, 0, 27) + b"\0\2hi\0\3now"
    tonal = struct.pack(">dd", 0.25, 0.75) + b"\0\2Dd\0\4buzz" + struct.pack(">qi", 7, 2)
    (tmp_path / "a.det").write_bytes(header + tonal + struct.pack(">10d", 1, 5e3, 10, 0, 1, 2, 6e3, 20, 0, 1))
    rows = formats.read(tmp_path / "a.det")
    assert (rows.label[0], rows.score[0], rows.snr_db[0], rows.extra["species"][0]) == ("buzz", 0.75, 15, "Dd")
    assert np.array(rows.contour(0)).tolist() == [[1, 2], [5e3, 6e3]]


@pytest.mark.parametrize("format", sorted(set(formats.FORMATS) - {"table"}))
def test_no_rows(format, tmp_path):
    assert len(again([], format, tmp_path)) == 0


def test_the_row_of_json_lines():
    assert json.loads(text_of(CALLS[0], "jsonl")) == {
        **{"file": "a.wav", "channel": 1, "start_s": 1.02, "end_s": 1.61, "low_hz": 8100, "high_hz": 14900},
        **{"label": "whistle", "score": 0.97, "snr_db": 18.2, "start_utc": "2017-07-24T12:00:01.020Z"},
        **{"start_clock": None, "level_db": 110.5, "note": "007"},
        "contour": {"time_s": [1.02, 1.3, 1.61], "freq_hz": [8100, 9000.5, 14900]},
    }


@pytest.mark.parametrize("format", ["csv", "jsonl", "raven"])
def test_chunking_changes_nothing(format):
    assert text_of([CALLS[:1], CALLS[:0], CALLS[1:]], format) == text_of(CALLS, format)


def test_raven_counts_through_files_without_detections():
    text = text_of(CALLS, "raven", durations_s={"a.wav": 60, "quiet.wav": 30, "île 2/b.wav": 60})
    last = list(csv.DictReader(io.StringIO(text), delimiter="\t"))[-1]
    assert (float(last["Begin Time (s)"]), float(last["File Offset (s)"])) == pytest.approx((90.3, 0.3))
    assert last["Begin File"] == "b.wav"


def test_crowsetta_reads_what_we_write(tmp_path):
    crowsetta = pytest.importorskip("crowsetta")
    one_file = CALLS.assign(file="a.wav")
    for name, rows in {"raven": CALLS, "audacity": CALLS[:2]}.items():
        formats.write(rows, name, tmp_path / f"{name}.txt")
    formats.write(only(one_file, "label"), "audacity", tmp_path / "plain.txt")
    boxes = crowsetta.formats.bbox.Raven.from_file(tmp_path / "raven.txt").to_bbox()
    assert [(box.onset, box.high_freq, box.label) for box in boxes[:2]] == [
        (1.02, 14900, "whistle"),
        (2.5, 60000, 'buzz, "long"'),
    ]
    boxes = crowsetta.formats.bbox.AudBBox.from_file(tmp_path / "audacity.txt").to_bbox()
    assert [(box.offset, box.low_freq) for box in boxes] == [(1.61, 8100), (2.75, 0)]
    assert crowsetta.formats.seq.AudSeq.from_file(tmp_path / "plain.txt").end_times.tolist() == [1.61, 2.75, 0.5]


@pytest.mark.parametrize("format", ["csv", "raven", "audacity"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "'=1", '"=1"', "x\t=1", "x\n=1", "x,=1"])
def test_text_never_becomes_a_formula(format, text, tmp_path):
    rows = CALLS[0].assign(label=text, file=f"folder/{text}", note=text, **{"=head": 1})
    cells = csv.reader(io.StringIO(text_of(rows, format)), delimiter="," if format == "csv" else "\t")
    assert not [cell for row in cells for cell in row if cell.strip().startswith(("=", "+", "-", "@"))]
    assert again(rows, format, tmp_path).label[0].split() == text.split()


@given(
    labels=st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"])).map(str.strip), min_size=1, max_size=4),
    start_s=st.floats(0, 1e7),
    format=st.sampled_from(["csv", "jsonl", "raven", "audacity"]),
)
def test_any_label_and_time_survive(labels, start_s, format, tmp_path_factory):
    rows = Detections.build([start_s] * len(labels), end_s=start_s + 1, label=[label or None for label in labels])
    assert only(again(rows, format, tmp_path_factory.getbasetemp()), "label") == rows


@given(format=st.sampled_from(["csv", "jsonl", "raven", "audacity", "silbido"]), data=st.data())
def test_a_damaged_file_is_read_or_refused(format, data, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "damaged"
    formats.write(CALLS[:2], format, path, overwrite=True)
    content = path.read_bytes()
    place = data.draw(st.integers(0, len(content)))
    path.write_bytes(
        content[:place] + data.draw(st.binary(max_size=3)) + content[place + data.draw(st.integers(0, 99)) :]
    )
    try:
        rows = formats.read(path)
    except FormatError as error:
        assert str(error).startswith(str(path))
    else:
        assert (rows.end_s >= rows.start_s).all()


def test_a_file_is_not_replaced_unasked_nor_left_half_written(tmp_path):
    def failing():
        yield CALLS
        raise KeyboardInterrupt

    (path := tmp_path / "a.csv").write_text("precious")
    with pytest.raises(FormatError, match="exists already"):
        formats.write(CALLS, "csv", path)
    with pytest.raises(KeyboardInterrupt):
        formats.write(failing(), "csv", path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_refusals():
    with pytest.raises(FormatError, match="one recording"):
        text_of(CALLS, "audacity")
    with pytest.raises(FormatError, match="'late' first appears"):
        text_of([CALLS, CALLS.assign(late=1)], "csv")
    with pytest.raises(SettingsError, match="did you mean 'raven'"):
        text_of(CALLS, "ravn")


def test_memory_is_flat(tmp_path):
    def peak(chunks):
        tracemalloc.start()
        formats.write((CALLS[np.arange(300) % 3] for _ in range(chunks)), "csv", tmp_path / f"{chunks}.csv")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(30) < 1.5 * peak(3)


def test_importing_is_light():
    code = "import sys, fastpam.formats; print({'pandas', 'numba', 'pyarrow', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
