"""Spectrogram, regions and the default preset beside their peers: `python benchmarks/detection.py [RATE]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
import soundfile

import fastpam
from fastpam.bench.machine import describe_machine
from fastpam.bench.suite import simulated_audio
from fastpam.bench.timing import best_seconds

SECONDS = 120


def compare(works, targets, audio_s=SECONDS):
    """``targets`` holds (our work, the peers to beat, by how much)."""
    seconds = best_seconds(works)
    for name, taken in seconds.items():
        print(f"{name:<28}{audio_s / taken:>8,.0f}x real time")
    for name, rivals, target in targets:
        rival = min(rivals, key=seconds.get)
        print(f"  {name} is {seconds[rival] / seconds[name]:.1f} times as fast as {rival} (target {target})")


def main(rate):
    print(describe_machine())
    samples = simulated_audio(rate, SECONDS)
    floats, out = samples / np.float32(32_768), fastpam.spectrogram(samples)  # the peers' conversion is not timed
    spectrograms = {
        "SciPy": lambda: peers.scipy_spectrogram(floats),
        "librosa": lambda: peers.librosa_spectrogram(floats),
        "torch": lambda: peers.torch_spectrogram(floats),
    }
    ours = {
        "spectrogram": lambda: fastpam.spectrogram(samples),
        "spectrogram, float32": lambda: fastpam.spectrogram(floats),
        "spectrogram, out=": lambda: fastpam.spectrogram(samples, out=out),
    }
    compare(ours | spectrograms, [(name, spectrograms, 5 if "out" in name else 4) for name in ours])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "busy.wav"
        soundfile.write(path, samples, rate)
        ours = {name: lambda name=name: fastpam.detect(path, preset=name, threads=1) for name in ("roi", "default")}
        ours["roi, 20-90 kHz"] = lambda: fastpam.detect(path, preset="roi", band_hz=peers.BAND_HZ, threads=1)
        theirs = {"SciPy + OpenCV": lambda: peers.scipy_opencv_regions(path), "maad": lambda: peers.maad_regions(path)}
        targets = [(name, ["SciPy + OpenCV"], 2.5 if name == "default" else 10) for name in ours]
        targets.append(("roi", ["maad"], 50))
        compare(ours | theirs, targets)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 288_000)
