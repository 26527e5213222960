import csv
import io
import json
import re
import shutil
from datetime import datetime

import numpy as np
import pytest
import soundfile

from fastpam import Detections, formats, labels
from fastpam.audio import open_recording
from fastpam.errors import FastpamError, FormatError
from fastpam.export import MakaraCodes, Selection, export
from fastpam.survey import Survey, database, files, rows

RATE = 1000
SAMPLES = (np.arange(1200 * RATE) % 30000).astype(np.int16)
# Twenty minutes each. The first crosses an hour; the second holds no calls; the third failed halfway.
NAMES = ["a_20240531T215000Z.wav", "a_20240601T000000Z.wav", "deep/a_20240601T010000Z.wav"]
CALLS = Detections.build(
    [10, 700, 5],
    end_s=[11, 701, 6],
    file=[NAMES[0], NAMES[0], NAMES[2]],
    low_hz=100,
    high_hz=200,
    label=["whistle", "echolocation", "whistle"],
    score=[0.9, 0.6, 0.4],
    start_utc=["2024-05-31T21:50:10", "2024-05-31T22:01:40", "2024-06-01T01:00:05"],
    contours=[([10, 11], [100, 200]), ([], []), ([5, 6], [200, 100])],
)
CODES = MakaraCodes("NEFSC", "SITE_1", "UNDO", "REC_1", "MANUAL")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    (folder / "deep").mkdir()
    database.create(folder / "survey.db", {"labels": ["whistle", "echolocation", "pulsed_call"]})
    with Survey(folder / "survey.db") as opened, opened.transaction() as connection:
        connection.execute("INSERT INTO spans (id) VALUES (1)")
        ids = {}
        for name in NAMES:
            soundfile.write(folder / name, SAMPLES, RATE)
            audio = open_recording(folder / name)
            ids[name] = files.save_file(
                connection, name, files.header_cells(audio) | files.place_cells(str(audio.path), str(folder))
            )
            for start_s, error in (0, None), (600, "damaged" if name == NAMES[2] else None):
                stretch = ids[name], start_s, start_s + 600, audio.time_at(start_s).timestamp() * 1e6, error
                connection.execute("INSERT INTO effort VALUES (1, ?, ?, ?, ?, NULL, ?)", stretch)
        rows.store(connection, CALLS, [ids[name] for name in CALLS.file], span_id=1)
    return folder / "survey.db"


def table(source, format, **options):
    stream = io.StringIO()
    export(source, stream, format, **options)
    return list(csv.DictReader(io.StringIO(stream.getvalue()), delimiter="\t" if format == "raven" else ","))


def test_a_survey_loads_like_its_export(survey, tmp_path):
    export(survey, tmp_path / "calls.parquet")
    assert labels.load(survey) == labels.load(tmp_path / "calls.parquet") == CALLS


@pytest.mark.parametrize(
    ("selection", "starts"),
    [
        (Selection(labels=["Whistle"]), [10, 5]),
        (Selection(min_score=0.6), [10, 700]),
        (Selection(since="2024-05-31T22:01:40", until="2024-06-01 01:00:05"), [700]),
        (Selection(since="2024-06-01T02:00+02:00"), [5]),
        (Selection(until=datetime(2024, 6, 1)), [10, 700]),
        (Selection(since="7.5", until=700), [10]),
    ],
)
def test_filters(survey, selection, starts):
    assert [float(row["start_s"]) for row in table(survey, "csv", selection=selection)] == starts


def test_a_zone_is_never_guessed():
    clocked = CALLS.assign(start_utc="NaT", start_clock=CALLS.start_utc)
    assert len(Selection(since="2024-06-01").applied(clocked)) == 1
    with pytest.raises(FormatError, match="zone is unknown"):
        Selection(since="2024-06-01T00:00Z").applied(clocked)
    with pytest.raises(FormatError, match="start time is unknown"):
        Selection(since="2024-06-01").applied(CALLS.assign(start_utc="NaT"))


def test_raven_runs_through_the_files_durations(survey):
    last = table(survey, "raven")[-1]
    assert (last["Begin Time (s)"], last["File Offset (s)"]) == ("2405.0", "5.0")
    assert last["Begin Path"] == str(survey.parent / NAMES[2])


@pytest.mark.parametrize(("format", "counts"), [("raven", [2, 0, 1]), ("audacity", [2, 0, 1]), ("silbido", [1, 0, 1])])
def test_a_file_for_each_recording(survey, tmp_path, format, counts):
    notes = export(survey, tmp_path, format)
    written = sorted(tmp_path.rglob("*.*"))
    assert [str(path.relative_to(tmp_path)).split(".")[0] + ".wav" for path in written] == NAMES
    assert [len(formats.read(path)) for path in written] == counts
    assert formats.read(written[2]).start_s[0] == 5
    assert bool(notes) == (format == "silbido")


