"""Draws detections over their spectrogram."""

from typing import Any

import numpy as np

from fastpam.detections import EMPTY, Detections
from fastpam.pictures import picture
from fastpam.source import ArraySource, Source

COLOURS = {"whistle": "#d55e00", "echolocation": "#0072b2", "pulsed_call": "#009e73", "hfpc": "#cc79a7"}
COLOURS["contact_call"] = COLOURS["pulsed_call"]
_OTHER_COLOUR = "#e69f00"
_COLUMNS = 2_400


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
    """``draw_source`` for the samples of one channel."""
    source = ArraySource(samples[:, None], sample_rate)
    draw_source(axis, source, detections, start_s=start_s, end_s=end_s, high_hz=high_hz, first_s=first_s)


def draw_source(
    axis: Any,
    source: Source,
    detections: Detections = EMPTY,
    *,
    channel: int = 1,
    start_s: float = 0.0,
    end_s: float | None = None,
    high_hz: float | None = None,
    first_s: float = 0.0,
    columns: int = _COLUMNS,
) -> None:
    """Draw one channel on a Matplotlib axis, in dB over its noise floor, with frequency in kHz.

    The source's first sample lies at ``first_s`` on the detections' clock.
    """
    start_s = max(start_s, first_s)
    end_s = min(first_s + source.frames / source.sample_rate, np.inf if end_s is None else end_s)
    high_hz = min(high_hz or np.inf, source.sample_rate / 2)
    shown = picture(source, channel, (start_s - first_s, end_s - first_s), (0, high_hz), columns=columns, rows=800)
    if shown.levels_db.size:
        extent = (shown.start_s + first_s, shown.end_s + first_s, shown.low_hz / 1e3, shown.high_hz / 1e3)
        axis.imshow(shown.levels_db.T, "gray_r", origin="lower", aspect="auto", extent=extent, clim=shown.shades_db())
    draw_detections(axis, detections[~(detections.end_s < start_s) & (detections.start_s <= end_s)])
    axis.set(xlim=(start_s, end_s), ylim=(0, high_hz / 1e3), xlabel="Time (s)", ylabel="Frequency (kHz)")


def draw_detections(axis: Any, detections: Detections) -> None:
    """Contours as lines and other calls as boxes; the first of each label carries its name, for a legend."""
    named: set[str] = set()
    for row, (time_s, freq_hz) in enumerate(detections.contours()):
        label = detections.label[row] or "unlabelled"
        if not len(time_s):
            time_s = np.fmax(detections.start_s[row], [-np.inf, detections.end_s[row]])[[0, 1, 1, 0, 0]]
            freq_hz = np.nan_to_num([detections.low_hz[row], np.nan_to_num(detections.high_hz[row], nan=1e7)])
            freq_hz = freq_hz[[0, 0, 1, 1, 0]]
        name = None if label in named else label.replace("$", r"\$")
        axis.plot(time_s, freq_hz / 1e3, color=COLOURS.get(label, _OTHER_COLOUR), linewidth=1.1, alpha=0.9, label=name)
        named.add(label)
