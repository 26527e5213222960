"""The shapes of whistles."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from fastpam.simulation.canvas import Canvas
from fastpam.simulation.synthesis import CONTROL_S, control_times

Contour = tuple[np.ndarray, np.ndarray]


def random_shape(canvas: Canvas, centre_hz: float, real: Sequence[Contour]) -> np.ndarray:
    """A control curve of frequencies round about ``centre_hz``."""
    if real and canvas.chance(0.5):
        shape = _stretched(canvas, real[int(canvas.rng.integers(len(real)))])
    else:
        makers = [spline_shape, _loops, _chirp, _flat]
        shape = makers[canvas.rng.choice(len(makers), p=[0.55, 0.17, 0.16, 0.12])](canvas)
    times = np.arange(len(shape)) * CONTROL_S
    if canvas.chance(0.12):  # small, sudden steps
        shape = shape * np.exp(_steps(canvas, len(shape), 0.15, (1, 5)))
    if canvas.chance(0.2):  # plunges and leaps
        shape = shape * np.exp(_steps(canvas, len(shape), 0.55, (6, 30)))
    if canvas.chance(0.12) and times[-1] > 0.3:  # one cliff, as in many signature whistles
        edge = (times - canvas.between(0.15, 0.85) * times[-1]) / canvas.log_between(0.005, 0.02)
        shape = shape * np.exp(canvas.between(0.25, 0.6) * (-1 if canvas.chance(0.65) else 1) * expit(edge))
    shape = shape / np.median(shape)
    if canvas.chance(0.1):
        beat_hz = canvas.log_between(7, 40)
        angle = 2 * np.pi * beat_hz * times + 1.5 * canvas.wander(times, 0.15)
        shape = shape * (1 + canvas.log_between(0.08, 0.8) / beat_hz * np.sin(angle))
    tremor = canvas.log_between(0.0005, 0.005) * canvas.wander(times, canvas.log_between(0.015, 0.08))
    return centre_hz * shape * (1 + tremor)


def _stretched(canvas: Canvas, contour: Contour) -> np.ndarray:
    time_s, freq_hz = contour
    time_s = (time_s - time_s[0]) * canvas.log_between(0.45, 1.5)
    shape = gaussian_filter1d(np.interp(control_times(time_s[-1]), time_s, freq_hz), 5, mode="nearest")
    shape = (shape / np.median(shape)) ** (canvas.between(0.7, 1.4) * (-1 if canvas.chance(0.15) else 1))
    return shape[::-1] if canvas.chance(0.25) else shape


def spline_shape(canvas: Canvas) -> np.ndarray:
    """Random points joined by a quadratic spline, as in the whistle paper."""
    times = control_times(canvas.log_between(0.15, 2.0))
    points = canvas.rng.integers(3, 5 + int(5 * times[-1]))
    knots = np.cumsum(canvas.rng.uniform(0.4, 1.6, points))
    knots = (knots - knots[0]) / (knots[-1] - knots[0]) * times[-1]
    heights = canvas.rng.uniform(-1, 1, points) * canvas.log_between(0.08, 0.55)
    return np.exp(make_interp_spline(knots, heights, k=2)(times))


def _loops(canvas: Canvas) -> np.ndarray:
    times = control_times(canvas.log_between(0.4, 2.5))
    angle = 2 * np.pi * canvas.log_between(0.8, 6) * times + canvas.between(0, 7)
    wave = np.sin(angle + canvas.between(-0.8, 0.8) * np.sin(angle + canvas.between(0, 7)))
    return np.exp(canvas.log_between(0.08, 0.55) * wave + 0.08 * canvas.wander(times, 0.7))


def _chirp(canvas: Canvas) -> np.ndarray:
    times = control_times(canvas.log_between(0.06, 0.4))
    progress = (times / times[-1]) ** canvas.log_between(0.5, 2.5)
    return np.exp((progress - 0.5) * canvas.log_between(0.15, 1.1) * (1 if canvas.chance(0.7) else -1))


def _flat(canvas: Canvas) -> np.ndarray:
    times = control_times(canvas.log_between(0.3, 3.0))
    drift = canvas.log_between(0.008, 0.04) * canvas.wander(times, canvas.log_between(0.15, 0.8))
    onset = canvas.between(-0.2, 0.1) * np.exp(-times / canvas.log_between(0.02, 0.15))
    return np.exp(drift + onset + canvas.between(-0.06, 0.06) * times / times[-1])


def _steps(canvas: Canvas, size: int, height: float, smoothing: tuple[float, float]) -> np.ndarray:
    jumps = np.zeros(size)
    where = canvas.rng.integers(0, size, canvas.rng.integers(1, 3 + size // 400))
    where.sort()
    jumps[where] = np.diff(canvas.rng.uniform(0, height, len(where) + 1))
    return gaussian_filter1d(np.cumsum(jumps), canvas.log_between(*smoothing), mode="nearest")
