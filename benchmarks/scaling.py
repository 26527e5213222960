"""Memory against length, threads, sample types and start-up: `python benchmarks/scaling.py`."""

import os
import subprocess
import sys
import tempfile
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


def speed(folder):
    import soundfile

    import fastpam
    from fastpam.bench.suite import in_small_blocks
    from fastpam.bench.timing import best_seconds

    def detecting(name, **options):
        return lambda: fastpam.detect(folder / name, **{"threads": 1} | options)

    taken = best_seconds({n: detecting("60.wav", threads=n, end_s=1_200) for n in (1, 2)}, rounds=3, patience_s=9)
    print(f"two threads on one file: {taken[1] / taken[2]:.2f} times one (target 1.8)")

    kinds = {"16.wav": "PCM_16", "24.wav": "PCM_24", "float.wav": "FLOAT", "16.flac": "PCM_16"}
    samples, pipeline = soundfile.read(folder / "1.wav", dtype="int16")[0], fastpam.Pipeline()
    for name, subtype in kinds.items():
        soundfile.write(folder / name, samples / 32_768, RATE, subtype)
    works = {name: detecting(name) for name in kinds}
    taken = best_seconds(works | {"10 ms blocks": lambda: in_small_blocks(pipeline, samples, RATE)})
    for name, seconds in taken.items():
        print(f"{name}: {60 / seconds:,.0f}x real time, {seconds / taken['16.wav']:.2f} times the cost of 16-bit WAV")

    soundfile.write(folder / "clip.wav", samples[: 10 * RATE], RATE)
    starts = {"--help": lambda: command("--help"), "detect, 10 s": lambda: command("detect", folder / "clip.wav")}
    for name, seconds in best_seconds(starts, rounds=3).items():
        print(f"fastpam {name}: {seconds:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        write(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            memory(Path(scratch))
            speed(Path(scratch))
