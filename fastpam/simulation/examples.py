"""Scenes with a fixed plot: the demonstration, and the audio that speed is measured on."""

import numpy as np

from fastpam.simulation import broadband_confusers, calls
from fastpam.simulation.canvas import Canvas
from fastpam.simulation.contours import spline_shape
from fastpam.simulation.propagation import echoes
from fastpam.simulation.scene import Scene, labels_of
from fastpam.simulation.whistles import add_whistle

_RMS = 100  # of 16-bit samples: a recorder at an ordinary gain


def busy_scene(seconds: float, sample_rate: int, seed: int = 0, shrimp: bool = True) -> Scene:
    """About one whistle a second, and a click train and a pulsed call every five, as 16-bit samples."""
    canvas = _sea(seconds, sample_rate, seed)
    if shrimp:
        broadband_confusers.shrimp(canvas)
    for second in range(int(seconds)):
        freq_hz = canvas.between(7_000, 14_000) * spline_shape(canvas)
        start_s = second + canvas.between(0, 0.7)
        add_whistle(canvas, freq_hz, start_s, canvas.between(12, 28), echoes(canvas, -15, 0.02))
    for _ in range(round(seconds / 5)):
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
