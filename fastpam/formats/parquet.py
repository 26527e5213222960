"""Parquet: the columns of CSV, and each contour as two lists."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastpam.detections import COLUMNS, EMPTY, Detections
from fastpam.errors import FormatError, require
from fastpam.formats.cells import cell, printable
from fastpam.formats.chunks import CHUNK_ROWS, regrouped, under_one_header
from fastpam.formats.jsonl import from_rows

MAGIC = b"PAR1"


def write(chunks: Iterable[Detections], stream: BinaryIO) -> None:
    arrow, parquet = require("pyarrow", "analysis"), require("pyarrow.parquet", "analysis")
    extra, chunks = under_one_header(regrouped(chunks))
    tables = (_arrow_table(arrow, chunk, [*COLUMNS, *extra]) for chunk in chunks)
    first = next(tables, None) or _arrow_table(arrow, EMPTY, list(COLUMNS))
    with parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            try:
                writer.write_table(table.cast(first.schema))
            except arrow.ArrowException as error:
                raise FormatError(f"a column changes its type midway ({error}): use the csv or jsonl format") from None


def read(path: Path) -> Iterator[Detections]:
    arrow, parquet = require("pyarrow", "analysis"), require("pyarrow.parquet", "analysis")
    try:
        with path.open("rb") as stream:
            for batch in parquet.ParquetFile(stream).iter_batches(CHUNK_ROWS):
                rows = batch.to_pylist()
                for row in rows:
                    row["contour"] = {name: row.pop(f"contour_{name}", None) or [] for name in ("time_s", "freq_hz")}
                yield from_rows(path, rows)
    except arrow.ArrowException as error:
        raise FormatError(f"{path}: damaged Parquet file: {error}") from None


def _arrow_table(arrow: Any, chunk: Detections, names: list[str]) -> Any:
    columns = {}
    for name in names:
        values = chunk.columns()[name]
        if values.dtype.kind == "O":
            columns[name] = arrow.array([cell(value, printable) or None for value in values], arrow.string())
        elif values.dtype.kind == "M":
            zone = "UTC" if name.endswith("utc") else None
            columns[name] = arrow.array(values.astype("datetime64[us]"), arrow.timestamp("us", zone), from_pandas=True)
        else:
            columns[name] = arrow.array(values, from_pandas=True)
    for name in ("contour_time_s", "contour_freq_hz"):
        columns[name] = arrow.ListArray.from_arrays(chunk.contour_offsets.astype(np.int32), getattr(chunk, name))
    return arrow.table(columns)
