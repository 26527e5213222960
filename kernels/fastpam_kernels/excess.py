"""Levels over the floor, on the scale that the networks take."""

import numpy as np

from fastpam_kernels.jit import kernel, part

LOWEST_DB, KNEE_DB, HIGHEST_DB = -8.0, 25.0, 100.0
SLOPE_OVER_KNEE = 0.3
DB_PER_UNIT = 10.0
NOISE_DB = -1.5  # the mean of noise once it is held to LOWEST_DB
BLOCK = 16  # bins


@kernel
def scaled_excess(levels: np.ndarray, floor: np.ndarray, levelling: float, out: np.ndarray) -> np.ndarray:
    """``levels - floor``, compressed over the knee, into the corner of ``out``; the rest of ``out`` is zeroed.

    The share ``levelling`` of what lifts a wide band is taken off first, so a whistle looks the same through a buzz.
    """
    lowest, knee, highest = np.float32(LOWEST_DB), np.float32(KNEE_DB), np.float32(HIGHEST_DB)
    width, blocks = len(floor), -(-len(floor) // BLOCK)
    line, lifts = np.empty(blocks * BLOCK, np.float32), np.empty(blocks + 3, np.float32)
    for frame in range(len(out)):
        result = out[frame]
        if frame >= len(levels):
            result[:] = 0
            continue
        row = levels[frame]
        for i in range(width):
            excess = row[i] - floor[i]
            excess = excess if excess > lowest else lowest
            line[i] = excess if excess < highest else highest
        if levelling and blocks > 1:
            _level(line, width, np.float32(levelling), lifts)
        for i in range(width):
            excess = line[i] if line[i] > lowest else lowest
            compressed = excess if excess < knee else knee + np.float32(SLOPE_OVER_KNEE) * (excess - knee)
            result[i] = compressed * np.float32(1 / DB_PER_UNIT)
        result[width:] = 0
    return out


@part
def _level(line: np.ndarray, width: int, share: float, lifts: np.ndarray) -> None:
    """The lift at each edge between blocks is the mean of the four blocks round it, without the highest."""
    blocks = len(line) // BLOCK
    for i in range(width, len(line)):
        line[i] = line[2 * width - 1 - i]
    for block in range(blocks):
        own, total = line[block * BLOCK :], np.float32(0)
        for i in range(BLOCK):
            total += own[i]
        lifts[block] = total * np.float32(1 / BLOCK) - np.float32(NOISE_DB)
    a = b = c = lifts[0]
    left = np.float32(0)
    for edge in range(blocks + 1):
        d = lifts[min(edge + 1, blocks - 1)]
        right = share * max((a + b + c + d - max(a, b, c, d)) * np.float32(1 / 3), np.float32(0))
        if edge:
            own, step = line[(edge - 1) * BLOCK :], (right - left) * np.float32(1 / BLOCK)
            for i in range(BLOCK):
                own[i] -= left + step * np.float32(i)
        a, b, c, left = b, c, d, right
