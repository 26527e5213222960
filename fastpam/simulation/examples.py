"""Scenes with a fixed plot: the demonstration, and the audio that speed is measured on."""

import numpy as np

from fastpam.simulation import broadband_confusers, calls
from fastpam.simulation.canvas import Canvas
from fastpam.simulation.contours import spline_shape
from fastpam.simulation.propagation import echoes
from fastpam.simulation.scene import Scene, labels_of
from fastpam.simulation.whistles import add_whistle

_RMS = 100  # of 16-bit samples: a recorder at an ordinary gain


def busy_scene(
    seconds: float, sample_rate: int, seed: int = 0, whistles_a_second: int = 1, calls_a_second: float = 0.2
) -> Scene:
    """Shrimp, whistles, and as many click trains as pulsed calls, as 16-bit samples."""
    canvas = _sea(seconds, sample_rate, seed)
    broadband_confusers.shrimp(canvas)
    for second in np.arange(int(seconds)).repeat(whistles_a_second):
        freq_hz = canvas.between(7_000, 14_000) * spline_shape(canvas)
        start_s = second + canvas.between(0, 0.7)
        add_whistle(canvas, freq_hz, start_s, canvas.between(12, 28), echoes(canvas, -15, 0.02))
    for _ in range(round(seconds * calls_a_second)):
        calls.add_click_train(canvas)
        calls.add_burst_pulse(canvas)
    return _recorded(canvas)


def quiet_scene(seconds: float, sample_rate: int, seed: int = 0) -> Scene:
    return _recorded(_sea(seconds, sample_rate, seed))


def _sea(seconds: float, sample_rate: int, seed: int) -> Canvas:
    rng = np.random.default_rng(seed)
    return Canvas(rng, sample_rate, rng.standard_normal(round(seconds * sample_rate), np.float32))


def _recorded(canvas: Canvas) -> Scene:
    samples = np.clip(np.rint(canvas.samples * _RMS), -32_768, 32_767).astype(np.int16)
    return Scene(samples, canvas.sample_rate, labels_of(canvas))
