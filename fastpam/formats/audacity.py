"""Audacity label tracks."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.formats import spelling
from fastpam.formats.assembly import assemble
from fastpam.formats.cells import BLANK_LABEL, tab_cell, unguarded
from fastpam.formats.text import read_rows

_BAND = "\\"
_UNDEFINED = -1.0


def write(chunks: Iterable[Detections], stream: TextIO) -> None:
    for chunk in chunks:
        columns = (chunk.start_s, chunk.end_s, chunk.label, chunk.low_hz, chunk.high_hz)
        for start_s, end_s, label, *band in zip(*(column.tolist() for column in columns), strict=True):
            stream.write(f"{_decimal(start_s)}\t{_decimal(end_s)}\t{tab_cell(label or BLANK_LABEL)}\n")
            if not all(map(math.isnan, band)):
                stream.write("\t".join([_BAND, *map(_decimal, band)]) + "\n")


def recognises(first_row: list[str], tabbed: bool) -> bool:
    """Without tabs, a row of nothing but numbers could as well be a time and a frequency."""
    numeric = list(map(spelling.is_number, first_row))
    return numeric == [True, True, False] or (tabbed and numeric in ([True] * 2, [True] * 3))


def read(path: Path) -> Detections:
    rows: list[list[float]] = []
    labels, lines = [], []
    for line, cells in read_rows(path):
        is_band = cells[0].strip() == _BAND and bool(rows)
        pair = cells[1:3] if is_band else cells[:2]
        if len(pair) < 2 or not all(map(spelling.is_number, pair)):
            raise FormatError(f"{path}: line {line} is not an Audacity label: it needs a start and an end")
        values = [spelling.number(cell, "," if cell.rfind(",") > cell.rfind(".") else ".") for cell in pair]
        if is_band:
            rows[-1][2:] = [math.nan if value < 0 else value for value in values]
        else:
            rows.append([*values, math.nan, math.nan])
            labels.append(unguarded(" ".join(cells[2:]).strip()) or None)
            lines.append(line)
    columns = dict(zip(("start_s", "end_s", "low_hz", "high_hz"), np.reshape(rows, (-1, 4)).T, strict=True))
    return assemble(path, {**columns, "label": labels}, lines=lines)


def _decimal(value: float) -> str:
    return np.format_float_positional(_UNDEFINED if math.isnan(value) else value, trim="0")
