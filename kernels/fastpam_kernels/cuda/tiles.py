"""Many tiles of one image at once: their noise floors, their blur and their runs of pixels."""

from typing import NamedTuple

import cupy
import numpy as np

from fastpam_kernels import regions
from fastpam_kernels.cuda.launch import Array, Kernel
from fastpam_kernels.cuda.sources import BLUR_ROWS

# The struct Tile of common.cuh.
TILE = np.dtype(
    [(name, np.int64) for name in ("row", "rows", "behind", "length", "frame", "floor", "first_cell", "stop_cell")]
)

_cell_levels, _lower_quartile = Kernel("tiles", "cell_levels"), Kernel("tiles", "lower_quartile")
_blur_tiles, _find_runs = Kernel("tiles", "blur_tiles"), Kernel("tiles", "find_runs")


class Tiles(NamedTuple):
    levels: Array  # (rows, columns)
    floors: Array | None
    table: np.ndarray  # of TILE, on the host

    def chosen(self, which: np.ndarray | slice) -> "Tiles":
        return self._replace(table=self.table[which])


def on_card(table: np.ndarray) -> Array:
    return cupy.asarray(np.ascontiguousarray(table).view(np.int64))


def whole(rows: int, cells: int = 0) -> np.ndarray:
    """The table of one tile that is all of an image."""
    return np.array([(0, rows, 0, rows, 0, 0, 0, cells)], TILE)


def noise_floors(levels: Array, table: np.ndarray, cell_frames: int, bias_db: float = 0.0) -> Array:
    """A row for each tile."""
    rows, width = levels.shape
    cells = cupy.empty((-(-rows // cell_frames), width), np.float32)
    floors = cupy.empty((len(table), width), np.float32)
    _cell_levels(cells.size, cells, levels, rows, width, cell_frames)
    _lower_quartile(floors.size, floors, cells, on_card(table), width, bias_db)
    return floors


def blurred(tiles: Tiles, taps: np.ndarray, columns: int | None = None) -> Array:
    """``(tiles, rows, columns)`` of levels over the floor. The rows that a short tile lacks are minus infinity."""
    pitch, count, height = tiles.levels.shape[1], len(tiles.table), int(tiles.table["length"].max())
    width = columns or pitch
    out, threads = cupy.empty((count, height, width), np.float32), count * -(-height // BLUR_ROWS) * width
    table = on_card(tiles.table)
    _blur_tiles(threads, out, tiles.levels, tiles.floors, pitch, table, height, width, cupy.asarray(taps))
    return out


def find_runs(images: Array, table: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The runs of ``(tiles, rows, columns)`` on the host, and the offsets of each tile's."""
    count, height, width = images.shape
    return _find_runs.rows(count, height, regions.FIELDS, images, on_card(table), height, width, threshold)
