"""The noise floor: in each bin, the lower quartile of the mean levels of short cells of time.

A whistle or a chorus has to fill three quarters of the cells in a bin before it moves the floor. Digital silence is
left out, so a dropout does not drag the floor down either.
"""

import numpy as np

from fastpam_kernels.jit import filler, kernel, part
from fastpam_kernels.levels import SILENT_DB


@filler
def cell_levels(levels: np.ndarray, cell_frames: int, out: np.ndarray) -> None:
    """The mean of each run of ``cell_frames`` rows of dB; infinite where over half of the run is silent or missing."""
    for cell in range(len(out)):
        mean, heard = out[cell], 0
        mean[:] = 0
        for frame in range(cell * cell_frames, min((cell + 1) * cell_frames, len(levels))):
            row = levels[frame]
            if row[0] > SILENT_DB or row[len(row) // 2] > SILENT_DB:
                heard += 1
                for column in range(len(row)):
                    mean[column] += row[column]
        for column in range(len(mean)):
            mean[column] = mean[column] / np.float32(heard) if 2 * heard >= cell_frames else np.float32(np.inf)


@kernel
def lower_quartile(cells: np.ndarray) -> np.ndarray:
    """Of each column's finite cells. Infinite if there is none, so that nothing stands over such a floor."""
    heard = 0
    for cell in range(len(cells)):
        heard += cells[cell, 0] < np.inf
    # Insertion into a short sorted list, for all columns at once. On integers it vectorises without masked stores.
    words, carried = cells.view(np.int32), np.empty(cells.shape[1], np.int32)
    lowest = np.full((heard // 4 + 1, cells.shape[1]), 0x7F800000, np.int32)
    for cell in range(len(cells)):
        for column in range(len(carried)):
            carried[column] = _ordered(words[cell, column])
        for rank in range(len(lowest)):
            kept = lowest[rank]
            for column in range(len(carried)):
                kept[column], carried[column] = min(kept[column], carried[column]), max(kept[column], carried[column])
    for column in range(len(carried)):
        carried[column] = _ordered(lowest[-1, column])
    return carried.view(np.float32)


@part
def _ordered(word: int) -> int:
    """Between a float's bits and an integer that sorts as the float does, in either direction."""
    return word ^ (word >> 31 & 0x7FFFFFFF)
