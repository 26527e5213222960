"""JSON Lines, and the JSON of graded reference labels."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from fastpam.detections import COLUMNS, Detections
from fastpam.errors import FormatError
from fastpam.formats import spelling
from fastpam.formats.assembly import NO_CONTOUR, Contour, assemble
from fastpam.formats.cells import numbers_text, plain_column
from fastpam.formats.chunks import CHUNK_ROWS
from fastpam.formats.text import open_text


def write(chunks: Iterable[Detections], stream: TextIO) -> None:
    for chunk in chunks:
        columns = {name: plain_column(values, name) for name, values in chunk.columns().items()}
        for row, (time_s, freq_hz) in zip(zip(*columns.values(), strict=True), chunk.contours(), strict=True):
            contour = f'{{"time_s": [{numbers_text(time_s)}], "freq_hz": [{numbers_text(freq_hz)}]}}'
            stream.write(f'{json.dumps(dict(zip(columns, row, strict=True)))[:-1]}, "contour": {contour}}}\n')
        stream.flush()


def read(path: Path) -> Iterator[Detections]:
    with open_text(path) as stream:
        numbered = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
        while batch := dict(itertools.islice(numbered, CHUNK_ROWS)):
            rows = [_object(path, line, number) for number, line in batch.items()]
            yield from_rows(path, rows, list(batch))


def read_graded(path: Path) -> Detections:
    """``X.labels.json``. Harmonics get the label ``harmonic``, and boxes that are not scored the label ``ignore``."""
    with open_text(path) as stream:
        document = _object(path, stream.read(), 1)
    parts = {name: document.get(name) or [] for name in ("contours", "pulsed", "ignore")}
    if not parts.keys() & document.keys():
        raise FormatError(f"{path}: holds none of 'contours', 'pulsed' and 'ignore', so it is no label file")
    if not all(isinstance(part, list) and all(isinstance(row, dict) for row in part) for part in parts.values()):
        raise FormatError(f"{path}: 'contours', 'pulsed' and 'ignore' must be lists of objects")
    rows = []
    for row in parts["contours"]:
        contour = {name: row.pop(name, []) for name in ("time_s", "freq_hz")}
        rows.append({"label": "harmonic" if row.get("grade") == "harmonic" else "whistle", **row, "contour": contour})
    rows += [*parts["pulsed"], *({"label": "ignore", "grade": "ignore", **row} for row in parts["ignore"])]
    return from_rows(path, rows)


def from_rows(path: Path, rows: list[dict[str, Any]], lines: list[int] | None = None) -> Detections:
    """Rows shaped like those of JSON Lines."""
    columns, extra, contours = {}, {}, None
    for name in dict.fromkeys(["start_s", *(name for row in rows for name in row)]):
        values = [row.get(name) for row in rows]
        try:
            if name == "contour":
                contours = list(map(_contour, values))
            elif name in COLUMNS:
                columns[name] = _typed(values, np.dtype(COLUMNS[name][0]).kind)
            else:
                extra[name] = _untyped(values)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise FormatError(f"{path}: a value of {name!r} cannot be read: {error}") from None
    return assemble(path, columns, extra, contours, lines)


def _object(path: Path, text: str, first_line: int) -> dict[str, Any]:
    try:
        row = json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise FormatError(f"{path}: line {line} is not valid JSON: {getattr(error, 'msg', 'too large')}") from None
    if not isinstance(row, dict):
        raise FormatError(f"{path}: line {first_line} is not a JSON object")
    return row


def _contour(value: Any) -> Contour:
    if not value:
        return NO_CONTOUR
    return np.fromiter(value["time_s"], np.float64), np.fromiter(value["freq_hz"], np.float64)


def _typed(values: list[Any], kind: str) -> np.ndarray:
    if kind == "O":
        return np.array([None if value is None else str(value) for value in values], object)
    if kind == "M":
        times = [spelling.without_zone(spelling.moment(str(value))) if value else None for value in values]
        return np.array(times, "datetime64[us]")
    return np.fromiter((np.nan if value in (None, "") else value for value in values), np.float64)


def _untyped(values: list[Any]) -> np.ndarray:
    kinds = set(map(type, values))
    if kinds in ({bool}, {int}):
        return np.array(values)
    return np.array(values, np.float64) if kinds <= {int, float, type(None)} else np.fromiter(values, object)
