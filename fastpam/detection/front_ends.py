"""What the whistle and call networks see. Training and detection both come through here."""

from collections.abc import Iterator

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam.detection.tiles import (
    MOST_STEPS,
    STEP_CELLS,
    TILE_CELLS,
    Tile,
    Tiler,
    cell_frames,
    first_tile_frame,
    noise_bias_db,
)
from fastpam_kernels import bands
from fastpam_kernels.excess import scaled_excess
from fastpam_kernels.levels import SILENT_DB, decibels
from fastpam_kernels.ridges import BLOCK

STRIDE = BLOCK  # the step of both networks' outputs, in frames
LEVELLING = 0.85


def _excess(tile: Tile, margin: int, frames: int, width: int, levelling: float = 0.0) -> np.ndarray:
    """The tile between two full margins, with zeros where the recording has not begun or has ended."""
    image, missing = np.empty((frames, width), np.float32), margin - (tile.start - tile.first)
    image[:missing] = 0
    scaled_excess(tile.levels, tile.floor, levelling, image[missing:])
    return image


class BinLevels:
    """The level of each bin of a band, in dB."""

    def __init__(self, grid: FrameGrid, bins: range, margin: int, first_frame: int = 0) -> None:
        self.grid, self.bins, self.margin, self.cell = grid, bins, margin, cell_frames(grid)
        self.shape = (1, TILE_CELLS * self.cell + 2 * margin, -(-len(bins) // STRIDE) * STRIDE)  # of an image
        self.bias_db = noise_bias_db(self.cell)
        self._tiler = Tiler(self.cell, len(bins), margin, first_frame, self.bias_db)

    def push(self, power: np.ndarray, column: int, last: bool) -> Iterator[Tile]:
        """``column`` is where this band starts in ``power``."""
        decibels(power, column, SILENT_DB, self._tiler.space(len(power)))
        return self._tiler.advance(len(power), last)

    def image(self, tile: Tile) -> np.ndarray:
        """``(1, frames, bins)``."""
        return _excess(tile, self.margin, self.shape[1], self.shape[2], LEVELLING)[None]


class BandLevels:
    """Level and texture in a few bands, in dB. Bands that the recording lacks are left at zero."""

    def __init__(self, grid: FrameGrid, edges_hz: list[float], margin: int, first_frame: int = 0) -> None:
        self.grid, self.margin, self.cell, self.bias_db = grid, margin, cell_frames(grid), 0.0
        self.shape = (bands.MEASURES, TILE_CELLS * self.cell + 2 * margin, len(edges_hz) - 1)  # of an image
        edges = np.clip(np.round(np.array(edges_hz) / grid.bin_hz), 0, grid.n_fft // 2 - 2).astype(np.int64)
        present = np.flatnonzero(np.diff(edges) >= 4)
        self.present = slice(int(present[0]), int(present[-1]) + 1) if len(present) else slice(0, 0)
        edges = edges[self.present.start : self.present.stop + 1]
        self.edges_hz = edges * grid.bin_hz
        self.bins = range(edges[0], edges[-1] + 2)
        self.edges = edges - edges[0]
        self.scatter_db = (6.05 / np.sqrt(np.diff(edges))).astype(np.float32)  # of Gaussian noise under a Hann window
        self._earlier = np.zeros((bands.HISTORY, len(self.bins)), np.float32)
        columns = bands.MEASURES * len(present)
        self._ratios = np.empty((MOST_STEPS * STEP_CELLS * self.cell, columns), np.float32)
        self._tiler = Tiler(self.cell, columns, margin, first_frame)

    def push(self, power: np.ndarray, column: int, last: bool) -> Iterator[Tile]:
        bands.measure_bands(power, column, self._earlier, self.edges, self._ratios)
        decibels(self._ratios, 0, SILENT_DB, self._tiler.space(len(power)))
        return self._tiler.advance(len(power), last)

    def image(self, tile: Tile, out: np.ndarray | None = None) -> np.ndarray:
        """``(measures, frames, bands)``."""
        excess = _excess(tile, self.margin, self.shape[1], len(tile.floor))
        image = np.empty(self.shape, np.float32) if out is None else out
        image.fill(0)
        image[:, :, self.present] = excess.reshape(len(excess), bands.MEASURES, -1).swapaxes(0, 1)
        return image


def front_end_for(description: dict, sample_rate: float, first_sample: int = 0) -> BinLevels | BandLevels:
    """The front end that a model's metadata describes."""
    grid = FrameGrid.choose(sample_rate, description["frame_s"], description["step_s"])
    first_frame = first_tile_frame(grid, first_sample)
    if "edges_hz" in description:
        return BandLevels(grid, description["edges_hz"], description["margin"], first_frame)
    return BinLevels(grid, grid.bins(*description["band_hz"]), description["margin"], first_frame)
