"""What every reader does last: check the rows, and make them Detections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.detections import COLUMNS, Detections
from fastpam.errors import FormatError
from fastpam.formats.table import unique_names

Contour = tuple[np.ndarray, np.ndarray]
NO_CONTOUR: Contour = (np.empty(0), np.empty(0))
_RESERVED = (*COLUMNS, "contour", "contours", "contour_offsets", "contour_time_s", "contour_freq_hz", "self")


def assemble(
    path: Path,
    columns: Mapping[str, Any],
    extra: Mapping[str, np.ndarray] | None = None,
    contours: Sequence[Contour] | None = None,
    lines: Sequence[int] | None = None,
) -> Detections:
    """``lines`` gives each row's line for messages. Whatever a contour's row leaves unknown of its box is filled in."""

    def refuse(faulty: Any, cause: str) -> None:
        if np.any(faulty):
            row = int(np.argmax(faulty))
            raise FormatError(f"{path}: {f'line {lines[row]}' if lines else f'detection {row + 1}'} {cause}")

    channel = np.nan_to_num(np.asarray(columns.get("channel", 1), float), nan=1)
    refuse((channel < 1) | (channel >= 2**16) | (channel % 1 != 0), "has a channel that is not 1, 2, 3...")
    refuse([len(times) != len(freqs) for times, freqs in contours or ()], "has unequal contour times and frequencies")
    refuse([not np.isfinite(points).all() for points in contours or ()], "has a contour point that is no number")
    found = _boxed(Detections.build(**{**columns, "channel": channel}, contours=contours))
    refuse(~np.isfinite(found.start_s) | ~np.isfinite(found.end_s), "has no start or no end")
    refuse(found.end_s < found.start_s, "ends before it starts")
    refuse(found.high_hz < found.low_hz, "has its high frequency below its low one")
    extra = extra or {}
    return replace(found, extra=dict(zip(unique_names(extra, _RESERVED), extra.values(), strict=True)))


def assemble_contours(
    path: Path, contours: Sequence[Contour], extra: Mapping[str, np.ndarray] | None = None, **columns: Any
) -> Detections:
    return assemble(path, {"start_s": np.full(len(contours), np.nan), "label": "whistle", **columns}, extra, contours)


def _boxed(found: Detections) -> Detections:
    traced = found.contour_points > 0
    if not traced.any():
        return found
    edges = {
        "start_s": (np.minimum, found.contour_time_s),
        "end_s": (np.maximum, found.contour_time_s),
        "low_hz": (np.minimum, found.contour_freq_hz),
        "high_hz": (np.maximum, found.contour_freq_hz),
    }
    box = {name: getattr(found, name).copy() for name in edges}
    for name, (extreme, points) in edges.items():
        stated = box[name][traced]
        box[name][traced] = np.where(
            np.isnan(stated), extreme.reduceat(points, found.contour_offsets[:-1][traced]), stated
        )
    return found.assign(**box)
