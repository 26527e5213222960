"""What the default classifier sees: the textures of a call's spectrogram, its pitch and its spectrum, as it unfolds.

None of it is learnt, so a few clips a class are enough to fit the weights that follow.
"""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.fft
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from fastpam.detection.boxes.views import View

_PHASES = 4  # overlapping parts of a call, each with an equal share of its energy
_PERIODS = ((3, 1), (5, 1), (8, 2), (14, 4), (26, 4))  # in pixels, with how coarsely each can be computed
_DIRECTIONS = 8
_CELL = (4, 8)  # frames and bands that are pooled first
_BANDS, _PITCHES = 192, 160
_OVERSAMPLING = 1.1
_MOST_FRAMES = 4_000
_TEXTURES = _PHASES * len(_PERIODS) * _DIRECTIONS
# The lengths of the blocks of features: textures at two resolutions, pitch and spectrum.
BLOCKS = (_TEXTURES * _BANDS // _CELL[1], _TEXTURES * _BANDS // _CELL[1] // 2, _PHASES * _PITCHES, _PHASES * _BANDS)


@dataclass(frozen=True)
class Textures(View):
    frame_s: float = 0.023

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0.001 <= self.frame_s <= 1 and self.frame_s * self.band_hz[1] >= 16):
            raise ValueError("a frame must last from 0.001 to 1 s, and 16 cycles of the highest frequency")
        if 3 * self.longest_s / self.frame_s > _MOST_FRAMES:
            raise ValueError(f"a window must hold at most {_MOST_FRAMES} frames")

    def __call__(self, samples: np.ndarray, sample_rate: float) -> np.ndarray:
        rate = 2 * _OVERSAMPLING * self.band_hz[1]
        n_fft = 12 * scipy.fft.next_fast_len(round(self.frame_s * rate / 12), real=True)
        samples = soxr.resample(np.ascontiguousarray(samples), sample_rate, rate)
        samples = np.pad(samples, (0, max(0, 3 * n_fft - len(samples))))
        samples = (samples - samples.mean()) / (np.abs(samples).max() + np.float32(1e-30))
        hop = n_fft // 3
        levels = _over_floor(_power(samples, n_fft, hop) @ _bank(self.band_hz, rate, n_fft, _BANDS), 7)
        brief = _over_floor(
            _power(samples, n_fft // 2, hop // 2) @ _bank(self.band_hz, rate, n_fft // 2, _BANDS // 2), 7
        )
        long = _power(samples, 3 * n_fft // 2, hop)
        long[:, : round(self.band_hz[0] / rate * 3 * n_fft / 2)] = 0

        textures = _textures(levels)
        phases = _phases(textures.sum((0, 2))).repeat(_CELL[0], 0).T
        pitch = gaussian_filter1d(phases @ _pitches(_over_floor(long, 15))[: phases.shape[1]] ** 2, 2.5) ** 0.5
        spectrum = gaussian_filter1d(phases @ levels[: phases.shape[1]] ** 2, 2) ** 0.5
        blocks = _pooled(textures), _pooled(_textures(brief)), pitch, spectrum - gaussian_filter1d(spectrum, 12)
        return np.concatenate([block.ravel() / (np.linalg.norm(block) + 1e-12) for block in blocks]).astype(np.float32)


def _power(samples: np.ndarray, n_fft: int, hop: int) -> np.ndarray:
    """Of centred frames, so that every resolution has the same clock."""
    frames = sliding_window_view(np.pad(samples, n_fft // 2, "reflect"), n_fft)[::hop]
    return _squared(scipy.fft.rfft(frames * np.hanning(n_fft).astype(np.float32), overwrite_x=True))


def _squared(values: np.ndarray) -> np.ndarray:
    return values.real**2 + values.imag**2


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """NumPy's, along the last axis. Only a partition at a single rank is vectorised."""
    rank, part = divmod(share * (values.shape[-1] - 1), 1)
    lower, higher = np.split(np.partition(values, int(rank)), [int(rank) + 1], -1)
    return lower[..., -1] + part * (higher.min(-1) - lower[..., -1])


@functools.lru_cache(maxsize=8)
def _bank(band_hz: tuple[float, float], rate: float, n_fft: int, bands: int) -> np.ndarray:
    """Triangular bands that are evenly spaced at the bottom, and widen towards the top."""
    knee_hz = 0.15 * band_hz[1]
    edges_hz = np.geomspace(band_hz[0] + knee_hz, band_hz[1] + knee_hz, bands + 2) - knee_hz
    distances = np.abs(scipy.fft.rfftfreq(n_fft, 1 / rate)[:, None] - edges_hz[1:-1])
    weights = np.maximum(0, 1 - distances / np.maximum(np.diff(edges_hz)[1:], rate / n_fft))
    return (weights / weights.sum(0)).astype(np.float32)


def _over_floor(power: np.ndarray, smoothing: int) -> np.ndarray:
    """Compressed, and no further under the peak than a noisy recording would show."""
    floor = _quantile(uniform_filter1d(power.T.copy(), 5), 0.25).clip(1e-14)
    floor = np.maximum(np.exp(uniform_filter1d(np.log(floor), smoothing)), 1e-5 * _quantile(power.ravel(), 0.999))
    return np.log1p(power / (floor * max(2, 0.003 * _quantile((power / floor).ravel(), 0.995)))).astype(np.float32)


@functools.lru_cache(maxsize=32)
def _filters(frames: int, bands: int, period: int, coarseness: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log-Gabor filters in every direction, on those rows and columns of an image's transform that they pass."""
    rows, columns = (
        np.rint(scipy.fft.fftfreq(n // coarseness) * (n // coarseness)).astype(int) for n in (frames, bands)
    )
    u, v = (rows[:, None] / frames).astype(np.float32), (columns / bands).astype(np.float32)
    turn = np.abs(np.arctan2(u, v) - np.linspace(0, np.pi, _DIRECTIONS, False, dtype=np.float32)[:, None, None])
    turn = np.minimum(turn, 2 * np.pi - turn)
    distance = (np.log(np.hypot(u, v) * period + 1e-6) / 0.28) ** 2 + (turn / (0.6 * np.pi / _DIRECTIONS)) ** 2
    return rows[:, None], columns, np.exp(-np.minimum(distance, 40) / 2) / coarseness**2


def _textures(levels: np.ndarray) -> np.ndarray:
    """``(filters, cells in time, cells in frequency)``: how strongly each spacing and slope of lines is there."""
    frames, bands = len(levels) // _CELL[0], levels.shape[1] // _CELL[1]
    padded = np.pad(levels, ((0, 24 + -(len(levels) + 24) % 32), (0, 0)), "edge")
    padded = np.roll(np.pad(padded, ((0, 0), (16, 16)), "edge"), -16, 1)
    transform, found = scipy.fft.fft2(padded), []
    for period, coarseness in _PERIODS:
        rows, columns, filters = _filters(*padded.shape, period, coarseness)
        height, width = _CELL[0] // coarseness, _CELL[1] // coarseness
        response = scipy.fft.ifft2(transform[rows, columns] * filters, overwrite_x=True)
        power = _squared(response[:, : frames * height, : bands * width])
        found.append(
            np.sqrt(power.reshape(-1, frames, height, bands * width).mean(2).reshape(-1, frames, bands, width).mean(3))
        )
    return np.concatenate(found)


def _spread(places: np.ndarray, count: int) -> np.ndarray:
    """How much each place, from 0 to 1, belongs to each of ``count`` overlapping parts."""
    return np.exp(-0.5 * ((places[:, None] * count - np.arange(count) - 0.5) / 0.6) ** 2).astype(np.float32)


def _phases(energy: np.ndarray) -> np.ndarray:
    return _spread((np.cumsum(energy) - energy / 2) / (energy.sum() + 1e-12), _PHASES)


def _pooled(textures: np.ndarray) -> np.ndarray:
    """Loud and faint parts of a call count more nearly alike."""
    bands = textures.shape[2]
    pooled = _phases(textures.sum((0, 2))).T @ textures @ _spread((np.arange(bands) + 0.5) / bands, bands)
    return pooled / (np.square(pooled).mean(0) + 1e-12) ** 0.35


def _pitches(levels: np.ndarray) -> np.ndarray:
    """The cepstrum, on a logarithmic axis: the spacing of harmonics, or a pulse rate."""
    return np.maximum(levels @ _combs(levels.shape[1]), 0)


@functools.lru_cache(maxsize=8)
def _combs(bins: int) -> np.ndarray:
    """A cosine for each lag, less what a Gaussian a fifteenth of the band wide would pass."""
    length = 8 * (bins - 1)
    lags = np.rint(np.geomspace(12, max(0.41 * length, 13), _PITCHES))
    cosines = 2 / length * np.cos(2 * np.pi / length * np.outer(lags, np.arange(bins)))
    cosines[:, 0] /= 2
    gains = np.exp(-0.5 * np.minimum(np.pi * np.arange(bins) / 15, 10) ** 2)
    return (cosines - scipy.fft.idct(scipy.fft.dct(cosines) * gains)).T.astype(np.float32)
