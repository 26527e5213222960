"""Lays stretches of several recordings one under another in a single image, and says where their tiles are."""

from typing import NamedTuple

import numpy as np

from fastpam.detection.tiles import AHEAD_CELLS, CONTEXT_CELLS, STEP_CELLS, TILE_CELLS
from fastpam_kernels.bands import HISTORY
from fastpam_kernels.cuda.launch import Array
from fastpam_kernels.cuda.stft import Signals
from fastpam_kernels.cuda.tiles import TILE


class Pace(NamedTuple):
    """A finder's tiles, and what they need before and after them, in frames."""

    cell: int
    tile: int
    behind: int
    ahead: int

    @classmethod
    def of_tiles(cls, step: int) -> "Pace":
        cell = step // STEP_CELLS
        return cls(cell, TILE_CELLS * cell, CONTEXT_CELLS * cell, AHEAD_CELLS * cell)

    @classmethod
    def of_windows(cls, step: int) -> "Pace":
        """Windows overlap by half."""
        return cls(step, step, 0, step)


class Portion(NamedTuple):
    """The samples of frames ``first`` to ``end`` of one channel, whose tiles from ``start`` to ``stop`` are wanted."""

    samples: Array
    first: int
    start: int
    stop: int
    end: int


class Layout:
    def __init__(self, portions: list[Portion], pace: Pace) -> None:
        self._portions, self._pace = portions, pace
        first, start, stop, end = np.array([portion[1:] for portion in portions], np.int64).T
        self._frames = end - first
        # Silence follows each portion, because a frame is compared with those just before it.
        self._cells = -(-(self._frames + HISTORY) // pace.cell)
        self.rows = int(self._cells.sum()) * pace.cell
        counts = -(-(stop - start) // pace.tile)
        self.offsets = np.concatenate([[0], counts.cumsum()])  # of each portion's tiles
        self._owners, numbers = _numbered(counts)
        self._tile_frames = start[self._owners] + numbers * pace.tile
        self._before = self._tile_frames - first[self._owners]
        self._after = end[self._owners] - self._tile_frames
        self._first_cells = (self._cells.cumsum() - self._cells)[self._owners]

    def signals(self, hop: int) -> Signals:
        dtype, cell = self._portions[0].samples.dtype, self._pace.cell
        addresses = np.array([portion.samples.data.ptr for portion in self._portions], np.int64)
        owners, numbers = _numbered(self._cells)
        runs = [addresses[owners] + numbers * (cell * hop * dtype.itemsize), self._frames[owners] - numbers * cell]
        return Signals(np.stack(runs, 1), cell, dtype)

    def tiles(self, margin: int) -> np.ndarray:
        """As a ``Tiler`` cuts them."""
        pace = self._pace
        table = self._table(np.minimum(margin, self._before), pace.tile, min(margin, pace.ahead))
        # At the end of a recording a Tiler's cells stop with the step that was left incomplete.
        ready = ((self._before + self._after) // (STEP_CELLS * pace.cell) + 1) * STEP_CELLS
        stop = np.minimum((self._before + pace.tile + pace.ahead) // pace.cell, ready)
        table["first_cell"] = self._first_cells + np.maximum(stop - CONTEXT_CELLS, 0)
        table["stop_cell"] = self._first_cells + np.minimum(stop, self._cells[self._owners])
        return table

    def windows(self) -> np.ndarray:
        return self._table(0, self._pace.tile + self._pace.ahead, 0)

    def _table(self, behind: np.ndarray | int, length: int, ahead: int) -> np.ndarray:
        table = np.zeros(len(self._owners), TILE)
        table["row"] = self._first_cells * self._pace.cell + self._before - behind
        table["rows"], table["behind"] = behind + np.minimum(length + ahead, self._after), behind
        table["length"], table["frame"] = np.minimum(length, self._after), self._tile_frames
        table["floor"] = np.arange(len(table))
        return table


def _numbered(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For so many things of each owner: whose each is, and its number among that owner's."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