def test_presence_tells_silence_from_no_effort(survey):
    hours = [
        (row["start_utc"][11:13], row["effort_s"], row["n_whistle"], row["n_pulsed_call"])
        for row in table(survey, "presence")
    ]
    assert hours == [
        ("21", "600.0", "1", "0"),
        ("22", "600.0", "0", "0"),
        ("23", "0.0", "", ""),
        ("00", "1200.0", "0", "0"),
        ("01", "600.0", "1", "0"),
    ]


def test_a_time_filter_cuts_the_effort_too(survey):
    (row,) = table(survey, "presence", selection=Selection(since="2024-06-01T00:05", until="2024-06-01T00:15"))
    assert (row["effort_s"], row["present"]) == ("600.0", "0")


def test_makara_results(survey):
    found = table(survey, "makara", codes=CODES, selection=Selection(labels=["whistle"]))
    results = [row["detection_result_code"] for row in found]
    assert results == ["DETECTED", "NOT_DETECTED", "NOT_AVAILABLE", "NOT_DETECTED", "DETECTED"]
    with pytest.raises(FastpamError, match="--organization, --deployment, --sound-source"):
        table(survey, "makara")


def test_makara_names_the_release_that_made_the_survey(survey, tmp_path):
    older = shutil.copy(survey, tmp_path / "older.db")
    with Survey(older) as opened, opened.transaction() as connection:
        connection.execute("UPDATE about SET value = ? WHERE key = 'fastpam'", [json.dumps("0.1.0")])
    export(older, tmp_path, "makara", codes=CODES)
    [row] = csv.DictReader((tmp_path / "analyses.csv").read_text().splitlines())
    assert row["detector_version"] == "fastpam 0.1.0"
    assert row["analysis_protocol_reference"].endswith("fastpam 0.1.0")


def test_makara_tables_fit_the_schema(survey, tmp_path, real_data):
    def read(path):
        return list(csv.DictReader(path.read_text().splitlines()))

    export(survey, tmp_path, "makara", codes=CODES)
    known = {(row["table"], row["code"]) for row in read(real_data / "formats/makara/reference_tables.csv")}
    patterns = {"timestamp": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "integer": r"\d+", "float": r"\d+\.\d+"}
    patterns |= {"code": "[A-Z0-9_-]+", "code_list": "[A-Z0-9_-]+", "bool": "TRUE|FALSE", "text": ".+"}
    for name in ("analyses", "detections"):
        schema = {
            row["name"]: row
            for row in read(real_data / "formats/makara/column_definitions.csv")
            if row["table"] == name
        }
        for row in read(tmp_path / f"{name}.csv"):
            filled = {column: value for column, value in row.items() if value}
            assert row.keys() <= schema.keys()
            assert {
                column for column, rule in schema.items() if rule["required"] and not rule["required_unless"]
            } <= filled.keys()
            for column, value in filled.items():
                assert re.fullmatch(patterns[schema[column]["type"]], value)
                assert not schema[column]["reference_table"] or (schema[column]["reference_table"], value) in known
    for row in read(tmp_path / "detections.csv"):
        assert ("call_types_sound_sources", f"{row['detection_call_type_code']}:UNDO") in known


def test_clips_hold_the_samples_and_load_as_labelled_data(survey, tmp_path):
    export(survey, tmp_path, "clips", pad_s=0.25)
    clips = labels.load_data(tmp_path)
    assert [(clip.labels.label[0], clip.group) for clip in clips] == [
        ("echolocation", NAMES[0]),
        ("whistle", NAMES[0]),
        ("whistle", NAMES[2]),
    ]
    assert np.array_equal(clips[1].audio.read(0, 10**6)[:, 0], SAMPLES[9750:11250])
    assert clips[1].audio.start.isoformat() == "2024-05-31T21:50:09.750000+00:00"


def test_names_stay_inside_the_folder_and_missing_audio_costs_only_itself(survey, tmp_path):
    odd = CALLS.assign(label="../../x", file=[str(survey.parent / NAMES[0]), "../../gone.wav", "/gone.wav"])
    formats.write(odd, "jsonl", tmp_path / "odd.jsonl")
    with pytest.raises(FormatError, match=r"2 clips could not be cut; the first: \.\./\.\./gone\.wav: not found"):
        export(tmp_path / "odd.jsonl", tmp_path / "a/b/out", "clips")
    export(tmp_path / "odd.jsonl", tmp_path / "a/b/out", "audacity")
    assert len([path for path in (tmp_path / "a/b/out").rglob("*") if path.is_file()]) == 1 + 1 + 3


def test_the_command(survey, tmp_path, cli):
    done = cli("export", survey, "--format", "jsonl", "--label", "whistle", "--label", "buzz", "--min-score", 0.5)
    assert [json.loads(line)["start_s"] for line in done.stdout.splitlines()] == [10]
    assert "no detection has the label 'buzz'" in done.stderr
    refused = cli("export", survey, "--format", "csv", "-o", survey, "--overwrite")
    assert (refused.returncode, refused.stderr) == (
        1,
        f"fastpam: {survey}: is the source itself; export to another name\n",
    )
