"""How the default preset holds up: `python benchmarks/accuracy.py DATA SCORE_PY`.

DATA holds recordings/ with their labels, and no-dolphins/. SCORE_PY scores JSON Lines against those labels.
"""

import io
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import soxr

import fastpam
from fastpam import formats

RANDOM = np.random.default_rng(0)
HOUR_RATE = 96_000


def resampled(samples, rate, new_rate):
    """With noise in the new band, as loud as the top of the old one."""
    freq_hz, density = scipy.signal.welch(samples, rate, average="median")
    level = np.median(density[(freq_hz > 0.38 * rate) & (freq_hz < 0.44 * rate)])
    samples = soxr.resample(samples, rate, new_rate)
    if new_rate > rate:
        noise = RANDOM.standard_normal(len(samples), np.float32) * np.sqrt(level * new_rate / 2)
        highpass = scipy.signal.butter(16, 0.47 * rate, "highpass", fs=new_rate, output="sos")
        samples = samples + scipy.signal.sosfilt(highpass, noise)
    return samples.astype(np.float32), new_rate


CHANGES = {
    "as recorded": lambda samples, rate: (samples, rate),
    "30 dB louder": lambda samples, rate: (samples * 10**1.5, rate),
    "30 dB quieter": lambda samples, rate: (samples / 10**1.5, rate),
} | {f"at {new} Hz": lambda samples, rate, new=new: resampled(samples, rate, new) for new in (96_000, 288_000, 576_000)}


def scored(folder, scorer, change):
    rows = io.StringIO()
    for path in sorted(folder.glob("*.wav")):
        samples, rate = change(*soundfile.read(path, dtype="float32"))
        formats.write(fastpam.detect(samples, sample_rate=rate).assign(file=path.name), "jsonl", rows)
    command = [sys.executable, scorer, folder]
    return json.loads(subprocess.run(command, input=rows.getvalue(), text=True, capture_output=True, check=True).stdout)


def detections_in_an_hour(colour):
    stream, count, state = fastpam.Pipeline().stream(sample_rate=HOUR_RATE), 0, np.zeros(1)
    for _ in range(60):
        minute, state = scipy.signal.lfilter(*colour, RANDOM.standard_normal(60 * HOUR_RATE), zi=state)
        count += len(stream.push(minute))
    return count + len(stream.flush())


def main(data, scorer):
    for name, change in CHANGES.items():
        figures = scored(data / "recordings", scorer, change)
        print(f"{name}: {figures if name == 'as recorded' else figures['whistle_f1']}", flush=True)
    print("no-dolphins:", dict(Counter(fastpam.detect(data / "no-dolphins").label)))
    for name, colour in {"white": ([1], [1, 0]), "coloured": ([1], [1, -0.98]), "no": ([0], [1, 0])}.items():
        print(f"an hour of {name} noise: {detections_in_an_hour(colour)} detections", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
