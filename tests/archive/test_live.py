"""`listen`, and streams inside other people's programs."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import types
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

import fastpam
from fastpam.archive.job import Job
from fastpam.cli.compiling import NOTICE
from fastpam.detections import Detections
from fastpam.live import folder as following
from fastpam.live import inputs
from fastpam.live.feed import Delivery, Feed
from fastpam.live.sessions import Session
from fastpam.survey import Survey

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC).timestamp()


class Scripted(Feed):
    """Deliveries at set times of a clock that moves only when the listener waits."""

    def __init__(self, deliveries):
        super().__init__()
        self.script, self.time = iter(deliveries), NOON
        self.next = next(self.script)

    def now(self):
        return self.time

    def pause(self, seconds):
        self.time += seconds

    def take(self, most_frames, wait_s, unless_lost=False):
        if self.next is None:
            return None
        self.time = max(self.time, min(self.time + wait_s, self.next.arrived))
        while self.next and self.next.arrived <= self.time:
            self._waiting.append(self.next)
            self.next = next(self.script, None)
        taken = super().take(np.inf, 0, unless_lost)
        assert not self._waiting
        return taken


def paced(samples, rate, arrival=lambda end_s: end_s):
    """Tenths of a second. ``arrival`` says when each comes, or None if it is lost."""
    for number, block in enumerate(np.split(samples[:, None], len(samples) * 10 // rate), 1):
        if (arrived := arrival(number / 10)) is not None:
            yield Delivery(block, NOON + arrived)


def heard(job, record, feed, rate, survey=None):
    return Session(job, record, threading.Event(), 2, survey).of_feed(feed, "stdin", rate, 1, None)


def since_noon_s(found):
    return (found.start_utc - np.datetime64("2024-06-01T12")) / np.timedelta64(1, "s")


@pytest.mark.parametrize("preset", ["roi", "default"])
def test_the_rows_of_detect_within_3_s(sea, record, preset):
    pipeline = fastpam.Pipeline(preset)
    samples = sea.samples(100, np.arange(1, 96, 2.3))
    feed, parts = Scripted(paced(samples, sea.rate)), []
    for found in heard(Job(pipeline, calibration_db=170), record, feed, sea.rate):
        assert feed.now() - NOON - found.end_s.min() < 3
        parts.append(found.assign(file=None, start_utc=None))
    assert Detections.concatenate(parts) == fastpam.detect(
        samples, sample_rate=sea.rate, preset=pipeline, calibration_db=170
    )
    assert record.notes == [] and len(parts) > 20


@pytest.mark.parametrize(
    ("arrival", "gap_s"),
    [
        (lambda end_s: None if 10 < end_s <= 17 else end_s, 7),
        (lambda end_s: max(end_s, 17) if end_s > 10 else end_s, 0),
    ],
    ids=["lost", "held up"],
)
def test_a_stall_is_a_gap_and_the_clock_stays_right(sea, roi, record, tmp_path, arrival, gap_s):
    feed = Scripted(paced(sea.samples(30, [9, 25]), sea.rate, arrival))
    found = Detections.concatenate(heard(Job(roi), record, feed, sea.rate, tmp_path / "survey.db"))
    np.testing.assert_allclose([found.start_s, since_noon_s(found)], [[9, 25]] * 2, atol=0.05)
    assert "stalled" in record.notes[0] and f"gap of {gap_s:.2f} s" in record.notes[1]
    with Survey(tmp_path / "survey.db") as survey:
        effort = survey.effort()
        assert survey.detections() == found and survey.file("stdin").duration_s == 30
    assert (effort["end_s"] - effort["start_s"]).sum() == pytest.approx(30 - gap_s)


def test_the_clock_follows_drift_and_silent_losses(sea, roi, record):
    samples = sea.samples(90, [85])
    for arrival in (lambda end_s: end_s * 1.002, lambda end_s: end_s * 0.998, lambda end_s: end_s + (end_s > 25)):
        found = Detections.concatenate(heard(Job(roi), record, Scripted(paced(samples, sea.rate, arrival)), sea.rate))
        assert since_noon_s(found) == pytest.approx(arrival(found.start_s[0]), abs=0.08)
    assert len(record.notes) == 1 and "1.00 s too few" in record.notes[0]


def test_a_source_that_sends_in_bursts_has_not_stalled(sea, roi, record):
    feed = Scripted(paced(sea.samples(30, [9.7]), sea.rate, lambda end_s: np.ceil(end_s / 5) * 5))
    assert since_noon_s(Detections.concatenate(heard(Job(roi), record, feed, sea.rate))) == pytest.approx(
        [9.7], abs=0.05
    )
    assert record.notes == []


def test_a_sound_card_and_its_overruns(sea, roi, record, monkeypatch):
    """A stand-in for sounddevice, which reuses its buffer as PortAudio does."""
    samples, clock = sea.samples(12, [1, 10]) / np.float32(2**15), [NOON]

    class InputStream:
        def __init__(self, *, callback, blocksize, **_):
            self.callback, self.buffer = callback, np.empty((blocksize, 1), np.float32)

        def start(self):
            for number, block in enumerate(samples.reshape(-1, len(self.buffer), 1)):
                self.buffer[:], clock[0] = block, NOON + (number + 1) / 20
                if not 80 <= number < 110:
                    self.callback(self.buffer, len(block), None, types.SimpleNamespace(input_overflow=number == 110))

        def close(self):
            pass

    card = types.SimpleNamespace(InputStream=InputStream, query_devices=lambda *_: {"default_samplerate": 48_000.0})
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    monkeypatch.setattr(Feed, "now", lambda _: clock[0])
    with inputs.from_sound_card(None, None, 1) as (feed, rate):
        feed.close()
        found = Detections.concatenate(heard(Job(roi), record, feed, rate))
    np.testing.assert_allclose(since_noon_s(found), [1, 10], atol=0.05)
    assert "overrun" in record.notes[0] and "gap of 1.50 s" in record.notes[1]


def test_a_full_feed_drops_and_says_so():
    feed, block = Feed(room_bytes=30), np.zeros((10, 1), np.int16)
    for _ in range(3):
        feed.offer(block)
    assert [delivery.after_loss for delivery in feed.take(99, 0)] == [False, False]
    feed.offer(block)
    assert feed.take(99, 0)[0].after_loss


def test_a_sound_that_never_ends_does_not_grow_memory(sea, roi, record):
    time_s = np.arange(10 * sea.rate) / sea.rate
    siren = sea.samples(10, []) + (
        1000 * np.sin(2 * np.pi * 15_000 * time_s + 3000 * np.sin(2 * np.pi * time_s))
    ).astype(np.int16)
    feed = Scripted(Delivery(siren[second % 10 * sea.rate :][: sea.rate, None], NOON + second) for second in range(400))
    tracemalloc.start()
    try:
        held = [tracemalloc.get_traced_memory()[0] for _ in heard(Job(roi, calibration_db=170), record, feed, sea.rate)]
    finally:
        tracemalloc.stop()
    assert len(held) > 10 and max(held[-4:-1]) < max(held[3:6]) + 200_000


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_flushes(sea, roi):
    samples = np.column_stack([sea.samples(10, []), sea.samples(10, [1, 9.3])])
    command = [sys.executable, "-m", "fastpam", "listen", "-", "--rate", "48000", "--preset", "roi", "--channels", "2"]
    command += ["--channel", "2", "--stall", "inf", "--start-time", "2024-06-01T14:00+02:00"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        for first in range(0, samples.nbytes, 9999):
            process.stdin.write(samples.tobytes()[first : first + 9999])
        process.stdin.flush()
        lines = [process.stdout.readline()]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
        assert process.wait() == 0 and set(process.stderr.read().decode().splitlines()) <= {NOTICE}
    rows, expected = [json.loads(line) for line in lines], fastpam.detect(samples, sample_rate=sea.rate, preset=roi)
    assert [(row["channel"], row["start_s"]) for row in rows] == [(2, start_s) for start_s in expected.start_s]
    assert len(rows) == 2 and rows[1]["start_utc"].startswith("2024-06-01T12:00:09")


def test_a_folder_that_is_filling(sea, roi, record, survey_of, contents, tmp_path, monkeypatch):
    monkeypatch.setattr(following, "_POLL_S", 0.005)
    monkeypatch.setattr(following, "_SETTLED_S", 0.05)
    whole = sea.files(tmp_path / "whole", sea.samples(30, [2, 9.7, 14, 19.8, 29]), 10)
    whole.append(sea.file(tmp_path / "whole" / sea.name(100), sea.samples(5, [3])))
    folder, stop = tmp_path / "filling", threading.Event()
    folder.mkdir()

    def recorder(paths):
        for path in paths:
            content = path.read_bytes()
            with (folder / path.name).open("wb", buffering=0) as file:
                file.write(content[:40] + bytes(4))
                for first in range(44, len(content), 100_001):
                    file.write(content[first : first + 100_001])
                    time.sleep(0.01)
                file.write(b"LIST\4\0\0\0INFO")
        stop.set()

    def listen_to(paths):
        stop.clear()
        threading.Thread(target=recorder, args=(paths,)).start()
        return Detections.concatenate(Session(Job(roi), record, stop, 2, tmp_path / "live.db").of_folder(folder))

    monkeypatch.setattr(following, "_LAST_READ_S", 99)
    assert [len(listen_to(whole[:3])), len(listen_to(whole[3:]))] == [5, 1]
    survey_of(tmp_path / "batch.db", tmp_path / "whole")
    assert contents(tmp_path / "live.db") == contents(tmp_path / "batch.db") and record.failures == []
    with_ids = contents(tmp_path / "live.db", ids=True)
    survey_of(tmp_path / "live.db", folder)
    assert contents(tmp_path / "live.db", ids=True) == with_ids


def test_streams_in_threads_under_asyncio_and_in_a_forked_child(sea, roi, capfd):
    samples = sea.samples(8, [1, 6])

    def calls(_=None):
        stream = roi.stream(sample_rate=sea.rate)
        return Detections.concatenate([*map(stream.push, np.split(samples, 50)), stream.flush()])

    async def gathered():
        return await asyncio.gather(*(asyncio.to_thread(calls) for _ in range(4)))

    expected = calls()
    with ThreadPoolExecutor(8) as pool:
        assert [*pool.map(calls, range(16)), *asyncio.run(gathered())] == [expected] * 20
    if hasattr(os, "fork"):
        if not (child := os.fork()):
            try:
                os._exit(calls() != expected)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
    assert len(expected) == 2 and capfd.readouterr() == ("", "")
