import numpy as np
import pytest
import soundfile

from fastpam import Detections, formats, labels
from fastpam.errors import FormatError

CALL = Detections.build([0.5], end_s=1.0, label="whistle")


@pytest.fixture
def make(tmp_path):
    """Writes two seconds of audio, or labels, under each name."""

    def make(*names, rows=CALL):
        for path in (tmp_path / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix.lower() in (".wav", ".flac"):
                soundfile.write(path, np.zeros(16000, np.int16), 8000)
            else:
                formats.write(rows, {".txt": "raven"}.get(path.suffix, path.suffix[1:]), path)
        return tmp_path

    return make


def counts(data, folder):
    return {recording.file.removeprefix(f"{folder}/"): len(recording.labels) for recording in data}


def test_label_files_find_their_recordings(make):
    make("6338.170724120000.wav", "6338.170724120000.Table.1.selections.txt", "b.WAV", "b_labels.csv", "b-1.wav")
    folder = make("audio/day1/c.flac", "audio/day2/c.flac", "labels/day2/c.wav.csv")
    (folder / "README.txt").write_text("Recorded in May.\n")
    expected = {"6338.170724120000.wav": 1, "b.WAV": 1, "audio/day2/c.flac": 1}
    assert counts(labels.load_data(folder), folder) == expected
    assert counts(labels.load_data(folder / "b.WAV"), folder) == {"b.WAV": 1}
    assert counts(labels.load_data(folder / "b_labels.csv"), folder) == {"b.WAV": 1}
    assert labels.load(folder / "b_labels.csv").file[0] == str(folder / "b.WAV")


def test_one_table_from_another_computer(make):
    rows = CALL[[0, 0, 0]].assign(file=[r"E:\north\a.wav", r"E:\south\a.wav", r"E:\south\a.wav"], end_s=[1, 1, 2])
    folder = make("north/a.wav", "south/a.flac", "all.txt", rows=rows)
    assert counts(labels.load_data(folder), folder) == {"north/a.wav": 1, "south/a.flac": 2}


def test_where_labels_are_complete(make):
    folder = make("scene.wav", "scene.labels.jsonl", "table.wav", "table.txt", "unlabelled.wav")

    def spans(complete):
        return [recording.complete_s.tolist() for recording in labels.load_data(folder, complete=complete)]

    assert spans("stated") == [[[0, 2]], []]
    assert spans("labelled") == [[[0, 2]]] * 2
    assert spans("all") == [[[0, 2]]] * 3


def test_a_call_in_two_files_and_a_detectors_output_count_for_nothing(make):
    make("a.wav", "a.txt", "a.csv")
    folder = make("found.csv", rows=CALL.assign(file="a.wav", score=0.9, end_s=1.5))
    assert counts(labels.load_data(folder), folder) == {"a.wav": 1}


def test_clips(make):
    folder = make("buzz/S01-a.wav", "buzz/deep/S02-b.wav", "noise/S02-c.wav")
    assert [clip.labels.label[0] for clip in labels.load_data(folder)] == ["buzz", "buzz", "noise"]
    clips = labels.load_data(folder, class_pattern=r"S\d\d")
    assert [(clip.labels.label[0], clip.labels.end_s[0], clip.is_clip) for clip in clips][:2] == [
        ("S01", 2, True),
        ("S02", 2, True),
    ]


def test_labels_without_audio(make):
    folder = make("a.Table.1.selections.txt")
    (recording,) = labels.load_data(folder, need_audio=False)
    assert (recording.file, recording.audio, len(recording.labels)) == ("a.wav", None, 1)
    with pytest.raises(FormatError, match="no recording has its name"):
        labels.load_data(folder)


@pytest.mark.parametrize(
    ("names", "rows", "cause"),
    [
        (["a.wav", "a.txt"], CALL.shifted(5), "1 of its labels lie outside .*a.wav, the first at 5.500 s"),
        (["a.wav", "a.txt"], CALL.assign(channel=2), "channel 2"),
        (["a.wav", "all.txt"], CALL.assign(file="b.wav"), "no recording b.wav is there"),
        (["a.wav", "b.wav"], CALL, "found no labels"),
        (["x/a.wav", "y/a.wav", "a.txt"], CALL, "could be about"),
    ],
)
def test_faults_are_named(make, names, rows, cause):
    with pytest.raises(FormatError, match=cause):
        labels.load_data(make(*names, rows=rows))
