"""Memory against length, threads and start-up: `python benchmarks/scaling.py`."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

RATE = 288_000


def write(path, minutes):
    import soundfile

    from fastpam.bench.suite import simulated_audio

    minute = simulated_audio(RATE)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _ in range(int(minutes)):
            file.write(minute)


def command(*arguments):
    """Runs fastpam, and gives its peak megabytes."""
    process = subprocess.Popen([sys.executable, "-m", "fastpam", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def memory(folder):
    """First, and with files written by another process, because a child starts with its parent's peak."""
    for minutes in (1, 60):
        subprocess.run([sys.executable, __file__, folder / f"{minutes}.wav", str(minutes)], check=True)
    command("detect", folder / "1.wav")
    for minutes in (1, 60):
        peak_mb = command("detect", folder / f"{minutes}.wav", "--threads", 2)
        print(f"peak memory on {minutes} min, two threads: {peak_mb:.0f} MB (target 400)")


def detect_ten_minutes(path):
    import fastpam

    fastpam.detect(path, threads=1, end_s=600)


def speed(folder):
    import soundfile

    import fastpam
    from fastpam.bench.timing import best_seconds

    def detecting(name, **options):
        return lambda: fastpam.detect(folder / name, **{"threads": 1} | options)

    works = {n: detecting("60.wav", threads=n, end_s=1_200) for n in (1, 2)}
    with ProcessPoolExecutor(2) as pool:  # they share no GIL, so this is what the machine allows
        works["processes"] = lambda: list(pool.map(detect_ten_minutes, [folder / "60.wav"] * 2))
        taken = best_seconds(works, rounds=5, patience_s=15)
    print(f"two threads on one file: {taken[1] / taken[2]:.2f} times one (target 1.8)")
    print(f"two processes: {taken[1] / taken['processes']:.2f} times one thread")

    for number in range(20):
        (folder / f"many/{number}.wav").parent.mkdir(exist_ok=True)
        (folder / f"many/{number}.wav").hardlink_to(folder / "1.wav")
    taken = best_seconds({n: detecting("many", threads=n) for n in (1, 2)}, rounds=3, patience_s=9)
    print(f"two threads on 20 files of a minute: {taken[1] / taken[2]:.2f} times one (target 1.8)")

    soundfile.write(folder / "clip.wav", soundfile.read(folder / "1.wav", 10 * RATE, dtype="int16")[0], RATE)
    starts = {"--help": lambda: command("--help"), "detect, 10 s": lambda: command("detect", folder / "clip.wav")}
    for name, seconds in best_seconds(starts, rounds=3).items():
        print(f"fastpam {name}: {seconds:.2f} s")
    os.environ["NUMBA_CACHE_DIR"], began_s = str(folder / "empty"), time.perf_counter()
    command("detect", folder / "clip.wav")
    print(f"the same, the first time: {time.perf_counter() - began_s:.1f} s (target 20)")


if __name__ == "__main__":
    if sys.argv[1:]:
        write(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            memory(Path(scratch))
            speed(Path(scratch))
