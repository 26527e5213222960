"""Levels over the floor, as the networks take them."""

import cupy
import numpy as np

from fastpam_kernels.cuda.launch import Array, Kernel
from fastpam_kernels.cuda.tiles import Tiles, on_card
from fastpam_kernels.excess import BLOCK

_block_lifts, _scaled_excess = Kernel("excess", "block_lifts"), Kernel("excess", "scaled_excess")


def scaled_excess(
    tiles: Tiles, shape: tuple[int, int, int], margin: int, levelling: float = 0.0, offset: int = 0
) -> Array:
    """``(tiles, planes, frames, columns)``, each tile's own first frame at ``margin``, and zeros where it has none.

    The columns of the levels are dealt among the planes, and start at ``offset`` in each.
    """
    count, width, frames = len(tiles.table), tiles.levels.shape[1], shape[1]
    source, blocks, lifts = (tiles.levels, tiles.floors, width, on_card(tiles.table)), -(-width // BLOCK), None
    if levelling and blocks > 1:
        lifts = cupy.empty((count, frames, blocks), np.float32)
        _block_lifts(lifts.size, lifts, *source, frames, blocks)
    out = cupy.empty((count, *shape), np.float32)
    _scaled_excess(out.size, out, *source, *shape, offset, margin, lifts, blocks, levelling)
    return out
