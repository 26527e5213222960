"""Finds the calls that louder sounds cover."""

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam.images import spectrogram
from fastpam.simulation.canvas import FRAME_S, Canvas

_COVERING_DB = 4.0  # over a call's own level, in its band
_BESIDE_BINS = np.r_[-9:-3, 4:10]


def grade_covered_faint(canvas: Canvas) -> None:
    """A call that is covered for most of its length cannot be asked for, however far it stands over the sea."""
    grid = FrameGrid.choose(canvas.sample_rate, FRAME_S, FRAME_S)
    for call in canvas.labels:
        first, stop = (round(call[edge] * canvas.sample_rate) for edge in ("start_s", "end_s"))
        power = spectrogram(canvas.samples[first:stop], n_fft=grid.n_fft, hop=grid.hop) / (0.375 * grid.n_fft)
        if not len(power):
            continue
        if call["label"] == "whistle":
            freq_hz = np.interp(call["start_s"] + grid.time_s(np.arange(len(power))), *call["contour"])
            beside = np.clip(np.rint(freq_hz / grid.bin_hz).astype(int)[:, None] + _BESIDE_BINS, 0, power.shape[1] - 1)
            covering, bearable_db = np.median(np.take_along_axis(power, beside, 1)), call["snr_db"] - _COVERING_DB
        else:
            band = power[:, int(call["low_hz"] / grid.bin_hz) : int(call["high_hz"] / grid.bin_hz) + 1]
            covering, bearable_db = np.median(band.mean(1)), call["snr_db"] + _COVERING_DB
        if covering > 10 ** (bearable_db / 10):
            call["grade"] = "faint"
