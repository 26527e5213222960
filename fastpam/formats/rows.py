"""Rows of any kind, printed for a person or for a program."""

import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from fastpam.errors import unknown
from fastpam.formats.cells import cell, comma_cell, plain

ROW_FORMATS = ("table", "csv", "jsonl")
_WIDEST_SINGLE_ROW = 100


def check_row_format(format: str) -> None:
    if format.lower() not in ROW_FORMATS:
        raise unknown("format", format, ROW_FORMATS)


def write_rows(rows: Iterable[Mapping[str, Any]], format: str, stream: TextIO) -> None:
    """Print rows as ``table``, ``csv`` or ``jsonl``. NaN and None are unknown; NumPy values and times are welcome.

    Rows may differ in their keys: a table starts a new heading, and CSV has every key as a column.
    """
    check_row_format(format)
    plain_rows = (plain(dict(row)) for row in rows)
    {"table": _write_tables, "csv": _write_csv, "jsonl": _write_jsonl}[format.lower()](plain_rows, stream)
    stream.flush()


def shown(value: Any) -> str:
    """A plain value for a terminal: short, and without the control characters that a terminal would obey."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 100 else f"{value:.1f}"
    if isinstance(value, list):
        return "; ".join(map(shown, value)) or "-"
    if isinstance(value, dict):
        return ", ".join(f"{shown(key)}: {shown(item)}" for key, item in value.items()) or "-"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))


def aligned(cells: Iterable[str], widths: Iterable[int], numeric: Iterable[bool]) -> str:
    padded = (
        text.rjust(width) if right else text.ljust(width)
        for text, width, right in zip(cells, widths, numeric, strict=True)
    )
    return "  ".join(padded).rstrip() + "\n"


def _write_jsonl(rows: Iterable[dict[str, Any]], stream: TextIO) -> None:
    for row in rows:
        stream.write(json.dumps(row) + "\n")


def _write_csv(rows: Iterable[dict[str, Any]], stream: TextIO) -> None:
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    if names:
        stream.write(",".join(map(comma_cell, names)) + "\n")
    for row in rows:
        stream.write(",".join(cell(row.get(name), comma_cell) for name in names) + "\n")


def _write_tables(rows: Iterable[dict[str, Any]], stream: TextIO) -> None:
    for number, (names, group) in enumerate(itertools.groupby(rows, tuple)):
        block = list(group)
        cells = [list(map(shown, names)), *([shown(value) for value in row.values()] for row in block)]
        numeric = [any(isinstance(row[name], int | float) for row in block) for name in names]
        if len(block) == 1 and sum(max(map(len, pair)) + 2 for pair in zip(*cells, strict=True)) > _WIDEST_SINGLE_ROW:
            cells, numeric = [list(pair) for pair in zip(*cells, strict=True)], [False, False]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        stream.write("\n" if number else "")
        stream.writelines(aligned(row, widths, numeric) for row in cells)
