import shutil
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

import fastpam
from fastpam.analysis import whistle_features
from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.workers import Threads
from fastpam.errors import FormatError
from fastpam.export import export
from fastpam.labels import load_data
from fastpam.survey.detecting import detect_into

BOX = {"start_s": 6.4, "end_s": 7.2, "low_hz": 7000, "high_hz": 14_000}


def test_decisions_lie_apart_from_predictions_with_who_and_when(bay, tab):
    before = bay.calls()
    tab.post("decide", 1, 3, review="accepted")
    tab.post("decide", 2, review="rejected")
    tab.post("relabel", 6, label=" buzz ")
    tab.post("note", 5, note="=too high")
    calls = bay.calls()
    assert calls.extra["id"].tolist() == [1, 3, 4, 5, 6, 7, 8]
    assert calls.extra["review"].tolist() == ["accepted", "accepted", None, "unsure", "accepted", None, None]
    assert (calls.label[4], calls.extra["note"][3], calls.extra["reviewer"][0]) == ("buzz", "=too high", "ana")
    assert abs(calls.extra["reviewed_utc"][0] - np.datetime64("now")) < np.timedelta64(10, "m")
    assert bay.calls(predicted=True) == before


def test_every_edit_is_undone_and_redone(bay, tab):
    edits = [
        lambda: tab.post("decide", 2, review="rejected"),
        lambda: tab.post("join", 3, 4),
        lambda: tab.post("split", 3, time_s=3.7),
        lambda: tab.post("box", **BOX, trace=False, label="pulsed_call"),
        lambda: tab.post("decide", 3, review=None),
        lambda: tab.post("mark", start_s=0, end_s=3, complete=True),
    ]
    states, actions = [bay.calls()], []
    for edit in edits:
        actions.append(edit()["action_id"])
        states.append(bay.calls())
        with fastpam.Survey(bay.path) as survey:
            assert states[-1] != states[-2] and survey.count() == len(states[-1])
    assert "changed that call since" in tab.post("undo", action_id=actions[1])["error"]
    for action_id, state in zip(actions[::-1], states[-2::-1], strict=True):
        tab.post("undo", action_id=action_id)
        assert bay.calls() == state
    for action_id, state in zip(actions, states[1:], strict=True):
        tab.post("undo", action_id=action_id, undone=False)
        assert bay.calls() == state


def test_a_stale_tab_overwrites_nothing(bay, tab, open_tab):
    other = open_tab(bay.path, "ben")
    tab.post("relabel", 1, label="buzz")
    refusal = other.post("decide", 1, 2, review="rejected")
    assert refusal["stale"] == [1] and "by ana" in refusal["error"]
    assert len(bay.calls()) == 8
    other.get("standing", ids=[1])
    assert other.post("decide", 1, review="unsure")["calls"][0]["label"] == "buzz"


def test_boxes_are_traced_and_clicks_snap_to_the_ridge(bay, tab):
    (drawn,) = tab.post("box", **BOX, trace=True)["calls"]
    assert bay.error_hz(drawn["contour"], 6.5) < 100 and drawn["score"] is None
    assert drawn["start_utc"] == np.datetime64("2024-06-01", "us").astype(int) + round(drawn["start_s"] * 1e6)
    (resized,) = tab.post("box", 3, **BOX | {"start_s": 3.4, "end_s": 4.2}, trace=True)["calls"]
    assert bay.error_hz(resized["contour"], 3.5) < 100 and 4 not in bay.calls().extra["id"]
    assert [call["id"] for call in tab.post("box", **BOX | {"start_s": 0.9, "end_s": 1.7}, trace=True)["calls"]] == [1]
    # A straight line between these sloppy clicks is over 1 kHz off.
    (clicked,) = tab.post("clicks", 5, points=[[5.6, 11_100], [5.0, 8150], [5.35, 12_800]])["calls"]
    assert bay.error_hz(clicked["contour"], 5.0) < 100 and clicked["high_hz"] == pytest.approx(13_000, abs=60)
    assert "click along it" in tab.post("box", **BOX | {"start_s": 8.5, "end_s": 9}, trace=True)["error"]


def test_joining_splitting_and_going_back_lose_nothing(bay, tab):
    joined = tab.post("join", 4, 3)
    (whole,) = joined["calls"]
    assert joined["gone"] == [3] and bay.error_hz(whole["contour"], 3.5) < 60
    assert np.diff(np.array(whole["contour"])[:, 0]).max() < 0.011
    first, second = tab.post("split", 4, time_s=3.9)["calls"]
    assert first["contour"] + second["contour"] == whole["contour"] and first["end_s"] <= 3.9 < second["start_s"]
    tab.post("decide", 4, review=None)
    assert bay.calls() == bay.calls(predicted=True)
    assert "cannot be joined to a box" in tab.post("join", 1, 6)["error"]
    assert "inside the call" in tab.post("split", 1, time_s=5)["error"]


