"""Changes of scale for C-ordered float32 images."""

import numpy as np

from fastpam_kernels.jit import filler, kernel

SILENT_DB = -200.0  # what digital silence, NaN and infinity become
_DB_PER_OCTAVE = np.float32(10 * np.log10(2))
# A least-squares fit of 10 log10(1 + x) on 0..1, right to 0.0001 dB.
_C1, _C2, _C3, _C4, _C5 = map(np.float32, (4.340328, -2.133343, 1.250537, -0.58526, 0.138124))


def peak_scaled(power: np.ndarray, range_db: float, gain: float) -> np.ndarray:
    """The beluga paper's image: dB down to ``range_db`` under the peak, scaled to 0..1, amplified, and scaled again."""
    image = np.empty_like(power)
    decibels(power, 0, -np.inf, image)
    np.maximum(image, image.max() - range_db, out=image)
    return min_max(amplify(min_max(image, image), gain, image), image)


@filler
def decibels(power: np.ndarray, column: int, floor_db: float, out: np.ndarray) -> None:
    """10 log10 of the columns from ``column`` on. What is under the floor, or not finite, becomes the floor."""
    floor, words = np.float32(floor_db), power.view(np.int32)
    for row in range(len(out)):
        bits, levels = words[row, column:], out[row]
        for i in range(len(levels)):
            word = bits[i]
            x = np.float32(np.int32(word & 0x7FFFFF)) * np.float32(2.0**-23)
            octaves = np.float32(np.int32((word >> 23) - 127))
            level = octaves * _DB_PER_OCTAVE + x * (_C1 + x * (_C2 + x * (_C3 + x * (_C4 + x * _C5))))
            levels[i] = level if (word > 0) & (word < 0x7F800000) & (level > floor) else floor


@kernel
def amplify(image: np.ndarray, gain: float, out: np.ndarray) -> np.ndarray:
    """log(1 + gain x), which lifts faint values."""
    values, lifted = image.reshape(-1), out.reshape(-1)
    for i in range(len(values)):
        lifted[i] = np.log1p(np.float32(gain) * values[i])
    return out


@kernel
def gamma(image: np.ndarray, exponent: float, out: np.ndarray) -> np.ndarray:
    values, raised = image.reshape(-1), out.reshape(-1)
    for i in range(len(values)):
        raised[i] = np.sqrt(values[i]) if exponent == 0.5 else values[i] ** np.float32(exponent)
    return out


@kernel
def min_max(image: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Scale the finite values to 0..1. The others, and all of a constant image, become 0."""
    values, scaled = image.reshape(-1), out.reshape(-1)
    low, high = np.inf, -np.inf
    for value in values:
        if np.isfinite(value):
            low, high = min(low, value), max(high, value)
    scale = 1 / (high - low) if high > low else 0.0
    for i in range(len(values)):
        scaled[i] = (values[i] - low) * scale if np.isfinite(values[i]) else 0.0
    return out
