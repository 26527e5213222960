"""Regions: what stands out of the spectrogram after a blur and a double threshold."""

import math
from collections.abc import Iterator

import numpy as np

from fastpam.detection import merging
from fastpam.detection.backlog import END, START, Backlog, Groups
from fastpam.detection.front_ends import BinLevels
from fastpam.detection.grid import LONG_EVENT_S, MARK_S, FrameGrid
from fastpam.detection.settings import RegionSettings
from fastpam.detection.tiled import TiledFinder
from fastpam.detection.tiles import Tile, first_tile_frame
from fastpam.detections import Detections
from fastpam_kernels import regions
from fastpam_kernels.blur import RADIUS, gaussian_taps

LABEL = "region"
_LOW, _HIGH, _SCORE, _SNR = range(2, 6)  # the columns of a box after its start and end
_TAPS = gaussian_taps()
_NO_RUNS = np.empty((0, regions.FIELDS))


class Boxes:
    """Turns regions into detections, merging the short ones by the beluga paper's first rule."""

    def __init__(self, grid: FrameGrid, bins: range, merge: bool) -> None:
        self._grid, self._bins, self._merge = grid, bins, merge
        self._single: list[np.ndarray] = []
        self._clicks = Backlog(merging.merge_clicks, merging.REACH_S)

    @property
    def pending_from_s(self) -> float:
        return self._clicks.pending_from_s

    def add(self, found: np.ndarray, scores: np.ndarray, snr_db: np.ndarray) -> None:
        boxes = np.empty((len(found), _SNR + 1))
        boxes[:, : END + 1] = self._grid.time_s(found[:, regions.FIRST_ROW : regions.STOP_ROW + 1])
        columns = found[:, regions.FIRST_COLUMN : regions.STOP_COLUMN + 1]
        boxes[:, _LOW : _HIGH + 1] = (
            np.clip(columns - 0.5, 0, len(self._bins) - 1) + self._bins.start
        ) * self._grid.bin_hz
        boxes[:, _SCORE], boxes[:, _SNR] = scores, snr_db
        short = merging.is_short(boxes) & self._merge
        self._clicks.add(boxes[short])
        self._single.append(boxes[~short])

    def finished(self, now_s: float) -> list[Detections]:
        """``now_s``: every short region that starts before it has been added."""
        parts, self._single = self._single, []
        if trains := self._clicks.finished(now_s):
            parts.append(_envelopes(trains))
        boxes = np.concatenate(parts) if parts else np.empty(0)
        if not len(boxes):
            return []
        found = Detections.build(
            boxes[:, START],
            end_s=boxes[:, END],
            low_hz=boxes[:, _LOW].round(1),
            high_hz=boxes[:, _HIGH].round(1),
            label=LABEL,
            score=boxes[:, _SCORE].round(3),
            snr_db=boxes[:, _SNR].round(1),
        )
        return [found]


def _envelopes(trains: Groups) -> np.ndarray:
    boxes = trains.reduce(np.maximum, slice(None))
    boxes[:, START], boxes[:, _LOW] = trains.rows[trains.offsets[:-1], START], trains.reduce(np.minimum, _LOW)
    return boxes


class RegionFinder(TiledFinder):
    """With thresholds in dB over the noise floor, so that an empty sea gives nothing."""

    def __init__(self, settings: RegionSettings, grid: FrameGrid, first_sample: int) -> None:
        bins = grid.bins(*settings.band_hz)
        self.front_end = BinLevels(grid, bins, RADIUS, first_tile_frame(grid, first_sample))
        super().__init__(self.front_end, first_sample)
        self.seed_db, self.grow_db, area_hz_s = settings.thresholds()
        self.min_area = area_hz_s / (grid.bin_hz * grid.step_s)
        self._grower = regions.RegionGrower(self.seed_db, self.min_area)
        self._boxes = Boxes(grid, bins, settings.merge)
        self._runs: list[np.ndarray] = []
        self._grown_to = self.first_frame

    @property
    def pending_from_s(self) -> float:
        return min(self._boxes.pending_from_s, float(self.grid.time_s(self._grower.oldest_row)))

    def _examine(self, tile: Tile) -> None:
        self._add(regions.blurred_runs(tile.levels, tile.floor, _TAPS, self.grow_db, tile.first, tile.start, tile.stop))

    def _add(self, runs: np.ndarray) -> None:
        self._runs.append(runs)

    def _grown(self) -> Iterator[np.ndarray]:
        """The regions that the runs so far have finished."""
        runs, self._runs = np.concatenate([_NO_RUNS, *self._runs]), []
        before, last = (self.grid.time_s(np.array([self._grown_to - 1, self._done - 1])) // MARK_S).tolist()
        for mark_s in range(MARK_S * (int(before) + 1), MARK_S * int(last) + 1, MARK_S):
            mark = math.ceil(self.grid.frames(mark_s - 5e-7))  # the first frame whose rounded time is not before it
            split = np.searchsorted(runs[:, regions.FIRST_ROW], mark)
            yield self._grower.push(runs[:split], mark)
            yield self._grower.close(float(self.grid.frames(mark_s - LONG_EVENT_S)))
            runs = runs[split:]
        self._grown_to = self._done
        yield self._grower.push(runs, self._done)

    def collect(self, last: bool) -> list[Detections]:
        parts = list(self._grown())
        found = np.concatenate([*parts, self._grower.close()] if last else parts)
        if len(found):
            peak_db = found[:, regions.PEAK]
            # No chance is known for a bare region: its score is 0.5 at the seed threshold, and rises towards 1.
            self._boxes.add(found, 1 - 0.5 * 10 ** ((self.seed_db - peak_db) / 20), peak_db)
        return self._boxes.finished(self._now_s(last) - merging.SHORT_S - self.grid.step_s)
