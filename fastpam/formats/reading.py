"""Any label file to Detections. Its content says which format it is."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.formats import audacity, jsonl, own, parquet, points, raven, silbido
from fastpam.formats.chunks import CHUNK_ROWS
from fastpam.formats.table import read_table, read_tables
from fastpam.formats.text import open_text, read_rows, refuse_pipe

_KNOWN = "Raven, Audacity, silbido, ROCCA, contour points, or fastpam's CSV, JSON Lines or Parquet"


class NotLabelsError(FormatError):
    """A file is of no format that holds labels, as opposed to being a faulty one."""


def read(path: str | os.PathLike[str], *, label_column: str | None = None) -> Detections:
    """Read a label file of any known format. ``label_column`` names the column that holds the labels."""
    return Detections.concatenate(read_chunks(path, label_column=label_column))


def read_chunks(path: str | os.PathLike[str], *, label_column: str | None = None) -> Iterator[Detections]:
    """The same rows in pieces; fastpam's own formats are read in flat memory."""
    path = Path(path)
    refuse_pipe(path)
    with path.open("rb") as stream:
        head = stream.read(1024)
    if head.startswith(parquet.MAGIC):
        chunks = parquet.read(path)
    elif head.startswith(silbido.MAGIC) or (head[:1] in (b"", b"\0") and path.suffix.lower() in silbido.SUFFIXES):
        chunks = iter([silbido.read(path)])
    elif b"\0" in head and path.suffix.lower() != ".gz" and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        hint = "save the sheet as 'CSV UTF-8'" if head.startswith(b"PK") else f"fastpam reads {_KNOWN}"
        raise NotLabelsError(f"{path}: not a label file: {hint}")
    elif (opening := _opening(path)).startswith("{"):
        is_row = '"start_s"' in opening.partition("\n")[0] or path.suffix.lower() != ".json"
        graded = re.search(r'"(contours|pulsed|ignore)"\s*:\s*\[', opening) or not is_row
        chunks = iter([jsonl.read_graded(path)]) if graded else jsonl.read(path)
    elif opening.startswith("[") and path.suffix.lower() in (".json", ".jsonl"):
        raise NotLabelsError(f"{path}: is a JSON list; JSON Lines has one object a line, and no brackets round them")
    else:
        first = next(read_rows(path), None)
        if first and not audacity.recognises(first[1], tabbed="\t" in opening):
            yield from _read_table(path, label_column)
            return
        chunks = iter([audacity.read(path)])
    for chunk in chunks:
        yield relabelled(chunk, label_column, path)


def relabelled(chunk: Detections, label_column: str | None, path: Path) -> Detections:
    if label_column in (None, "label") or not len(chunk):
        return chunk
    if label_column not in chunk.extra:
        raise FormatError(f"{path}: no column {label_column!r} to take labels from")
    return chunk.assign(label=[None if value is None else str(value) for value in chunk.extra[label_column]])


def _opening(path: Path) -> str:
    with open_text(path) as stream:
        return stream.read(4096).lstrip()


def _read_table(path: Path, label_column: str | None) -> Iterator[Detections]:
    tables = read_tables(path, CHUNK_ROWS)
    first = next(tables)
    for format in (raven, points):
        if format.recognises(first):
            yield format.read(first if len(first) < CHUNK_ROWS else read_table(path), label_column)
            return
    if not own.recognises(first):
        columns = ", ".join(repr(name[:30]) for name in first.names[:6])
        raise NotLabelsError(f"{path}: not a label file (it starts with {columns}): fastpam reads {_KNOWN}")
    for table in itertools.chain([first], tables):
        yield own.read(table, label_column)
