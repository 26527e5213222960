"""Every rate, sample type and kind of sea, from files: `python benchmarks/inputs.py`."""

import tempfile
from pathlib import Path

import numpy as np
import peers
import soundfile

import fastpam
from fastpam.bench.suite import in_small_blocks, simulated_audio
from fastpam.bench.timing import best_seconds
from fastpam.simulation.examples import busy_scene, quiet_scene

RATES = (48_000, 96_000, 192_000, 288_000, 312_500, 512_000, 576_000)
RATE, SECONDS = 288_000, 60


def detecting(path, preset="default"):
    pipeline = fastpam.Pipeline(preset)
    return lambda: fastpam.detect(path, preset=pipeline, threads=1)


def rates(folder):
    """The peer is given the frames and the band of `roi`, so that the two do the same work at each rate."""
    for rate in RATES:
        path, finder = folder / "rate.wav", fastpam.Pipeline("roi").region_finders(rate, 0)[0]
        soundfile.write(path, simulated_audio(rate, SECONDS), rate)
        like = {"n_fft": finder.grid.n_fft, "band_hz": (2_000, 90_000)}
        works = {name: detecting(path, name) for name in ("default", "whistles", "roi")}
        works["peer"] = lambda path=path, like=like: peers.scipy_opencv_regions(path, **like)
        taken = best_seconds(works, patience_s=2)
        speeds = ", ".join(f"{name} {SECONDS / seconds:,.0f}x" for name, seconds in taken.items())
        costs = " and ".join(f"{taken[name] / SECONDS / rate * 1e9:.1f}" for name in ("default", "roi"))
        print(f"{rate} Hz: {speeds}; roi is {taken['peer'] / taken['roi']:.1f} times the peer; {costs} ns a sample")


def sample_types(folder):
    samples, four = simulated_audio(RATE, SECONDS), folder / "four channels.wav"
    kinds = {"16-bit.wav": "PCM_16", "24-bit.wav": "PCM_24", "float.wav": "FLOAT", "16-bit.flac": "PCM_16"}
    for name, subtype in kinds.items():
        soundfile.write(folder / name, samples / 32_768, RATE, subtype)
    soundfile.write(four, np.stack([np.roll(samples, 5 * shift * RATE) for shift in range(4)], 1), RATE)
    for preset in ("default", "roi"):
        works = {name: detecting(folder / name, preset) for name in [*kinds, four.name]}
        works["10 ms blocks"] = lambda preset=preset: in_small_blocks(fastpam.Pipeline(preset), samples, RATE)
        works["decoding the FLAC"] = lambda: soundfile.read(folder / "16-bit.flac", dtype="int16")
        taken = best_seconds(works)
        taken[four.name] /= 4
        costs = ", ".join(f"{name} {seconds / taken['16-bit.wav']:.2f}" for name, seconds in taken.items())
        print(f"{preset}, cost a sample: {costs}")


def seas(folder):
    scenes = {
        "quiet": quiet_scene(SECONDS, RATE, 1),
        "shrimp": busy_scene(SECONDS, RATE, 1, whistles_a_second=0, calls_a_second=0),
        "busy": busy_scene(SECONDS, RATE, 1),
        "chorus": busy_scene(SECONDS, RATE, 1, whistles_a_second=8),
    }
    for name, scene in scenes.items():
        soundfile.write(folder / f"{name}.wav", scene.samples, RATE)
    soundfile.write(folder / "one second.wav", scenes["busy"].samples[:RATE], RATE)
    taken = best_seconds({name: detecting(folder / f"{name}.wav") for name in [*scenes, "one second"]})
    print(f"default on one second: {1e3 * taken.pop('one second'):.1f} ms")
    print("default:", ", ".join(f"{name} {SECONDS / seconds:,.0f}x" for name, seconds in taken.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (rates, sample_types, seas):
            part(Path(scratch))
