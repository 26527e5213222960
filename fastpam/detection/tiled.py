"""What the finders that work tile by tile have in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fastpam.detection.front_ends import BandLevels, BinLevels
from fastpam.detection.tiles import STEP_CELLS, Tile, cell_frames, first_tile_frame


class TiledFinder(ABC):
    def __init__(self, front_end: BinLevels | BandLevels, first_sample: int) -> None:
        self._push = front_end.push
        self.grid, self.bins = front_end.grid, front_end.bins
        self.step = STEP_CELLS * cell_frames(self.grid)
        self.first_frame = self._done = first_tile_frame(self.grid, first_sample)

    def push(self, power: np.ndarray, column: int, last: bool) -> bool:
        before = self._done
        for tile in self._push(power, column, last):
            self._examine(tile)
            self._done = tile.stop
        return self._done > before

    def take(self, evidence: Any, stop: int) -> None:
        self._add(evidence)
        self._done = stop

    def _now_s(self, last: bool) -> float:
        return np.inf if last else float(self.grid.time_s(self._done))

    @abstractmethod
    def _examine(self, tile: Tile) -> None:
        """Its evidence must have been added by the time that events are collected."""

    @abstractmethod
    def _add(self, evidence: Any) -> None: ...
