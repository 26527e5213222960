"""Finds the calls that louder sounds cover."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.signal import find_peaks

from fastpam.detection.grid import FrameGrid
from fastpam.images import spectrogram
from fastpam.simulation.canvas import FRAME_S, Canvas

_COVERING_DB = 4.0  # over a call's own level, in its band
_BESIDE_BINS = np.r_[-9:-3, 4:10]


def grade_covered_faint(canvas: Canvas) -> None:
    """A call that is covered for most of its length cannot be asked for, however far it stands over the sea."""
    for call in canvas.labels:
        covered = _whistle_covered if call["label"] == "whistle" else _pulses_covered
        if call["grade"] == "clear" and covered(canvas, call):
            call["grade"] = "faint"


def _whistle_covered(canvas: Canvas, call: dict[str, Any]) -> bool:
    grid = FrameGrid.choose(canvas.sample_rate, FRAME_S, FRAME_S)
    power = _power(_during(canvas, call), grid)
    freq_hz = np.interp(call["start_s"] + grid.time_s(np.arange(len(power))), *call["contour"])
    beside = np.clip(np.rint(freq_hz / grid.bin_hz).astype(int)[:, None] + _BESIDE_BINS, 0, power.shape[1] - 1)
    return np.median(np.take_along_axis(power, beside, 1)) > 10 ** ((call["snr_db"] - _COVERING_DB) / 10)


def _pulses_covered(canvas: Canvas, call: dict[str, Any]) -> bool:
    """Most of its pulses lie under something louder, or louder snaps in its band outnumber them."""
    grid = FrameGrid.choose(canvas.sample_rate, FRAME_S, FRAME_S / 2)
    mixed, (sound, start_s) = _during(canvas, call), call["sound"]
    alone = replace(canvas, samples=np.zeros_like(mixed))
    alone.add(
        sound, (round(start_s * canvas.sample_rate) - round(call["start_s"] * canvas.sample_rate)) / canvas.sample_rate
    )
    band = np.s_[:, int(call["low_hz"] / grid.bin_hz) : int(call["high_hz"] / grid.bin_hz) + 1]
    own, others = (_power(samples, grid)[band].mean(1) for samples in (alone.samples, mixed - alone.samples))
    at = np.rint(grid.frames(call["pulses_s"] - call["start_s"])).astype(int).clip(0, len(own) - 1)
    under = others[at] - 1 > own[at] * 10 ** (_COVERING_DB / 10)  # the sea's own power is 1
    snaps, _ = find_peaks(others, prominence=np.median(own[at]))
    return under.mean() > 0.5 or len(snaps) > len(at)


def _during(canvas: Canvas, call: dict[str, Any]) -> np.ndarray:
    return canvas.samples[round(call["start_s"] * canvas.sample_rate) : round(call["end_s"] * canvas.sample_rate)]


def _power(samples: np.ndarray, grid: FrameGrid) -> np.ndarray:
    return spectrogram(samples, n_fft=grid.n_fft, hop=grid.hop) / (0.375 * grid.n_fft)
