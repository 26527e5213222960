"""The whistle tracer: a network marks ridges, and a tracker links them into contours."""

from typing import Any

import numpy as np

from fastpam.detection import tracking
from fastpam.detection.backlog import END, START, Backlog, Groups
from fastpam.detection.front_ends import STRIDE, BinLevels, front_end_for
from fastpam.detection.grid import FrameGrid
from fastpam.detection.model import Model
from fastpam.detection.scorer import Scorer
from fastpam.detection.settings import WhistleSettings
from fastpam.detection.tiled import TiledFinder
from fastpam.detection.tiles import Tile
from fastpam.detections import Detections
from fastpam_kernels import joins, ridges, tracks
from fastpam_kernels.excess import DB_PER_UNIT
from fastpam_kernels.gate import tonal_bins

_SURROUND_BINS = 24
_NO_POINTS = np.empty((0, ridges.FIELDS))


def gate_levels(model: Model) -> tuple[float, float]:
    thresholds = model.metadata["thresholds"]
    return thresholds["toll_db"] / DB_PER_UNIT, thresholds["gathered_db"] / DB_PER_UNIT


def surroundings(low: Any, high: Any) -> tuple[Any, Any]:
    """The bins that the network is asked about, given those that hold something tonal. Numbers or arrays."""
    low = (low - _SURROUND_BINS) * (low > _SURROUND_BINS)
    return low // STRIDE * STRIDE, -(-(high + _SURROUND_BINS) // STRIDE) * STRIDE


def ridge_points(model: Model, front_end: BinLevels, tile: Tile) -> np.ndarray:
    """The points that the network marks on a tile, as rows of ``fastpam_kernels.ridges``."""
    image, thresholds = front_end.image(tile), model.metadata["thresholds"]
    low, high = tonal_bins(image[0], *gate_levels(model))
    if not high:
        return _NO_POINTS
    low, high = surroundings(low, high)
    output = model.run(np.ascontiguousarray(image[None, :, :, low:high]))[0]
    margin, bins = front_end.margin, front_end.bins
    points = ridges.find_peaks(output, thresholds["ridge"], margin, margin + tile.stop - tile.start)
    if len(points):
        points[:, ridges.FRAME] += tile.start - margin
        points[:, ridges.BIN] += bins.start + low
        ridges.measure_points(points, tile.levels, tile.floor, tile.first, bins.start, front_end.grid.n_fft)
        points[:, START] = points[:, END] = front_end.grid.time_s(points[:, ridges.FRAME])
    return points


class Tracer:
    """A model with its settings, shared by all streams."""

    def __init__(self, model: Model, settings: WhistleSettings, min_score: float) -> None:
        self.model, self.settings, self.labels, self._min_score = model, settings, model.labels, min_score
        self._joins = {name: Scorer.of(model, name, joins.JOIN_FEATURES) for name in tracking.PASSES}
        self._tracks = Scorer.of(model, "track", tracks.TRACK_FEATURES)

    def finder(self, sample_rate: float, first_sample: int) -> "WhistleFinder":
        front_end = front_end_for(self.model.metadata["front_end"], sample_rate, first_sample)
        assert isinstance(front_end, BinLevels)
        return WhistleFinder(self, front_end, first_sample)

    def link(self, points: np.ndarray) -> Groups:
        return tracking.link_points(points, self._joins, self.model.metadata["thresholds"])

    def whistles(self, found: Groups, grid: FrameGrid) -> list[Detections]:
        scores = self._tracks(tracks.describe_tracks(*found, grid.bin_hz)).round(3)
        lengths_s = found.rows[found.offsets[1:] - 1, END] - found.rows[found.offsets[:-1], START]
        wanted = (scores >= self._min_score) & (lengths_s >= self.settings.min_duration_s)
        wanted &= ~tracks.staircases(*found)
        if not wanted.any():
            return []
        found = found.chosen(wanted)
        frames, bins, offsets = tracks.draw_contours(*found)
        time_s, freq_hz = grid.time_s(frames), np.clip(bins * grid.bin_hz, *self.settings.band_hz).round(1)
        whistles = Detections.build(
            time_s[offsets[:-1]],
            end_s=time_s[offsets[1:] - 1],
            low_hz=np.minimum.reduceat(freq_hz, offsets[:-1]),
            high_hz=np.maximum.reduceat(freq_hz, offsets[:-1]),
            label=self.labels[0],
            score=scores[wanted],
            snr_db=(found.reduce(np.add, ridges.SNR) / found.sizes).round(1),
            contour_offsets=offsets,
            contour_time_s=time_s,
            contour_freq_hz=freq_hz,
        )
        return [whistles]


class WhistleFinder(TiledFinder):
    def __init__(self, tracer: Tracer, front_end: BinLevels, first_sample: int) -> None:
        super().__init__(front_end, first_sample)
        self._tracer, self.model, self.front_end = tracer, tracer.model, front_end
        self._backlog = Backlog(tracer.link, tracking.REACH_FRAMES * self.grid.step_s)

    @property
    def pending_from_s(self) -> float:
        return self._backlog.pending_from_s

    def _examine(self, tile: Tile) -> None:
        self._add(ridge_points(self.model, self.front_end, tile))

    def _add(self, points: np.ndarray) -> None:
        low_hz, high_hz = self._tracer.settings.band_hz
        freq_hz = points[:, ridges.BIN] * self.grid.bin_hz
        inside = (freq_hz >= low_hz) & (freq_hz <= min(high_hz, self.grid.sample_rate / 2))
        self._backlog.add(points.compress(inside, 0))

    def collect(self, last: bool) -> list[Detections]:
        found = self._backlog.finished(self._now_s(last))
        return self._tracer.whistles(found, self.grid) if found else []
