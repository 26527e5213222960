"""Cuts a stream of levels into fixed tiles, each with the noise floor of its surroundings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam_kernels.floor import cell_levels, lower_quartile

CELL_S = 0.1707
STEP_CELLS = 2  # frames arrive in steps of this many cells
MOST_STEPS = 6  # at a time: fewer cost more in Python, and more leave the cache
TILE_CELLS = 6
AHEAD_CELLS = 4
CONTEXT_CELLS = 48  # about 8 s, of which the tile and what lies ahead of it are the end
HISTORY_S = (CONTEXT_CELLS + TILE_CELLS) * CELL_S * 1.1  # with room for cells that are rounded up


class Tile(NamedTuple):
    levels: np.ndarray  # the tile and as much of its margins as exists; valid until more frames arrive
    floor: np.ndarray
    first: int  # the frame of levels[0]
    start: int
    stop: int


def cell_frames(grid: FrameGrid) -> int:
    """A multiple of 8, so that tiles line up with the networks' strides."""
    return max(8, 8 * round(CELL_S / grid.step_s / 8))


def first_tile_frame(grid: FrameGrid, first_sample: int) -> int:
    """Where the first whole tile starts, for a stream that joins a recording part of the way through."""
    tile = TILE_CELLS * cell_frames(grid)
    return -(-first_sample // (tile * grid.hop)) * tile


def noise_bias_db(cell: int) -> float:
    """How far the lower quartile of the cells' mean levels lies under the mean power, in a bin of Gaussian noise."""
    return 2.51 + 0.674 * 5.85 / cell**0.5


class Tiler:
    def __init__(self, cell: int, columns: int, margin: int, first_frame: int, bias_db: float = 0.0) -> None:
        self._cell, self._margin, self._bias_db = cell, margin, np.float32(bias_db)
        self._tile = TILE_CELLS * cell
        self._span = margin + self._tile + AHEAD_CELLS * cell
        self._room = self._span + (MOST_STEPS - 1) * STEP_CELLS * cell
        # With more room to move along, what the next tile needs is seldom copied back.
        self._levels = self._whole = np.empty((self._room + 3 * self._tile, columns), np.float32)
        self._cells = np.full((CONTEXT_CELLS, columns), np.inf, np.float32)
        self._first_frame = self._start = first_frame
        self._filled = margin

    def space(self, frames: int) -> np.ndarray:
        """Where to write the levels of the next frames: whole steps, or less than one at the very end."""
        return self._levels[self._filled : self._filled + frames]

    def advance(self, frames: int, last: bool) -> Iterator[Tile]:
        """Take in what was written to ``space``, and give the tiles that are now ready."""
        written = self._filled + frames
        while True:
            slot = (self._start + self._filled - self._margin) // self._cell % CONTEXT_CELLS
            stop = min(written, self._span, self._filled + (CONTEXT_CELLS - slot) * self._cell)
            cells = max(STEP_CELLS, (stop - self._filled) // self._cell)
            cell_levels(self._levels[self._filled : stop], self._cell, self._cells[slot : slot + cells])
            self._filled = stop
            while self._filled == self._span or (last and self._filled > self._margin):
                yield self._next_tile()
                written = max(0, written - self._tile)
                self._move_on(written)
            if self._filled == written:
                return

    def _next_tile(self) -> Tile:
        behind = min(self._margin, self._start - self._first_frame)
        length = min(self._tile, self._filled - self._margin)
        levels = self._levels[self._margin - behind : min(self._filled, 2 * self._margin + self._tile)]
        floor = lower_quartile(self._cells) + self._bias_db
        return Tile(levels, floor, self._start - behind, self._start, self._start + length)

    def _move_on(self, kept: int) -> None:
        self._start += self._tile
        self._filled = max(0, self._filled - self._tile)
        self._levels = self._levels[self._tile :]
        if len(self._levels) < self._room:
            self._whole[:kept] = self._levels[:kept]
            self._levels = self._whole
