"""A network of one hidden layer. Unlike BLAS, it gives a row the same last bits however many rows come with it."""

import numpy as np

from fastpam_kernels.jit import kernel


@kernel
def chances(features: np.ndarray, hidden: np.ndarray, output: np.ndarray) -> np.ndarray:
    """``hidden`` is ``(features + 1, units)`` and ``output`` is ``(units + 1,)``; the last of each is the bias.

    Any further columns of ``features`` are not used.
    """
    result, totals = np.empty(len(features)), np.empty(hidden.shape[1])
    for row in range(len(features)):
        for unit in range(len(totals)):
            totals[unit] = hidden[-1, unit]
        for column in range(len(hidden) - 1):
            feature = features[row, column]
            for unit in range(len(totals)):
                totals[unit] += hidden[column, unit] * feature
        logit = output[-1]
        for unit in range(len(totals)):
            logit += output[unit] * max(totals[unit], 0.0)
        result[row] = 1 / (1 + np.exp(-logit))
    return result
