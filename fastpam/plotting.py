"""Draws detections over their spectrogram."""

from typing import Any

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam.detections import EMPTY, Detections
from fastpam.images import decibels, noise_floor, spectrogram

COLOURS = {"whistle": "#d55e00", "echolocation": "#0072b2", "pulsed_call": "#009e73", "hfpc": "#cc79a7"}
COLOURS["contact_call"] = COLOURS["pulsed_call"]
_OTHER_COLOUR = "#e69f00"
_MOST_COLUMNS = 4_000


def draw(
    axis: Any,
    samples: np.ndarray,
    sample_rate: float,
    detections: Detections = EMPTY,
    *,
    start_s: float = 0.0,
    end_s: float | None = None,
    high_hz: float | None = None,
    first_s: float = 0.0,
) -> None:
    """Draw one channel on a Matplotlib axis, in dB over its noise floor, with frequency in kHz.

    ``samples[0]`` lies at ``first_s`` on the detections' clock.
    """
    start_s = max(start_s, first_s)
    end_s = min(first_s + len(samples) / sample_rate, np.inf if end_s is None else end_s)
    high_hz = min(high_hz or np.inf, sample_rate / 2)
    grid = FrameGrid.choose(sample_rate, 0.0102, 0.00267 if end_s - start_s < 5 else 0.00533)
    excerpt = samples[round((start_s - first_s) * sample_rate) : round((end_s - first_s) * sample_rate)]
    if len(excerpt) >= grid.n_fft:
        image = _picture(excerpt, grid, grid.bins(0, high_hz))
        edges_s = start_s + grid.time_s(np.array([-0.5, (len(excerpt) - grid.n_fft) // grid.hop + 0.5]))
        extent = (*edges_s, -0.5 * grid.bin_hz / 1e3, (image.shape[1] - 0.5) * grid.bin_hz / 1e3)
        axis.imshow(image.T, origin="lower", aspect="auto", cmap="gray_r", vmin=2, vmax=34, extent=extent)
    draw_detections(axis, detections[(detections.end_s >= start_s) & (detections.start_s <= end_s)])
    axis.set(xlim=(start_s, end_s), ylim=(0, high_hz / 1e3), xlabel="Time (s)", ylabel="Frequency (kHz)")


def draw_detections(axis: Any, detections: Detections) -> None:
    """Contours as lines and other calls as boxes; the first of each label carries its name, for a legend."""
    named: set[str] = set()
    for row, (time_s, freq_hz) in enumerate(detections.contours()):
        label = str(detections.label[row])
        if not len(time_s):
            time_s = np.array([detections.start_s[row], detections.end_s[row]])[[0, 1, 1, 0, 0]]
            freq_hz = np.nan_to_num([detections.low_hz[row], np.nan_to_num(detections.high_hz[row], nan=1e7)])
            freq_hz = freq_hz[[0, 0, 1, 1, 0]]
        name = None if label in named else label.replace("$", r"\$")
        axis.plot(time_s, freq_hz / 1e3, color=COLOURS.get(label, _OTHER_COLOUR), linewidth=1.1, alpha=0.9, label=name)
        named.add(label)


def _picture(samples: np.ndarray, grid: FrameGrid, bins: range) -> np.ndarray:
    """At most a few thousand columns, each the mean of its frames, so a long recording takes little memory."""
    frames = (len(samples) - grid.n_fft) // grid.hop + 1
    pooled = -(-frames // _MOST_COLUMNS)
    block, columns = pooled * max(1, 2_048 // pooled), []
    for first in range(0, frames, block):
        part = samples[first * grid.hop : (first + block - 1) * grid.hop + grid.n_fft]
        power = spectrogram(part, n_fft=grid.n_fft, hop=grid.hop, bins=bins)
        columns.append(np.add.reduceat(power, np.arange(0, len(power), pooled)))
    levels = decibels(np.concatenate(columns))
    return np.maximum(levels - noise_floor(levels, cell_frames=16), -10)