def test_a_call_belongs_to_the_file_in_which_it_starts(bay, tab):
    assert [call["id"] for call in tab.get("nearby", file_id=2, channel=1, start_s=0, end_s=1)["calls"]] == [7]
    _, tail = tab.post("split", 7, time_s=10.1)["calls"]
    assert tail["file"] == bay.names[1] and tail["start_s"] == pytest.approx(0.1, abs=0.01)
    (whole,) = tab.post("join", tail["id"], 7, file_id=2)["calls"]
    assert whole["file"] == bay.names[0] and bay.error_hz(whole["contour"], 9.7) < 10


def test_training_takes_accepted_calls_and_only_sure_silence(bay, tab):
    with pytest.raises(FormatError, match="no reviewed detections"):
        load_data(bay.path)
    tab.post("decide", 2, review="rejected")
    tab.post("decide", 3, review="unsure")
    mistake = tab.post("box", **BOX, trace=False)["calls"][0]["id"]
    tab.post("decide", mistake, review="rejected")
    assert [call["id"] for call in tab.post("mark", start_s=3.2, end_s=5.3, complete=True)["calls"]] == [4]
    tab.post("mark", start_s=4.5, end_s=4.7, complete=False)
    tab.post("mark", file_id=2, start_s=0, end_s=2, complete=True)
    first, second = load_data(bay.path)
    assert first.labels.start_s.tolist() == [3.85] and not len(second.labels)
    np.testing.assert_allclose(first.complete_s, [[2.2, 2.8], [3.2, 3.5], [3.745, 4.5], [4.7, 5]])
    np.testing.assert_allclose(second.complete_s, [[0.3, 2]])  # the first file's last whistle runs on to there


def test_export_whistles_and_evaluate_honour_decisions(bay, tab):
    tab.post("decide", 2, 6, review="rejected")
    tab.post("join", 3, 4)
    tab.post("contour", 5, points=bay.contour(5).tolist())
    tab.post("clicks", points=bay.contour(6.5)[::30].tolist())
    tab.post("mark", start_s=0, end_s=20, complete=True)
    for name in ("calls.csv", "calls.jsonl", "calls.selections.txt"):
        export(bay.path, bay.folder / name)
        exported = fastpam.load(bay.folder / name)
        np.testing.assert_allclose(exported.start_s, [1, 3.5, 5, 6.5, 9.7, 3], atol=1e-3)
        assert set(exported.extra["review"]) == {"accepted"}
    table = whistle_features(bay.path).table
    np.testing.assert_allclose(table["max_hz"], [13_000] * 6, atol=100)
    result = fastpam.evaluate(bay.path, bay.path)
    assert (result["labels"], result["detections"]) == (6, 8) and result["precision"] < 0.7 and result["recall"] < 0.7
    assert fastpam.evaluate("whistles", bay.path)["recall"] > 0.8


def test_decisions_survive_detection(bay, open_tab):
    path, job = bay.folder / "regions.db", Job(fastpam.Pipeline("roi"))

    def detect(**options):
        detect_into(path, job, [bay.audio], Threads(1), Observer(), **options)
        return fastpam.load(path)

    held = (bay.audio / bay.names[1]).rename(bay.folder / "held.wav")
    assert len(detect()) == 5
    tab = open_tab(path)
    tab.post("decide", 1, review="rejected")
    tab.post("relabel", 2, label="whistle")
    held.rename(bay.audio / bay.names[1])
    assert detect().label.tolist() == ["whistle"] + ["region"] * 4
    # Even where the audio changes, and detection no longer finds the call.
    soundfile.write(bay.audio / bay.names[0], np.zeros(480_000, np.int16), 48_000)
    assert detect().label.tolist().count("whistle") == 1
    with pytest.raises(FormatError, match="holds decisions"):
        detect(overwrite=True)


def test_decisions_are_stored_while_another_process_detects(bay, open_tab):
    path = bay.folder / "regions.db"
    detect_into(path, Job(fastpam.Pipeline("roi")), [bay.audio], Threads(1), Observer())
    for minute in range(1, 21):
        shutil.copy(bay.audio / bay.names[0], bay.audio / f"bay_20240601T00{minute:02}00Z.wav")
    tab, notes = open_tab(path), 0
    command = [sys.executable, "-m", "fastpam", "detect", bay.audio, "--preset", "roi", "--threads", "1", "-o", path]
    with subprocess.Popen(command) as detection:
        while detection.poll() is None:
            notes += 1
            assert tab.post("note", 1, note=str(notes))["calls"]
            time.sleep(0.02)
    calls = fastpam.load(path)
    assert detection.returncode == 0 and len(calls) == 6 + 20 * 5 and calls.extra["note"][0] == str(notes)
    assert tab.get("counts")["unreviewed"] == len(calls) - 1


def test_a_decision_that_cannot_be_stored_is_refused_whole(bay, tab):
    with sqlite3.connect(bay.path) as connection:
        fail = "SELECT raise(ABORT, 'disk is full')"
        connection.execute(f"CREATE TRIGGER full BEFORE INSERT ON decisions WHEN new.id = 2 BEGIN {fail}; END")
    connection.close()
    assert "disk is full" in tab.post("decide", 1, 2, review="rejected")["error"]
    assert len(bay.calls()) == 8 and not tab.get("survey")["actions"]
