"""Raven selection tables."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TextIO

import numpy as np

from fastpam.detections import Detections
from fastpam.formats.assembly import Contour, assemble
from fastpam.formats.cells import BLANK_LABEL, column_cells, lines, numbers_text, tab_cell
from fastpam.formats.chunks import under_one_header
from fastpam.formats.own import typed_columns
from fastpam.formats.table import Table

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
_SELECTION, FILE_START = "selection", "file_start_s"
_WHOLE_BAND_HZ = 1e6  # Raven needs a number where the band is unknown
_OFFSET_ROUNDING_S = 0.001
_LABEL_NAMES = ("Annotation", "Label", "Call type", "Sound type", "Class", "Species", "Common name", "Tags", "Type")


def write(chunks: Iterable[Detections], stream: TextIO, durations_s: Mapping[str, float] | None = None) -> None:
    """One table over all files. ``Begin Time (s)`` runs through ``durations_s`` in order.

    A file of unknown duration is taken to end with its last selection; ``File Offset (s)`` is right regardless.
    """
    extra, chunks = under_one_header(chunks)
    extra = [name for name in extra if name not in (_SELECTION, FILE_START)]
    stream.write("\t".join([*_BOX, *_PLACE, *_OURS.values(), *map(tab_cell, extra), *_CONTOUR]) + "\n")
    sequence = _Sequence(durations_s or {})
    written = 0
    for chunk in chunks:
        rows = len(chunk)
        chunk = chunk.assign(label=[label or BLANK_LABEL for label in chunk.label])
        file_start_s = chunk.extra[FILE_START] if FILE_START in chunk.extra else sequence.file_starts(chunk)
        paths = {file: _path_for_raven(file) for file in set(chunk.file)}
        names = {file: PureWindowsPath(file or "").name for file in paths}
        columns = [
            chunk.extra.get(_SELECTION, np.arange(1, rows + 1) + written).astype(np.int64),
            np.full(rows, "Spectrogram 1"),
            chunk.channel,
            chunk.start_s + file_start_s,
            chunk.end_s + file_start_s,
            np.nan_to_num(chunk.low_hz),
            np.nan_to_num(chunk.high_hz, nan=_WHOLE_BAND_HZ),
            np.array([paths[file] for file in chunk.file], object),
            np.array([names[file] for file in chunk.file], object),
            chunk.start_s,
        ]
        cells = [column_cells(values, "", tab_cell) for values in columns]
        cells += [column_cells(chunk.columns()[name], name, tab_cell) for name in [*_OURS, *extra]]
        for part in zip(*chunk.contours(), strict=True):
            cells.append([tab_cell(numbers_text(points).replace(",", ";")) if len(points) else "" for points in part])
        stream.write(lines(cells, "\t"))
        stream.flush()
        written += rows


def recognises(table: Table) -> bool:
    return bool(table.find("Begin Time (s)"))


def read(table: Table, label_column: str | None = None) -> Detections:
    """One row a selection and channel, timed from the start of its own file. Other columns are kept as extra ones."""
    table = _views_merged(table)
    named = _OURS | {"channel": "Channel", "low_hz": "Low Freq (Hz)", "high_hz": "High Freq (Hz)"}
    sources = {name: own for name, title in named.items() if name != "label" and (own := table.find(title))}
    if label := (table.find(label_column) or label_column) if label_column else _label_column(table):
        sources["label"] = label
    columns = typed_columns(table, sources)
    if "low_hz" in columns and "high_hz" in columns:
        unknown = np.isin(columns["high_hz"], (0, _WHOLE_BAND_HZ))
        columns["low_hz"][unknown & (columns["low_hz"] == 0)] = columns["high_hz"][unknown] = np.nan

    begin_s, end_s = table.numbers("Begin Time (s)"), table.numbers("End Time (s)")
    files = [table.text(own) for title in ("Begin Path", "Begin File") if (own := table.find(title))]
    if files:
        columns["file"] = np.where(files[0].astype(bool), files[0], files[-1])
    offset_s = table.numbers("File Offset (s)") if files and table.find("File Offset (s)") else begin_s
    later = abs(begin_s - offset_s) > _OFFSET_ROUNDING_S  # in the first file, Begin Time has more digits
    columns["start_s"] = np.where(later, offset_s, begin_s)
    moved_end_s = np.where(end_s == begin_s, offset_s, np.round(offset_s + end_s - begin_s, 9))
    columns["end_s"] = np.where(later, moved_end_s, end_s)

    contour_column = table.find(_CONTOUR[1], "Peak Freq Contour (Hz)")
    extra = table.others({*sources.values(), contour_column, *map(table.find, [*_BOX, *_PLACE, _CONTOUR[0]])})
    if table.find("Selection"):
        numbers = table.values("Selection")
        if numbers.dtype.kind == "i" and not np.array_equal(numbers, np.arange(len(table)) + 1):
            extra[_SELECTION] = numbers
    if later.any():
        extra[FILE_START] = np.round(begin_s - columns["start_s"], 9)
    contours = _contours(table, contour_column, columns["start_s"], columns["end_s"]) if contour_column else None
    return assemble(table.path, columns, extra, contours, table.lines)


def _views_merged(table: Table) -> Table:
    """A selection has a row for each view, each with the measurements that apply to it."""
    if not table.find("Selection"):
        return table
    titles = ("Selection", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "Begin Path", "Begin File")
    views: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*(table.text(title) for title in titles if table.find(title)), strict=True)):
        views.setdefault(key if key[0] else (str(row),), []).append(row)
    if len(views) == len(table):
        return table
    cells = {
        name: [next((column[row] for row in rows if column[row].strip()), "") for rows in views.values()]
        for name, column in table.cells.items()
    }
    return replace(table, cells=cells, lines=[table.lines[rows[0]] for rows in views.values()])


def _label_column(table: Table) -> str | None:
    """The first filled column with a usual name; failing that, the first column of words that is not Raven's own."""
    usual = [own for title in _LABEL_NAMES if (own := table.find(title))]
    ravens = {table.find(title) for title in [*_BOX, *_OURS.values()]}
    words = (
        name
        for name in table.names
        if name not in ravens and not re.search(r"(?i)^(begin|end)\b|\)$", name) and table.values(name).dtype == object
    )
    if table.find(_CONTOUR[0]):  # written by fastpam, so an empty Annotation means no label
        return table.find(_OURS["label"])
    return next((name for name in itertools.chain(usual, words) if any(table.text(name))), None)


def _contours(table: Table, name: str, start_s: np.ndarray, end_s: np.ndarray) -> list[Contour]:
    """Raven's own contours have no times: they have a point for each frame of the selection."""
    times = table.lists(_CONTOUR[0]) if table.find(_CONTOUR[0]) else None
    return [
        (np.linspace(start_s[row], end_s[row], len(freqs)) if times is None else times[row], freqs)
        for row, freqs in enumerate(table.lists(name))
    ]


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
