"""Detections as a table for a person to read."""

from collections.abc import Iterable
from typing import TextIO

import numpy as np

from fastpam.detections import Detections
from fastpam.formats.cells import plain_column
from fastpam.formats.rows import aligned, shown

# Decimals, and a width that later rows will fit.
_NUMBERS = {"start_s": (3, 9), "end_s": (3, 9), "low_hz": (0, 6), "high_hz": (0, 7), "score": (2, 5), "snr_db": (1, 6)}
_LABEL_WIDTH = len("echolocation")


def write(chunks: Iterable[Detections], stream: TextIO) -> None:
    """A clock that is unknown is left out. The heading is repeated when a later chunk needs other columns."""
    widths: dict[str, int] = {}
    for chunk in chunks:
        columns = {
            name: values
            for name, values in chunk.columns().items()
            if values.dtype.kind != "M" or name in widths or not np.isnat(values).all()
        }
        cells = {name: column_texts(values, name) for name, values in columns.items()}
        numeric = [values.dtype.kind in "fiu" for values in columns.values()]
        needed = {
            name: max(widths.get(name, _least_width(name)), len(shown(name)), *map(len, cells[name])) for name in cells
        }
        if needed != widths:
            stream.write(("\n" if widths else "") + aligned(map(shown, needed), needed.values(), numeric))
            widths = needed
        stream.writelines(aligned(row, widths.values(), numeric) for row in zip(*cells.values(), strict=True))
        stream.flush()


def _least_width(name: str) -> int:
    return _NUMBERS[name][1] if name in _NUMBERS else _LABEL_WIDTH * (name == "label")


def column_texts(values: np.ndarray, name: str) -> list[str]:
    if name in _NUMBERS:
        return ["-" if value is None else f"{value:.{_NUMBERS[name][0]}f}" for value in plain_column(values, name)]
    return [shown(value) for value in plain_column(values, name)]
