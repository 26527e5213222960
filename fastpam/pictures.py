"""Spectrograms for people to look at: any part of a recording, at the size at which it is shown."""

import math
from typing import NamedTuple

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam.images import decibels, noise_floor, spectrogram
from fastpam.source import Source

FRAME_S = 0.0102  # the whistle network's
_FLOOR_CONTEXT_S, _FLOOR_MOST_S = 3, 20
_BLOCK_SAMPLES, _BLOCK_FRAMES = 1 << 21, 512
_DEEPEST_DB = -15


class Picture(NamedTuple):
    """``levels_db`` is ``(columns, rows)``, and the other fields are its outer edges."""

    levels_db: np.ndarray
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float

    def shades_db(self) -> tuple[float, float]:
        """The levels to draw as white and as black, so that faint calls show and loud ones keep their detail."""
        peak_db = float(np.quantile(self.levels_db[::3, ::2], 0.998)) if self.levels_db.size else 0
        return max(3, peak_db - 48), max(27, peak_db)

    def times_s(self) -> np.ndarray:
        return _centres(self.start_s, self.end_s, self.levels_db.shape[0])

    def freqs_hz(self) -> np.ndarray:
        return _centres(self.low_hz, self.high_hz, self.levels_db.shape[1])


def picture(
    source: Source,
    channel: int,
    span_s: tuple[float, float],
    band_hz: tuple[float, float],
    *,
    columns: int,
    rows: int | None = None,
    frame_s: float = FRAME_S,
    flatten: bool = True,
) -> Picture:
    """In dB over the noise floor of each bin or, without ``flatten``, over one level for all. Empty if no frame fits.

    It has about ``columns`` columns and at most twice ``rows`` rows: a pixel is the mean of all that it covers.
    """
    rate, column_s = source.sample_rate, (span_s[1] - span_s[0]) / columns
    pooled = max(math.ceil(2 * column_s / frame_s), 1)
    grid = FrameGrid.choose(rate, frame_s, column_s / pooled)
    bins = grid.bins(max(band_hz[0] - grid.bin_hz, 0), band_hz[1] + grid.bin_hz)
    start = max(round(span_s[0] * rate) - grid.n_fft // 2, 0)
    stop = min(round(span_s[1] * rate) + grid.n_fft // 2 + pooled * grid.hop, source.frames)
    frames = ((stop - start - grid.n_fft) // grid.hop + 1) // pooled * pooled
    if frames < 1 or not bins:
        return Picture(np.empty((0, 0), np.float32), *span_s, *band_hz)

    def power(first: int, stop: int, hop: int) -> np.ndarray:
        return spectrogram(source.read(first, stop)[:, channel - 1], n_fft=grid.n_fft, hop=hop, bins=bins)

    middle, reach = (
        (start + stop) // 2,
        round(min((stop - start) / 2 + _FLOOR_CONTEXT_S * rate, _FLOOR_MOST_S / 2 * rate)),
    )
    around = power(max(middle - reach, 0), min(middle + reach, source.frames), grid.n_fft)
    floor_db = _floor_db(decibels(around), flatten)
    block, parts = pooled * max(min(_BLOCK_SAMPLES // grid.hop, _BLOCK_FRAMES) // pooled, 1), []
    for first in range(0, frames, block):
        last = min(first + block, frames) - 1
        part = power(start + first * grid.hop, start + last * grid.hop + grid.n_fft, grid.hop)
        parts.append(part.reshape(-1, pooled, len(bins)).mean(axis=1) if pooled > 1 else part)
    image = np.concatenate(parts)
    if floor_db is None:  # the middle is digital silence
        floor_db = _floor_db(decibels(image), flatten)
    image *= 0 if floor_db is None else 10 ** (-floor_db / 10)
    stacked = max(len(bins) // rows, 1) if rows else 1
    kept = len(bins) // stacked * stacked
    if stacked > 1:
        image = np.asarray(sum(image[:, offset:kept:stacked] for offset in range(stacked))) / np.float32(stacked)
    edges_s = start / rate + grid.time_s(np.array([-0.5, frames - 0.5]))
    edges_hz = (bins.start + np.array([-0.5, kept - 0.5])) * grid.bin_hz
    return Picture(decibels(image, floor_db=_DEEPEST_DB), *edges_s.tolist(), *edges_hz.tolist())


def _floor_db(levels_db: np.ndarray, flatten: bool) -> np.ndarray | None:
    floor_db = noise_floor(levels_db, cell_frames=12)
    if not np.isfinite(floor_db).any():
        return None
    return floor_db if flatten else np.median(floor_db[np.isfinite(floor_db)])


def _centres(first: float, last: float, count: int) -> np.ndarray:
    return first + (np.arange(count) + 0.5) * (last - first) / max(count, 1)
