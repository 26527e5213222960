"""Resizing of float32 images."""

import numpy as np

from fastpam_kernels.jit import kernel


@kernel
def resize(image: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Bilinear, to the shape of ``out``. Shrinking averages over the source, so no click or thin line is skipped."""
    row_starts, row_counts, row_weights = triangle_weights(image.shape[0], out.shape[0])
    starts, counts, weights = triangle_weights(image.shape[1], out.shape[1])
    blend = np.empty(image.shape[1], np.float32)
    for row in range(out.shape[0]):
        blend[:] = 0
        for tap in range(row_counts[row]):
            source, weight = image[row_starts[row] + tap], row_weights[row, tap]
            for column in range(len(blend)):
                blend[column] += weight * source[column]
        for column in range(out.shape[1]):
            total = np.float32(0)
            for tap in range(counts[column]):
                total += weights[column, tap] * blend[starts[column] + tap]
            out[row, column] = total
    return out


@kernel
def triangle_weights(size: int, new_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new pixel: its first source pixel, how many it blends, and their weights."""
    step = size / new_size
    reach = max(step, 1.0)
    starts, counts = np.empty(new_size, np.int64), np.empty(new_size, np.int64)
    weights = np.zeros((new_size, int(2 * reach) + 2), np.float32)
    for i in range(new_size):
        centre = (i + 0.5) * step
        starts[i] = max(0, int(centre - reach + 0.5))
        counts[i] = min(size, int(centre + reach + 0.5)) - starts[i]
        total = 0.0
        for tap in range(counts[i]):
            weights[i, tap] = max(0.0, 1 - abs(starts[i] + tap + 0.5 - centre) / reach)
            total += weights[i, tap]
        for tap in range(counts[i]):
            weights[i, tap] /= total
    return starts, counts, weights
