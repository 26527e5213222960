"""What the call network sees, and the moments in which it hears a call."""

import cupy
import numpy as np

from fastpam_kernels import moments
from fastpam_kernels.bands import MEASURES
from fastpam_kernels.cuda.launch import Array, Kernel
from fastpam_kernels.cuda.tiles import Tiles, on_card

_band_levels, _find_moments = Kernel("moments", "band_levels"), Kernel("moments", "find_moments")


def band_levels(power: Array, edges: np.ndarray) -> Array:
    """``bands.measure_bands``, in dB. Silence is taken to come before the first row."""
    (rows, width), bands = power.shape, len(edges) - 1
    out = cupy.empty((rows, MEASURES * bands), np.float32)
    _band_levels(rows * bands, out, power, width, cupy.asarray(edges), bands)
    return out


def find_moments(
    output: Array, threshold: float, tiles: Tiles, margin: int, stride: int, present: slice
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each label, its moments on the host and the offsets of each tile's. Starts and ends are in frames."""
    count, labels, bands = len(tiles.table), output.shape[2], present.stop - present.start
    steps = -(-int(tiles.table["length"].max()) // stride)
    heard = (tiles.levels, tiles.floors, tiles.levels.shape[1], on_card(tiles.table))
    arguments = (output, *output.shape[1:], threshold, *heard, steps, margin, stride, present.start, bands)
    rows, offsets = _find_moments.rows(labels * count, steps, moments.BANDS + 2 * bands, *arguments)
    each = [offsets[label * count : (label + 1) * count + 1] for label in range(labels)]
    return [(rows[own[0] : own[-1]], own - own[0]) for own in each]
