"""Where a whistle may be, and the points of the ridges that the whistle network draws."""

import cupy
import numpy as np

from fastpam_kernels import ridges
from fastpam_kernels.cuda.launch import Array, Kernel
from fastpam_kernels.cuda.sources import BLOCK_THREADS
from fastpam_kernels.cuda.tiles import Tiles, on_card

_tonal_bins, _reached_range = Kernel("ridges", "tonal_bins"), Kernel("ridges", "reached_range")
_find_points = Kernel("ridges", "find_points")


def tonal_bins(images: Array, toll: float, enough: float) -> np.ndarray:
    """``gate.tonal_bins`` of each of ``(images, frames, bins)``, on the host."""
    count, frames, width = images.shape
    reached, work = cupy.zeros((count, width), np.int32), cupy.zeros((count, 2, width + 4), np.float32)
    _tonal_bins(count * BLOCK_THREADS, reached, work, images, frames, width, toll, enough)
    ranges = cupy.empty((count, 2), np.int64)
    _reached_range(count, ranges, reached, width)
    return ranges.get()


def find_points(
    output: Array, ranges: np.ndarray, threshold: float, tiles: Tiles, margin: int, first_bin: int, n_fft: int
) -> tuple[np.ndarray, np.ndarray]:
    """The measured peaks within each tile's range of columns, on the host, and the offsets of each tile's."""
    height, level = int(tiles.table["length"].max()), np.log(threshold / (1 - threshold))
    drawn = (output, *output.shape[1:], cupy.asarray(np.ascontiguousarray(ranges)), level)
    heard = (tiles.levels, tiles.floors, tiles.levels.shape[1], on_card(tiles.table))
    return _find_points.rows(len(tiles.table), height, ridges.FIELDS, *drawn, *heard, height, margin, first_bin, n_fft)
