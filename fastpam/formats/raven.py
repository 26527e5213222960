"""Raven selection tables."""

import itertools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import TextIO

import numpy as np

from fastpam.detections import Detections
from fastpam.formats.cells import column_cells, lines, tab_cell
from fastpam.formats.chunks import under_one_header

_BOX = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"]
_PLACE = ["Begin Path", "Begin File", "File Offset (s)"]
_OURS = {
    "label": "Annotation",
    "score": "Score",
    "snr_db": "SNR (dB)",
    "start_utc": "Start UTC",
    "start_clock": "Start Clock",
}
_CONTOUR = ["Contour Time (s)", "Contour Freq (Hz)"]
# Extra columns that carry what a table which was read said about its numbering and its sequence of files.
_SELECTION, _FILE_START = "selection", "file_start_s"


def write(chunks: Iterable[Detections], stream: TextIO, durations_s: Mapping[str, float] | None = None) -> None:
    """One table over all files. ``Begin Time (s)`` runs through ``durations_s`` in order.

    A file of unknown duration is taken to end with its last selection; ``File Offset (s)`` is right regardless.
    """
    extra, chunks = under_one_header(chunks)
    extra = [name for name in extra if name not in (_SELECTION, _FILE_START)]
    stream.write("\t".join([*_BOX, *_PLACE, *_OURS.values(), *map(tab_cell, extra), *_CONTOUR]) + "\n")
    sequence = _Sequence(durations_s or {})
    written = 0
    for chunk in chunks:
        rows = len(chunk)
        file_start_s = chunk.extra[_FILE_START] if _FILE_START in chunk.extra else sequence.file_starts(chunk)
        paths = {file: _path_for_raven(file) for file in set(chunk.file)}
        names = {file: PureWindowsPath(file or "").name for file in paths}
        columns = [
            chunk.extra.get(_SELECTION, np.arange(1, rows + 1) + written).astype(np.int64),
            np.full(rows, "Spectrogram 1"),
            chunk.channel,
            chunk.start_s + file_start_s,
            chunk.end_s + file_start_s,
            np.nan_to_num(chunk.low_hz),  # Raven needs numbers here
            np.where(np.isnan(chunk.high_hz), np.nan_to_num(chunk.low_hz), chunk.high_hz),
            np.array([paths[file] for file in chunk.file], object),
            np.array([names[file] for file in chunk.file], object),
            chunk.start_s,
        ]
        cells = [column_cells(values, "", tab_cell) for values in columns]
        cells += [column_cells(chunk.columns()[name], name, tab_cell) for name in [*_OURS, *extra]]
        for part in zip(*chunk.contours(), strict=True):
            cells.append([tab_cell(";".join(map(repr, points.tolist()))) if len(points) else "" for points in part])
        stream.write(lines(cells, "\t"))
        stream.flush()
        written += rows


def _path_for_raven(file: str | None) -> str | None:
    """Raven does not know our working directory."""
    return str(Path(file).absolute()) if file and Path(file).is_file() else file


class _Sequence:
    """Where each file begins when Raven plays them one after another."""

    def __init__(self, durations_s: Mapping[str, float]) -> None:
        edges = [0.0, *itertools.accumulate(durations_s.values())]
        self._starts: dict[str | None, float] = dict(zip(durations_s, edges, strict=False))
        self._durations_s = durations_s
        self._end_s = edges[-1]

    def file_starts(self, chunk: Detections) -> np.ndarray:
        starts = []
        for file, end_s in zip(chunk.file.tolist(), np.nan_to_num(chunk.end_s).tolist(), strict=True):
            starts.append(self._starts.setdefault(file, self._end_s))
            if file not in self._durations_s:
                self._end_s = max(self._end_s, starts[-1] + math.ceil(end_s))
        return np.array(starts)
