"""Archives and streams against their targets: python benchmarks/archives.py [files|large|stream] [--preset P]

Each command runs as a user runs it, in a process of its own, so start-up counts.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from fastpam.survey import Survey

FILES = 10_000


def sea(duration_s: float, rate: int) -> bytes:
    """Noise with a sweep every two seconds."""
    time_s = np.arange(round(duration_s * rate)) / rate % 2
    sweep = 1000 * np.sin(2 * np.pi * (9000 * time_s + 5000 * time_s**2)) * (abs(time_s - 0.5) < 0.3)
    return (np.random.default_rng(0).normal(0, 100, len(time_s)) + sweep).astype("<i2").tobytes()


def wav_head(rate: int, size: int) -> bytes:
    """Sizes wrap at 4 GiB, as a recorder's do."""
    fields = (b"RIFF", (size + 36) % 2**32, b"WAVEfmt ", 16, 1, 1, rate, 2 * rate, 2, 16, b"data", size % 2**32)
    return struct.pack("<4sI8sIHHIIHH4sI", *fields)


def start(*arguments: object, **options: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "fastpam", *map(str, arguments)]
    return subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options)


def peak_mb(process: subprocess.Popen) -> float:
    """Waits for it to end. Linux gives kilobytes, macOS bytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, f"failed: {process.args}"
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def timed(*arguments: object) -> tuple[float, float]:
    began = time.perf_counter()
    peak = peak_mb(start(*arguments))
    return time.perf_counter() - began, peak


def late_over_early(times: list[float], done: list[float]) -> float:
    """The speed of the last third of the work over that of the first third."""
    marks = np.interp(np.linspace(done[0], done[-1], 4), done, times)
    return (marks[1] - marks[0]) / (marks[3] - marks[2])


def watched(survey: Path, *arguments: object) -> tuple[float, float, float]:
    """Seconds, peak memory and late over early speed of a detection, whose survey is read as it grows."""
    began, ended, seen = time.perf_counter(), threading.Event(), {}

    def watch() -> None:
        while not ended.wait(0.1):
            if survey.exists() and survey.stat().st_size:
                with Survey(survey) as opened:
                    seen.setdefault(opened.query("SELECT max(rowid) FROM spectra")[0][0], time.perf_counter())

    (watcher := threading.Thread(target=watch)).start()
    try:
        peak = peak_mb(start("detect", *arguments, "-o", survey))
    finally:
        ended.set()
        watcher.join()
    seen.pop(None, None)
    return time.perf_counter() - began, peak, late_over_early(list(seen.values()), list(seen))


def files(folder: Path, preset: str) -> None:
    content = wav_head(48_000, 96_000) + sea(1, 48_000)
    for layout, every_s in (("duty-cycled", 10), ("contiguous", 1)):
        (archive := folder / layout).mkdir()
        for number in range(FILES):
            moment = datetime(2024, 6, 1) + timedelta(seconds=number * every_s)
            (archive / f"buoy_{moment:%Y%m%dT%H%M%SZ}.wav").write_bytes(content)
        survey = folder / f"{layout}.db"
        seconds, peak, steadiness = watched(survey, archive, "--preset", preset)
        print(f"{FILES:,} {layout} files of 1 s: {FILES / seconds:.0f} a second (target 200), {peak:.0f} MB")
        print(f"  speed at the end over the start: {steadiness:.2f} (target 1)")
        seconds, _ = timed("detect", archive, "--preset", preset, "-o", survey)
        print(f"  resuming when finished: {seconds:.2f} s (target 3)")


def large(folder: Path, preset: str) -> None:
    rate, repeats = 288_000, 760
    block = sea(10, rate)
    with (folder / "large.wav").open("wb") as file:
        file.write(wav_head(rate, repeats * len(block)))
        file.writelines([block] * repeats)
    seconds, peak, steadiness = watched(folder / "large.db", folder / "large.wav", "--preset", preset, "--threads", 2)
    with Survey(folder / "large.db") as survey:
        assert survey.effort()["end_s"].tolist() == [10 * repeats]
    print(f"One file of {repeats * len(block) / 2**30:.2f} GiB, two threads: {10 * repeats / seconds:.0f}x real time")
    print(f"  {peak:.0f} MB (target under 400); speed at the end over the start: {steadiness:.2f} (target 1)")


def stream(_: Path, preset: str) -> None:
    rate, hours = 48_000, 24
    block = sea(60, rate)
    process = start(
        "listen",
        "-",
        "--rate",
        rate,
        "--preset",
        preset,
        "--stall",
        "inf",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )

    def feed() -> None:
        with process.stdin:
            process.stdin.writelines([block] * 60 * hours)

    threading.Thread(target=feed).start()
    times, done = zip(*((time.perf_counter(), json.loads(line)["start_s"]) for line in process.stdout), strict=True)
    print(f"{hours} hours at 48 kHz through listen: {done[-1] / (times[-1] - times[0]):.0f}x real time")
    peak, steadiness = peak_mb(process), late_over_early(times, done)
    print(f"  {peak:.0f} MB (target under 400); speed at the end over the start: {steadiness:.2f} (target 1)")


def clip(folder: Path, preset: str) -> None:
    content = sea(10, 96_000)
    (folder / "clip.wav").write_bytes(wav_head(96_000, len(content)) + content)
    seconds = min(timed("detect", folder / "clip.wav", "--preset", preset)[0] for _ in range(3))
    print(f"A clip of 10 s, start-up included: {seconds:.2f} s (target 1.5)")


if __name__ == "__main__":
    works = {work.__name__: work for work in (files, large, stream)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="?", choices=works, default="files")
    parser.add_argument("--preset", default="default")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clip(Path(scratch), chosen.preset)  # compiles the kernels too
        works[chosen.work](Path(scratch), chosen.preset)
