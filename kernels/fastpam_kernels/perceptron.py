"""A network of one hidden layer. Unlike BLAS, it gives a row the same last bits however many rows come with it."""

import numpy as np

from fastpam_kernels.jit import kernel


@kernel
def chances(features: np.ndarray, hidden: np.ndarray, output: np.ndarray) -> np.ndarray:
    """``hidden`` is ``(units, features + 1)`` and ``output`` is ``(units + 1,)``; the last of each is the bias.

    Any further columns of ``features`` are not used.
    """
    result = np.empty(len(features))
    for row in range(len(features)):
        logit = output[-1]
        for unit in range(len(hidden)):
            total = hidden[unit, -1]
            for column in range(hidden.shape[1] - 1):
                total += hidden[unit, column] * features[row, column]
            logit += output[unit] * max(total, 0.0)
        result[row] = 1 / (1 + np.exp(-logit))
    return result
