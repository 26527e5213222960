"""The 9 x 9 Gaussian blur."""

import numpy as np

from fastpam_kernels.jit import kernel

RADIUS = 4
SIGMA = 1.7  # what OpenCV gives a 9 x 9 kernel


def gaussian_taps(sigma: float = SIGMA) -> np.ndarray:
    """The weights at distances 0 to 4."""
    taps = np.exp(-0.5 * (np.arange(RADIUS + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


@kernel
def blur(image: np.ndarray, floor: np.ndarray, taps: np.ndarray, first: int, out: np.ndarray) -> np.ndarray:
    """Rows ``first`` onwards of the blurred ``image - floor``, with edge pixels repeated. ``floor`` is one row.

    Columns beyond those of ``out`` are left out.
    """
    last, width = len(image) - 1, out.shape[1]
    w0, w1, w2, w3, w4 = taps[0], taps[1], taps[2], taps[3], taps[4]
    line = np.empty(width + 2 * RADIUS, np.float32)
    middle = line[RADIUS:]
    for index in range(len(out)):
        row, result = first + index, out[index]
        centre = image[row]
        a1, a2, a3, a4 = image[max(row - 1, 0)], image[max(row - 2, 0)], image[max(row - 3, 0)], image[max(row - 4, 0)]
        b1, b2 = image[min(row + 1, last)], image[min(row + 2, last)]
        b3, b4 = image[min(row + 3, last)], image[min(row + 4, last)]
        for i in range(width):
            near = w0 * centre[i] + w1 * (a1[i] + b1[i]) + w2 * (a2[i] + b2[i])
            middle[i] = near + w3 * (a3[i] + b3[i]) + w4 * (a4[i] + b4[i]) - floor[i]
        for i in range(RADIUS):
            line[i], middle[width + i] = middle[0], middle[width - 1]
        for i in range(width):
            near = w0 * line[i + 4] + w1 * (line[i + 3] + line[i + 5]) + w2 * (line[i + 2] + line[i + 6])
            result[i] = near + w3 * (line[i + 1] + line[i + 7]) + w4 * (line[i] + line[i + 8])
    return out
