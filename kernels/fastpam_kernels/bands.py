"""A frame's spectrum summed up in a few bands: what the call network sees."""

import numpy as np

from fastpam_kernels.jit import filler

# Level; roughness, which is low in a click and high in a comb; likeness to the frame before last, which sidebands
# keep and noise does not; and likeness to the spectrum two bins up, which tells a comb's spacing.
MEASURES = 4
HISTORY = 2
_TINY = np.float32(1e-18)  # keeps products out of the denormal range, where arithmetic is slow


@filler
def measure_bands(power: np.ndarray, column: int, earlier: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out``, ``(frames, MEASURES * bands)``, with power ratios. Edges count from ``column``.

    ``earlier`` holds the two frames before ``power``, and is updated. The last edge lies two bins or more from the end.
    """
    bands = len(edges) - 1
    for frame in range(len(power)):
        now, result = power[frame, column:], out[frame]
        before = power[frame - HISTORY, column:] if frame >= HISTORY else earlier[frame]
        for band in range(bands):
            total = total_before = total_above = squares = along_time = along_frequency = np.float32(0)
            # Without a scale, the squares of floats that count in 32-bit steps or in micropascals would overflow.
            scale = np.float32(1) / (now[edges[band]] + now[edges[band] + 2] + np.float32(1))
            for k in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                value, past, above = now[k] + _TINY, before[k] + _TINY, now[k + np.uint64(2)] + _TINY
                total, total_before, total_above = total + value, total_before + past, total_above + above
                scaled = value * scale
                squares += scaled * value
                along_time += scaled * past
                along_frequency += scaled * above
            width = np.float32(edges[band + 1] - edges[band])
            heard = np.float32(total > 2 * width * _TINY)
            result[band] = heard * total / width
            unit = np.float64(heard * width) / (np.float64(total) * scale)
            result[bands + band] = unit * squares / total
            result[2 * bands + band] = unit * along_time / total_before
            result[3 * bands + band] = unit * along_frequency / total_above
    for frame in range(max(0, len(power) - HISTORY), len(power)):
        for k in range(earlier.shape[1]):
            earlier[0, k], earlier[1, k] = earlier[1, k], power[frame, column + k]
