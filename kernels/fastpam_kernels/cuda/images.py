"""Changes of scale and size, for C-ordered float32 images."""

import cupy
import numpy as np

from fastpam_kernels.cuda.launch import Array, Kernel
from fastpam_kernels.cuda.tiles import Tiles, on_card, whole

_decibels, _amplify, _raise_to = (Kernel("images", name) for name in ("decibels", "amplify", "raise_to"))
_column_extremes, _tile_extremes = Kernel("images", "column_extremes"), Kernel("images", "tile_extremes")
_min_max, _peak_scaled, _crop_resize = (Kernel("images", name) for name in ("min_max", "peak_scaled", "crop_resize"))


def decibels(power: Array, floor_db: float) -> Array:
    return _each_pixel(_decibels, power, floor_db)


def amplify(image: Array, gain: float) -> Array:
    return _each_pixel(_amplify, image, gain)


def gamma(image: Array, exponent: float) -> Array:
    return _each_pixel(_raise_to, image, exponent)


def min_max(image: Array) -> Array:
    return _each_pixel(_min_max, image, _extremes(image, on_card(whole(len(image))), 1, silence=False))


def peak_scaled(tiles: Tiles, range_db: float, gain: float) -> Tiles:
    """The beluga paper's image of each tile of dB. The tiles have no margins, and may overlap."""
    table, width, height = tiles.table.copy(), tiles.levels.shape[1], int(tiles.table["rows"].max())
    places, out = on_card(tiles.table), cupy.empty((len(table) * height, width), np.float32)
    extremes = _extremes(tiles.levels, places, len(table), silence=True)
    _peak_scaled(out.size, out, tiles.levels, width, places, height, extremes, range_db, gain)
    table["row"] = np.arange(len(table)) * height
    return Tiles(out, None, table)


def crop_resize(image: Array, boxes: np.ndarray, shape: tuple[int, int]) -> Array:
    """``resize.resize`` of each box: its first row, the row after its last, and the same two for columns."""
    out = cupy.empty((len(boxes), *shape), np.float32)
    _crop_resize(out.size, out, image, image.shape[1], cupy.asarray(np.ascontiguousarray(boxes, np.int64)), *shape)
    return out


def _each_pixel(kernel: Kernel, image: Array, argument: Array | float) -> Array:
    out = cupy.empty(image.shape, np.float32)
    kernel(out.size, out, image, argument)
    return out


def _extremes(image: Array, table: Array, count: int, silence: bool) -> Array:
    width = image.shape[1]
    columns, extremes = cupy.empty((count, width, 2), np.float32), cupy.empty((count, 2), np.float32)
    _column_extremes(count * width, columns, image, width, table, silence)
    _tile_extremes(count, extremes, columns, width)
    return extremes
