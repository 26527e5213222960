"""fastpam's own text tables: CSV and JSON Lines."""

import json
from collections.abc import Iterable
from typing import TextIO

from fastpam.detections import COLUMNS, Detections
from fastpam.formats.cells import column_cells, comma_cell, lines, plain_column
from fastpam.formats.chunks import under_one_header


def write_csv(chunks: Iterable[Detections], stream: TextIO) -> None:
    extra, chunks = under_one_header(chunks)
    names = [*COLUMNS, *extra]
    stream.write(",".join(map(comma_cell, names)) + "\n")
    for chunk in chunks:
        columns = chunk.columns()
        stream.write(lines([column_cells(columns[name], name, comma_cell) for name in names], ","))
        stream.flush()


def write_jsonl(chunks: Iterable[Detections], stream: TextIO) -> None:
    for chunk in chunks:
        columns = {name: plain_column(values, name) for name, values in chunk.columns().items()}
        for row, (time_s, freq_hz) in zip(zip(*columns.values(), strict=True), chunk.contours(), strict=True):
            contour = {"time_s": time_s.tolist(), "freq_hz": freq_hz.tolist()}
            stream.write(json.dumps(dict(zip(columns, row, strict=True), contour=contour)) + "\n")
        stream.flush()
