"""Regions as the beluga paper finds them: in overlapping windows, each scaled to 0..1."""

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam.detection.regions import Boxes
from fastpam.detection.settings import PaperRegionSettings
from fastpam.detections import Detections
from fastpam_kernels import regions
from fastpam_kernels.blur import gaussian_taps
from fastpam_kernels.levels import peak_scaled


class PaperRegionFinder:
    def __init__(self, settings: PaperRegionSettings, grid: FrameGrid, first_sample: int) -> None:
        self.grid, self.bins, self.settings = grid, grid.bins(*settings.band_hz), settings
        self.step = max(1, round(settings.window_s / 2 / grid.step_s))
        self.first_frame = self._start = -(-first_sample // (self.step * grid.hop)) * self.step
        self._half: np.ndarray | None = None
        self._boxes = Boxes(grid, self.bins, settings.merge)

    @property
    def pending_from_s(self) -> float:
        return self._boxes.pending_from_s

    def push(self, power: np.ndarray, column: int, last: bool) -> bool:
        half = power[:, column : column + len(self.bins)].copy()
        if self._half is not None:
            self._examine(np.concatenate([self._half, half]))
        if last and len(half):
            self._examine(half)
        self._half = half
        return True

    def take(self, evidence: list[np.ndarray], stop: int) -> None:
        for runs in evidence:
            self._add_window(runs)

    def _examine(self, window: np.ndarray) -> None:
        settings, start, no_floor = self.settings, self._start, np.zeros(len(self.bins), np.float32)
        image, grow = peak_scaled(window, settings.range_db, settings.amplification), settings.thresholds()[1]
        self._add_window(regions.blurred_runs(image, no_floor, gaussian_taps(), grow, start, start, start + len(image)))

    def _add_window(self, runs: np.ndarray) -> None:
        """Keep what starts in the first half; the next window sees the rest whole."""
        (seed, _, area_hz_s), beyond = self.settings.thresholds(), self._start + 2 * self.step + 1
        found = regions.RegionGrower(seed, area_hz_s / (self.grid.bin_hz * self.grid.step_s)).push(runs, beyond)
        # What is under way at the window's first frame started in the window before, which reported it.
        starts = found[:, regions.FIRST_ROW]
        found = found[((starts > self._start) | (starts == 0)) & (starts <= self._start + self.step)]
        self._boxes.add(found, found[:, regions.PEAK], np.full(len(found), np.nan))
        self._start += self.step

    def collect(self, last: bool) -> list[Detections]:
        return self._boxes.finished(np.inf if last else float(self.grid.time_s(self._start)))
