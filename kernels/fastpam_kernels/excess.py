"""Levels over the floor, on the scale that the networks take."""

import numpy as np

from fastpam_kernels.jit import kernel

LOWEST_DB, KNEE_DB, HIGHEST_DB = -8.0, 25.0, 100.0
SLOPE_OVER_KNEE = 0.3
DB_PER_UNIT = 10.0


@kernel
def scaled_excess(levels: np.ndarray, floor: np.ndarray, out: np.ndarray) -> np.ndarray:
    """``levels - floor``, compressed over the knee, into the corner of ``out``; the rest of ``out`` is zeroed."""
    lowest, knee, highest = np.float32(LOWEST_DB), np.float32(KNEE_DB), np.float32(HIGHEST_DB)
    for frame in range(len(out)):
        result, filled = out[frame], 0
        if frame < len(levels):
            row, filled = levels[frame], len(floor)
            for i in range(filled):
                excess = row[i] - floor[i]
                excess = excess if excess > lowest else lowest
                excess = excess if excess < highest else highest
                compressed = excess if excess < knee else knee + np.float32(SLOPE_OVER_KNEE) * (excess - knee)
                result[i] = compressed * np.float32(1 / DB_PER_UNIT)
        result[filled:] = 0
    return out
