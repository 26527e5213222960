"""A long-term spectral average, taken from samples as they pass on their way to detection."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from fastpam.source import full_scale

# Twelve bands an octave from 1 kHz, the same for every sample rate.
BAND_EDGES_HZ = 1000 * 2 ** (np.arange(99) / 12)
CELL_S = 30
_FRAMES_A_SECOND = 4
_FRAME_S = 0.01


class SpectralSampler:
    """Keeps a few short frames a second of one channel, on a grid fixed to the sample count."""

    def __init__(self, sample_rate: float, channel: int) -> None:
        self._sample_rate = sample_rate
        self._column = channel - 1
        self._length = 2 ** max(round(np.log2(sample_rate * _FRAME_S)), 2)
        self._step = max(round(sample_rate / _FRAMES_A_SECOND), self._length)
        self._frames: dict[int, np.ndarray] = {}
        self._tail, self._seen = np.empty(0), -1

    def see(self, start: int, block: np.ndarray) -> None:
        """``block`` is ``(frames, channels)`` and begins at frame ``start``."""
        samples = block[:, self._column]
        seam = np.concatenate([self._tail if start == self._seen else samples[:0], samples[: self._length]])
        for part, offset in ((seam, start + min(len(samples), self._length) - len(seam)), (samples, start)):
            for first in self._grid(offset, offset + len(part)):
                self._frames[first] = part[first - offset : first - offset + self._length].copy()
        self._tail = (seam if len(samples) < self._length else samples)[-self._length :].copy()
        self._seen = start + len(samples)

    def take(self, start: int, stop: int) -> np.ndarray | None:
        """Mean density of each band below Nyquist between two frames, in dB re full scale squared per Hz."""
        frames = [self._frames[first] for first in self._grid(start, stop) if first in self._frames]
        self._frames = {first: frame for first, frame in self._frames.items() if first >= stop}
        if not frames:
            return None
        samples = full_scale(np.stack(frames))
        window, bands = _weights(self._sample_rate, self._length)
        spectra = np.fft.rfft((samples - samples.mean(axis=1, keepdims=True)) * window)
        power = (spectra.real**2 + spectra.imag**2).mean(axis=0, dtype=np.float64)
        summed = np.interp(bands, np.arange(len(power)) + 0.5, power.cumsum())
        return (10 * np.log10(np.maximum(np.diff(summed) / np.diff(bands), 1e-30))).astype(np.float16)

    def _grid(self, start: int, stop: int) -> range:
        # Off the whole second, where blocks and files tend to end.
        return range(start + (self._step // 3 - start) % self._step, stop - self._length + 1, self._step)


def cells(start: int, stop: int, sample_rate: float) -> Iterator[tuple[int, int]]:
    """The frames from ``start`` to ``stop``, cut at every ``CELL_S`` of the sample count."""
    size = round(CELL_S * sample_rate)
    for first in range(start - start % size, stop, size):
        yield max(first, start), min(first + size, stop)


@cache
def _weights(sample_rate: float, length: int) -> tuple[np.ndarray, np.ndarray]:
    """A window that scales power to a density, and the edges of the bands in bins."""
    window = np.hanning(length + 1)[:-1]
    window *= np.sqrt(2 / (sample_rate * (window**2).sum()))
    edges_hz = BAND_EDGES_HZ[: max(np.searchsorted(BAND_EDGES_HZ, sample_rate / 2, side="right"), 1)]
    return window.astype(np.float32), edges_hz * length / sample_rate
