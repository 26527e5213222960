"""The background that a scene starts from, and the colour and faults that it ends with."""

import io
from collections.abc import Sequence

import numpy as np
import scipy.signal
import soundfile
import soxr
from scipy.ndimage import median_filter

from fastpam.simulation.canvas import Canvas, amplitude

Background = tuple[np.ndarray, float]  # whitened samples and their rate
_MP3_RATES = (32_000, 44_100, 48_000)


def whitened(samples: np.ndarray, sample_rate: float) -> Background:
    """A recording with its floor levelled to that of unit noise. Tones and transients stay."""
    samples = (samples - samples.mean()).astype(np.float32)
    freq_hz, _, power = scipy.signal.spectrogram(samples, sample_rate, "hann", nperseg=512, detrend=False)
    floor = median_filter(np.median(power, axis=1), 9, mode="nearest") / np.log(2) * sample_rate / 2
    floor = np.maximum(floor, max(np.median(floor) * 1e-3, 1e-30))  # an empty band stays empty
    spectrum = np.fft.rfft(samples)
    spectrum /= np.interp(np.fft.rfftfreq(len(samples), 1 / sample_rate), freq_hz, np.sqrt(floor))
    return np.fft.irfft(spectrum, len(samples)).astype(np.float32), sample_rate


def lay_background(canvas: Canvas, backgrounds: Sequence[Background]) -> None:
    size = len(canvas.samples)
    if not backgrounds or canvas.chance(0.4):
        canvas.samples += canvas.noise(size)
        return
    samples, rate = backgrounds[int(canvas.rng.integers(len(backgrounds)))]
    # Played faster, a narrow recording reaches further up a wide scene.
    rate *= canvas.log_between(0.85, np.clip(canvas.sample_rate / rate, 1.15, 2.7))
    wanted = int(size * rate / canvas.sample_rate) + 16
    first = int(canvas.rng.integers(max(1, len(samples) - wanted)))
    excerpt = np.pad(samples[first : first + wanted], (0, max(0, first + wanted - len(samples))), "wrap")
    canvas.samples += soxr.resample(excerpt, rate, canvas.sample_rate, "LQ")[:size] * np.sqrt(canvas.sample_rate / rate)
    if rate < canvas.sample_rate:
        canvas.samples += canvas.filtered(canvas.noise(size), lambda hz: np.clip((hz / rate - 0.36) / 0.08, 0, 1))


def _through_mp3(samples: np.ndarray, sample_rate: int, compression: float) -> np.ndarray:
    encoded = io.BytesIO()
    soundfile.write(encoded, samples, sample_rate, format="MP3", compression_level=compression)
    return soundfile.read(io.BytesIO(encoded.getvalue()), dtype="float32")[0].clip(-0.95, 0.95)


def record(canvas: Canvas) -> np.ndarray:
    """Give the scene the sea's spectrum and a recorder's gain, filter and faults."""
    slope_db, knee_hz = canvas.between(0, 6), canvas.log_between(200, 2_000)
    bumps_db = canvas.rng.normal(0, 2, 12)
    cutoff_hz = min(canvas.cutoff_hz, 0.5 * canvas.sample_rate * canvas.between(0.95, 1.05))

    def colour(hz: np.ndarray) -> np.ndarray:
        sea_db = -slope_db * np.log2(1 + hz / knee_hz) + np.interp(np.log2(hz), np.linspace(7, 18, 12), bumps_db)
        return amplitude(sea_db - np.clip(300 * (hz / cutoff_hz - 1), 0, 70))

    samples = canvas.filtered(canvas.samples, colour)
    samples *= canvas.log_between(0.05, 0.95) / np.abs(samples).max()
    if canvas.chance(0.06):
        limit = np.quantile(np.abs(samples[::16]), 1 - canvas.log_between(1e-4, 0.02))
        np.clip(samples, -limit, limit, out=samples)
    if canvas.sample_rate in _MP3_RATES and canvas.chance(0.08):
        samples = _through_mp3(samples, canvas.sample_rate, canvas.between(0, 0.7))
    if canvas.chance(0.1):
        samples += np.float32(canvas.between(-0.04, 0.04))
    if canvas.chance(0.05):
        for start in canvas.rng.integers(0, len(samples), canvas.rng.integers(1, 5)):
            samples[start : start + int(canvas.log_between(0.002, 0.8) * canvas.sample_rate)] = 0
    return samples
