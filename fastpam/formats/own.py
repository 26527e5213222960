"""fastpam's own table as CSV."""

from collections.abc import Iterable
from typing import TextIO

import numpy as np

from fastpam.detections import COLUMNS, Detections
from fastpam.formats.assembly import assemble
from fastpam.formats.cells import column_cells, comma_cell, lines
from fastpam.formats.chunks import under_one_header
from fastpam.formats.table import Table


def write(chunks: Iterable[Detections], stream: TextIO) -> None:
    extra, chunks = under_one_header(chunks)
    names = [*COLUMNS, *extra]
    stream.write(",".join(map(comma_cell, names)) + "\n")
    for chunk in chunks:
        columns = chunk.columns()
        stream.write(lines([column_cells(columns[name], name, comma_cell) for name in names], ","))
        stream.flush()


def recognises(table: Table) -> bool:
    return bool(table.find("start_s") and table.find("end_s"))


def read(table: Table, label_column: str | None = None) -> Detections:
    sources = sources_in(table, label_column)
    return assemble(table.path, typed_columns(table, sources), table.others(sources.values()), lines=table.lines)


def sources_in(table: Table, label_column: str | None) -> dict[str, str]:
    """The table's own name for each column of Detections that it has."""
    sources = {name: own for name in COLUMNS if (own := table.find(name))}
    return sources | ({"label": table.find(label_column) or label_column} if label_column else {})


def typed_columns(table: Table, sources: dict[str, str]) -> dict[str, np.ndarray]:
    """Columns of Detections, each from the table's column that ``sources`` names."""
    readers = {"O": table.text, "M": table.times, "f": table.numbers, "i": table.numbers}
    return {name: readers[np.dtype(COLUMNS[name][0]).kind](own) for name, own in sources.items()}
