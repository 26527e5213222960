"""Numba's own ``sum(axis=0)`` takes over a second to compile."""

import numpy as np

from fastpam_kernels.jit import kernel


@kernel
def column_means(rows: np.ndarray) -> np.ndarray:
    means = np.zeros(rows.shape[1])
    for row in range(len(rows)):
        for column in range(len(means)):
            means[column] += rows[row, column]
    for column in range(len(means)):
        means[column] /= len(rows)
    return means
