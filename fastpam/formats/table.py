"""Tables with a header, as spreadsheets save them."""

import itertools
import os
import re
import statistics
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.errors import FormatError
from fastpam.formats import spelling
from fastpam.formats.cells import unguarded
from fastpam.formats.text import SAMPLE_ROWS, Row, read_rows

_ROWS_THAT_SHOW_THE_DECIMAL_MARK = 1000


@dataclass(frozen=True)
class Table:
    """Cells by column. Names are matched without regard to case, spaces and punctuation."""

    path: Path
    cells: dict[str, list[str]]
    lines: list[int]
    decimal_mark: str | None

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of these names that it has."""
        for name in names:
            alike = [name] if name in self.cells else [own for own in self.cells if _key(own) == _key(name)]
            if alike:
                return alike[0]
        return None

    def text(self, name: str) -> np.ndarray:
        """Strings, with None for empty cells."""
        return np.array([unguarded(cell.strip()) or None for cell in self._column(name)], object)

    def numbers(self, name: str) -> np.ndarray:
        """Floats, with NaN for empty cells and for NA and its like."""
        cells = self._column(name)
        if self.decimal_mark != ",":
            with suppress(ValueError):
                if "_" not in "".join(cells):  # Python would take 2024_05 for a number
                    return np.array([float(cell or "nan") for cell in cells])
        mark = spelling.decimal_mark(cells[:_ROWS_THAT_SHOW_THE_DECIMAL_MARK]) or self.decimal_mark
        return np.array(self._parsed(name, lambda cell: spelling.number(cell, mark)), np.float64)

    def lists(self, name: str) -> list[np.ndarray]:
        """An array for each cell of numbers separated by semicolons."""

        def parse(cell: str) -> np.ndarray:
            mark = "," if "," in cell else "."
            return np.array([spelling.number(part, mark) for part in unguarded(cell).split(";") if part.strip()])

        return self._parsed(name, parse)

    def times(self, name: str) -> np.ndarray:
        """``datetime64[us]``; those that state a zone are turned into UTC."""

        def parse(cell: str) -> Any:
            return None if cell.strip().lower() in spelling.MISSING else spelling.without_zone(spelling.moment(cell))

        return np.array(self._parsed(name, parse), "datetime64[us]")

    def values(self, name: str) -> np.ndarray:
        """Integers, floats or booleans if every cell is one. Otherwise text, with None for NA and empty cells."""
        filled = {cell.strip() for cell in self._column(name)}
        if filled and {cell.lower() for cell in filled} <= {"true", "false"}:
            return np.array([cell.strip().lower() == "true" for cell in self._column(name)])
        if filled and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", cell) for cell in filled):
            return np.array(list(map(int, self._column(name))))
        filled = {cell for cell in filled if cell.lower() not in spelling.MISSING}
        # Leading zeros and very many digits mark a code, which a float would spoil.
        if all(spelling.is_number(cell) and not re.fullmatch(r"0\d+|\d{17,}", cell) for cell in filled):
            return self.numbers(name)
        return np.array([None if text in ("NA", "#N/A") else text for text in self.text(name)], object)

    def others(self, used: Collection[str | None]) -> dict[str, np.ndarray]:
        """The values of every column but these."""
        return {name: self.values(name) for name in self.cells if name not in used}

    def _column(self, name: str) -> list[str]:
        own = self.find(name)
        if own is None:
            raise FormatError(f"{self.path}: no column {name!r} (it has {', '.join(map(repr, self.cells))})")
        return self.cells[own]

    def _parsed(self, name: str, parse: Callable[[str], Any]) -> list[Any]:
        parsed = []
        for line, cell in zip(self.lines, self._column(name), strict=True):
            try:
                parsed.append(parse(cell))
            except (ValueError, OverflowError) as error:
                place = f"line {line}, column {self.find(name)!r}"
                raise FormatError(f"{self.path}: {place}: {cell[:40]!r} {error}") from None
        return parsed


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a table separated by commas, semicolons, tabs or bars, gzipped or not.

    Decimal commas, a byte-order mark, titles, empty rows, short rows, repeated headers and a total are understood.
    """
    (table,) = read_tables(path)
    return table


def read_tables(path: str | os.PathLike[str], rows_each: int | None = None) -> Iterator[Table]:
    """The same, in one or more pieces."""
    path = Path(path)
    rows = read_rows(path)
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    if not sample:
        raise FormatError(f"{path}: holds no table")
    position = _header_position(sample)
    header = sample[position][1]
    body = (row for row in _without_total(itertools.chain(sample[position + 1 :], rows)) if row[1] != header)
    batch = list(itertools.islice(body, rows_each))
    mark = spelling.decimal_mark(cell for _, cells in batch[:_ROWS_THAT_SHOW_THE_DECIMAL_MARK] for cell in cells)
    while True:
        yield Table(path, _columns(path, header, batch), [line for line, _ in batch], mark)
        if not (batch := list(itertools.islice(body, rows_each))):
            return


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name that is already used gets a number."""
    seen, unique = set(taken), []
    for name in names:
        numbered = itertools.chain([name], (f"{name}_{count}" for count in itertools.count(2)))
        unique.append(next(candidate for candidate in numbered if candidate not in seen))
        seen.add(unique[-1])
    return unique


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _header_position(sample: list[Row]) -> int:
    """Title lines are shorter than the table's rows. If those are all longer, the header is the last line of words."""
    widths = [len(cells) for _, cells in sample]
    usual = statistics.median_high([width for width in widths if width > 1] or [1])
    position = next(position for position, width in enumerate(widths) if width >= usual)
    numeric = [any(map(spelling.is_number, cells)) for _, cells in sample[: position + 1]]
    return position - 1 if position and numeric[-1] and not numeric[-2] and widths[position - 1] > 1 else position


def _without_total(rows: Iterable[Row]) -> Iterator[Row]:
    """A spreadsheet's last row may sum up the others."""
    for row, following in itertools.pairwise(itertools.chain(rows, [None])):
        if row and (following or _key(row[1][0]) not in ("total", "totals", "grandtotal", "sum")):
            yield row


def _columns(path: Path, header: list[str], rows: list[Row]) -> dict[str, list[str]]:
    for line, cells in rows:
        if len(cells) > len(header):
            raise FormatError(f"{path}: line {line} has {len(cells)} cells under a header of {len(header)}")
    columns = [[cells[index] if index < len(cells) else "" for _, cells in rows] for index in range(len(header))]
    named = [
        (unguarded(name.strip()) or f"column_{index + 1}", cells)
        for index, (name, cells) in enumerate(zip(header, columns, strict=True))
        if name.strip() or any(cells)
    ]
    return dict(zip(unique_names(name for name, _ in named), (cells for _, cells in named), strict=True))
