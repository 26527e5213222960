"""What one contour says of itself: its turns, its shape class and its outline. Times must not decrease."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fastpam.errors import SettingsError

SHAPES = ("upsweep", "downsweep", "convex", "concave", "sinusoidal", "flat")
OUTLINE_POINTS = 48
FLAT_SHARE = 0.05  # of the mean frequency: a contour of less range is flat
SWEEP_SHARE = 0.1  # of the range: a smaller rise or fall does not alter the shape class
_GRID_S = 0.002
_SMOOTH_S = 0.015


@dataclass(frozen=True)
class TurnRule:
    """What counts as an inflection: a reversal of more than ``turn_hz``, after a Gaussian of ``smooth_s``."""

    turn_hz: float = 125.0
    smooth_s: float = _SMOOTH_S

    def __post_init__(self) -> None:
        if not (self.turn_hz >= 0 and 0 <= self.smooth_s <= 1):
            raise SettingsError(f"turn_hz must be 0 or more and smooth_s 0 to 1, not {self.turn_hz}, {self.smooth_s}")


def inflections(time_s: np.ndarray, freq_hz: np.ndarray, rule: TurnRule) -> int:
    """How often the contour turns from rising to falling, or back."""
    return max(len(_sweeps(_smoothed(time_s, freq_hz, rule.smooth_s), rule.turn_hz)) - 1, 0)


def shape_class(time_s: np.ndarray, freq_hz: np.ndarray) -> str:
    smooth = _smoothed(time_s, freq_hz, _SMOOTH_S)
    span = np.ptp(smooth)
    sweeps = _sweeps(smooth, max(SWEEP_SHARE * span, TurnRule.turn_hz)) if span > FLAT_SHARE * smooth.mean() else ""
    return {"": "flat", "+": "upsweep", "-": "downsweep", "+-": "convex", "-+": "concave"}.get(sweeps, "sinusoidal")


def outline(time_s: np.ndarray, freq_hz: np.ndarray) -> np.ndarray:
    """The shape alone: evenly spaced points from -0.5 to 0.5. A flat contour spans less, so its jitter stays small."""
    points = np.interp(np.linspace(time_s[0], time_s[-1], OUTLINE_POINTS), time_s, freq_hz)
    low, high = points.min(), points.max()
    return (points - (low + high) / 2) / (max(high - low, 2 * FLAT_SHARE * points.mean()) or 1)


def _smoothed(time_s: np.ndarray, freq_hz: np.ndarray, smooth_s: float) -> np.ndarray:
    """On a grid and a scale fixed in seconds, so that the tracer's own time step does not matter."""
    if not smooth_s:
        return freq_hz
    grid = np.linspace(time_s[0], time_s[-1], round((time_s[-1] - time_s[0]) / _GRID_S) + 2)
    weights = _gaussian(smooth_s / _GRID_S)
    centred = slice(len(weights) // 2, len(weights) // 2 + len(grid))
    # Dividing by the weight that falls inside keeps the ends from leaning on one noisy point.
    inside = np.convolve(np.ones(len(grid)), weights)[centred]
    return freq_hz[0] + np.convolve(np.interp(grid, time_s, freq_hz - freq_hz[0]), weights)[centred] / inside


@cache
def _gaussian(sigma: float) -> np.ndarray:
    reach = int(3 * sigma) + 1
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)


def _sweeps(freq_hz: np.ndarray, least_hz: float) -> str:
    """A ``+`` for each rise and a ``-`` for each fall of more than ``least_hz``, in order."""
    rising = freq_hz[1:] > freq_hz[:-1]
    extremes = freq_hz[1:-1][rising[1:] != rising[:-1]]
    least_hz = max(least_hz, 1e-6)  # rounding is no turn
    sweeps = ""
    low = high = float(freq_hz[0])
    for value in [*extremes.tolist(), float(freq_hz[-1])]:
        low, high = min(low, value), max(high, value)
        if value - low > least_hz and not sweeps.endswith("+"):
            sweeps, high = sweeps + "+", value
        elif high - value > least_hz and not sweeps.endswith("-"):
            sweeps, low = sweeps + "-", value
    return sweeps
