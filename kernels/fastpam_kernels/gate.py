"""A cheap, generous search for anything like a whistle, which keeps the network off empty parts of a tile."""

import numpy as np

from fastpam_kernels.jit import kernel, part


@kernel
def tonal_bins(image: np.ndarray, toll: float, enough: float) -> tuple[int, int]:
    """The first bin, and the one after the last, in which some path gathers ``enough`` over a ``toll`` a frame.

    A path moves up to a bin a frame for nothing, and two at half a toll more. Paths through noise lose on average.
    """
    width, charge, swerve, zero = image.shape[1], np.float32(toll), np.float32(toll / 2), np.float32(0)
    gathered, best = np.zeros((2, width + 4), np.float32), np.zeros(width, np.float32)
    cap = np.float32(2 * enough)  # so that a path which has left its whistle soon runs out
    for frame in range(len(image)):
        row, before, now = image[frame], gathered[frame % 2], gathered[1 - frame % 2, 2:]
        for i in range(width):
            near = _larger(_larger(before[i + 1], before[i + 3]), before[i + 2])
            total = _larger(_larger(near, _larger(before[i], before[i + 4]) - swerve) + row[i] - charge, zero)
            now[i] = total if total < cap else cap
        for i in range(width):
            best[i] = _larger(best[i], now[i] if row[i] > charge else zero)
    first = stop = 0
    for i in range(width):
        if best[i] >= enough:
            first, stop = first if stop else i, i + 1
    return first, stop


@part
def _larger(a: float, b: float) -> float:
    """Unlike ``max``, this vectorises: it promises nothing about NaN."""
    return a if a > b else b
