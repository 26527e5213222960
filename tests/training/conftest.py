"""Sounds so plain that a tiny network learns them in seconds."""

import numpy as np
import pytest
import soundfile

from fastpam import formats
from fastpam.detections import Detections

RATE = 16_000


def call(kind, rng, rate=RATE):
    """Samples, and the contour of a whistle or the band of a buzz."""
    time_s = np.arange(round(rng.uniform(0.3, 0.45) * rate)) / rate
    if kind == "buzz":
        spectrum = np.fft.rfft(rng.normal(size=len(time_s)) * (time_s * 90 % 1 < 0.3))
        freq_hz = np.fft.rfftfreq(len(time_s), 1 / rate)
        return (
            0.6 * np.fft.irfft(spectrum * ((freq_hz > 1500) & (freq_hz < 3900)), len(time_s)),
            time_s[:0],
            (1500, 3900),
        )
    freq_hz = rng.uniform(1000, 1800) + rng.uniform(1500, 2000) * np.linspace(0, 1, len(time_s)) ** rng.uniform(
        0.6, 1.6
    )
    freq_hz = freq_hz[::-1] if kind == "down" else freq_hz
    return 0.2 * np.sin(2 * np.pi * np.cumsum(freq_hz) / rate), time_s[::80], freq_hz[::80]


def recording(kinds, seed, slots=8):
    """One call, or none, in each second."""
    rng = np.random.default_rng(seed)
    samples, rows = rng.normal(0, 0.01, slots * RATE), []
    for slot, kind in enumerate(rng.permutation(np.resize([*kinds, ""], slots))):
        if kind:
            sound, time_s, freq_hz = call(kind, rng)
            start_s = round(slot + rng.uniform(0.1, 0.45), 3)
            samples[round(start_s * RATE) :][: len(sound)] += sound
            band = {"low_hz": min(freq_hz), "high_hz": max(freq_hz)}
            contours = [(start_s + time_s, freq_hz[: len(time_s)])]
            rows.append(
                Detections.build([start_s], end_s=start_s + len(sound) / RATE, label=kind, contours=contours, **band)
            )
    return samples.astype(np.float32), Detections.concatenate(rows)


@pytest.fixture(scope="session")
def make():
    """Writes recordings with label files of a format."""

    def write(folder, kinds=("up", "down", "buzz"), count=10, slots=8, format="jsonl", first_seed=0):
        folder.mkdir(exist_ok=True)
        for number in range(count):
            samples, labels = recording(kinds, first_seed + number, slots)
            path = folder / f"r{number}.wav"
            soundfile.write(path, samples, RATE)
            suffix = ".jsonl" if format == "jsonl" else ".txt"
            durations_s = {path.name: slots} if format == "raven" else None
            formats.write(labels.assign(file=path.name), format, path.with_suffix(suffix), durations_s=durations_s)
        return folder

    return write


@pytest.fixture(scope="session")
def recordings(tmp_path_factory, make):
    return make(tmp_path_factory.mktemp("recordings"))


@pytest.fixture(scope="session")
def unseen(tmp_path_factory, make):
    return make(tmp_path_factory.mktemp("unseen"), count=2, first_seed=100)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A folder a class, at several rates."""
    folder, rng = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    for kind in ("up", "down", "buzz"):
        (folder / kind).mkdir()
        for number, rate in enumerate([8_000, 16_000, 22_050, 48_000, 16_000, 16_000]):
            sound = np.pad(call(kind, rng, rate)[0], rng.integers(rate // 10, rate // 3, 2))
            soundfile.write(folder / kind / f"{number}.wav", sound + rng.normal(0, 0.01, len(sound)), rate)
    return folder


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    pytest.importorskip("torch").set_num_threads(1)


@pytest.fixture(scope="session")
def device():
    """Networks are trained on a GPU where there is one."""
    return "cuda" if pytest.importorskip("torch").cuda.is_available() else "cpu"
