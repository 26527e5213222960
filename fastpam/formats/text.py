"""Text files as rows of cells, whatever their separator."""

import csv
import gzip
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from fastpam.errors import FormatError

Row = tuple[int, list[str]]  # the line's number, and its cells
SAMPLE_ROWS = 50


def refuse_pipe(path: Path) -> None:
    """Telling the format takes a first look, and a pipe would lose what was looked at."""
    if path.exists() and not path.is_file():
        raise FormatError(
            f"{path}: is a folder, not a file" if path.is_dir() else f"{path}: is not a file: save it first"
        )


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    refuse_pipe(path)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as stream:
            yield stream
    except UnicodeError:
        raise FormatError(f"{path}: not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'") from None
    except (csv.Error, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise FormatError(f"{path}: damaged: {error}") from None


def read_rows(path: Path) -> Iterator[Row]:
    """The rows that hold anything, without their trailing empty cells."""
    with open_text(path) as stream:
        sample = list(itertools.islice((line for line in stream if line.strip(",;|\t\r\n ")), SAMPLE_ROWS))
        stream.seek(0)
        for line, cells in _split(stream, _separator(sample)):
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield line, cells


def _separator(sample: list[str]) -> str:
    """Bare tabs are never part of a value. Of the others, take the one that gives most rows one length."""
    if 2 * sum("\t" in re.sub(r'"[^"]*"', "", line) for line in sample) >= len(sample):
        return "\t"

    def agreeing_rows(separator: str) -> int:
        lengths: Counter[int] = Counter()
        with suppress(csv.Error):
            lengths.update(len(cells) for cells in csv.reader(sample, delimiter=separator) if len(cells) > 1)
        return max(lengths.values(), default=0)

    return max("\t;,|", key=agreeing_rows)


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == "\t":  # Raven and Audacity do not quote, so a stray quote must not swallow the next lines
        for number, line in enumerate(lines, 1):
            cells = line.rstrip("\r\n").split("\t")
            yield number, list(map(_unquoted, cells)) if '"' in line else cells
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise csv.Error(f"line {reader.line_num}: {error} (is a quote left open?)") from None


def _unquoted(cell: str) -> str:
    inside = cell[1:-1]
    whole = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if whole else cell
