"""How far labelled calls stand over the noise, and noise that brings them down."""

import zlib
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy.fft
import scipy.ndimage

import fastpam
from fastpam.audio import Recording
from fastpam.detections import Detections
from fastpam.evaluation.pairs import frequency_at
from fastpam.source import full_scale

# silbido's measure of a tonal.
_FRAME_S, _HOP_S, _NOISE_S = 0.008, 0.002, 3.0
_SEARCH_HZ, _BAND_HZ, _LOUD_DB = 500, (5_000, 50_000), 10
_LONGEST_S = 10  # of a longer call, the middle is measured
_NOISE_LOOP_S, _FLOOR_PLACES = 16, 8
_SILENCE = 1e-30


def measured(labels: Detections, audio: Recording) -> Detections:
    """With ``loud_share`` for silbido's rule, and with ``snr_db`` wherever the labels do not state it."""
    noise_at = lru_cache(maxsize=8)(lambda channel, block: _noise_power(audio, channel, block * _NOISE_S))
    results = np.full((len(labels), 2), np.nan)
    for row in np.argsort(labels.start_s):
        contour, channel = labels.contour(row), labels.channel[row]
        if not len(contour[0]) and not np.isnan(labels.snr_db[row]):
            continue
        middle_s = (labels.start_s[row] + labels.end_s[row]) / 2
        span = np.clip([labels.start_s[row], labels.end_s[row]], middle_s - _LONGEST_S / 2, middle_s + _LONGEST_S / 2)
        times, power = _power(audio, channel, span[0] - _FRAME_S / 2, span[1] + _FRAME_S / 2, _HOP_S)
        if not len(times):
            continue
        noise = noise_at(channel, middle_s // _NOISE_S)
        freqs = np.arange(len(noise)) * audio.sample_rate / _frame_length(audio)
        if len(contour[0]):
            centre_hz = frequency_at(contour, times)
            ridge = np.where(abs(freqs - centre_hz[:, None]) <= _SEARCH_HZ, power / noise, 0).max(1)
            loud = (_db(ridge) >= _LOUD_DB) & (centre_hz >= _BAND_HZ[0]) & (centre_hz <= _BAND_HZ[1])
            results[row] = np.median(_db(ridge)), loud.mean()
        elif (
            band := ~(freqs < labels.low_hz[row] - freqs[1] / 2) & ~(freqs > labels.high_hz[row] + freqs[1] / 2)
        ).any():
            results[row, 0] = _db(
                np.log(2) * (power[:, band] / noise[band]).mean()
            )  # noise's median is ln 2 of its mean
    snr_db = np.where(np.isnan(labels.snr_db), results[:, 0], labels.snr_db)
    return labels.assign(snr_db=snr_db, loud_share=results[:, 1])


def with_noise(audio: Recording, added_db: float) -> Recording:
    """With Gaussian noise of its own spectrum, enough to raise its floor by ``added_db`` at every frequency."""
    return replace(audio, dtype="float32", reader=_NoisyReader(audio, added_db))


@dataclass(frozen=True)
class _NoisyReader:
    audio: Recording
    added_db: float

    def read(self, start: int, stop: int) -> np.ndarray:
        noise = _noise_loop(self.audio).take(np.arange(start, stop), axis=0, mode="wrap")
        return full_scale(self.audio.read(start, stop)) + np.float32(np.sqrt(10 ** (self.added_db / 10) - 1)) * noise


@lru_cache(maxsize=4)
def _noise_loop(audio: Recording) -> np.ndarray:
    """Noise as strong as the floor. It is made in the frequency domain, so its end joins its start."""
    frames = scipy.fft.next_fast_len(min(audio.frames, round(_NOISE_LOOP_S * audio.sample_rate)), real=True)
    random = np.random.default_rng(zlib.crc32(f"{audio.frames} {audio.path.name!a}".encode()))
    places_s = np.unique(np.linspace(0, max(audio.duration_s - _NOISE_S, 0), _FLOOR_PLACES).round())
    loop = np.empty((frames, audio.channels), np.float32)
    for column in range(audio.channels):
        floor = np.median([_noise_power(audio, column + 1, start_s) for start_s in places_s], 0) / np.log(2)
        floor = scipy.ndimage.median_filter(floor, 9, mode="mirror")  # steady tones are not noise
        gain = np.sqrt(floor / (3 / 8 * _frame_length(audio)))  # the power of a Hann window
        white = scipy.fft.rfft(random.standard_normal(frames, np.float32))
        shape = np.interp(np.arange(len(white)) / frames, np.arange(len(gain)) / _frame_length(audio), gain)
        loop[:, column] = scipy.fft.irfft(white * shape.astype(np.float32), frames)
    return loop


def _noise_power(audio: Recording, channel: int, start_s: float) -> np.ndarray:
    start_s = min(start_s, audio.duration_s - _NOISE_S)
    _, power = _power(audio, channel, start_s, max(start_s, 0) + _NOISE_S, _FRAME_S)
    return np.maximum(np.median(power, 0) if len(power) else np.zeros(power.shape[1]), _SILENCE).astype(float)


def _power(audio: Recording, channel: int, start_s: float, end_s: float, hop_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's middle, and its power spectrum."""
    n_fft, hop = _frame_length(audio), max(round(hop_s * audio.sample_rate), 1)
    start = max(round(start_s * audio.sample_rate), 0)
    samples = full_scale(audio.read(start, round(end_s * audio.sample_rate))[:, channel - 1])
    if len(samples) < n_fft:
        return np.empty(0), np.empty((0, n_fft // 2 + 1))
    power = fastpam.spectrogram(samples, n_fft=n_fft, hop=hop)
    return (start + n_fft / 2 + hop * np.arange(len(power))) / audio.sample_rate, power


def _frame_length(audio: Recording) -> int:
    return 2 * max(round(_FRAME_S * audio.sample_rate / 2), 4)


def _db(ratio: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(ratio, _SILENCE))
