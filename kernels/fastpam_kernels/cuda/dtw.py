"""Dynamic time warping of all pairs, a thread to a pair. Series and ``window`` are as in the CPU's kernel."""

import math

import cupy
import numpy as np

from fastpam_kernels.cuda.launch import Array, Kernel

PAIRS_AT_ONCE = 1 << 20
WORK_CELLS = 1 << 27  # each pair needs a row of its table

_dtw_pairs = Kernel("dtw", "dtw_pairs")


def all_pairs(values: np.ndarray, offsets: np.ndarray, window: int, per_point: bool) -> Array:
    """The symmetric matrix, on the card. ``per_point`` divides each sum by the pair's mean length."""
    lengths = np.diff(offsets)
    by_length, count = np.argsort(lengths, kind="stable"), len(lengths)
    pairs, first = count * (count + 1) // 2, 0
    series = [cupy.asarray(array) for array in (values, offsets.astype(np.int64), by_length.astype(np.int64))]
    matrix = cupy.empty((count, count), values.dtype)
    work = cupy.empty(max(int(lengths.max()), min(WORK_CELLS, pairs * int(lengths.max()))), values.dtype)
    while first < pairs:
        threads = min(PAIRS_AT_ONCE, pairs - first)
        last_row = (math.isqrt(8 * (first + threads - 1) + 1) - 1) // 2
        threads = min(threads, work.size // int(lengths[by_length[last_row]]))
        _dtw_pairs(threads, matrix, count, first, *series, window, per_point, work, element=values.dtype)
        first += threads
    return matrix
