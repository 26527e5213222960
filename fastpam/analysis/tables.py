"""Tables as DataFrames, and their columns as numbers or as text."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastpam.errors import FormatError, SettingsError, require, unknown
from fastpam.formats import read_table, spelling
from fastpam.survey import is_survey

pd = require("pandas", "analysis")
DataFrame: TypeAlias = Any
TableSource: TypeAlias = DataFrame | str | os.PathLike[str]

FILE_COLUMNS = ("file", "filename", "file_name", "file_annot", "recording", "audio_file", "begin_file", "path", "wav")
# "None" and "-" are left alone: they name real groups, such as no net.
_NO_GROUP = ("", "na", "n/a", "#n/a", "nan", "null", "#div/0!", "#value!", "#num!", "#ref!", "#name?")


def as_table(source: TableSource) -> DataFrame:
    """From a DataFrame, JSON Lines, Parquet, or text as a spreadsheet saves it."""
    if not isinstance(source, str | os.PathLike):
        return source.reset_index(drop=not any(source.index.names)).rename(columns=str)
    path = Path(source)
    if is_survey(path):
        raise FormatError(f"{path}: is a survey; make a table of it with 'fastpam whistles features'")
    try:
        if path.suffix.lower() == ".parquet":
            return as_table(pd.read_parquet(path))
        if path.suffix.lower() == ".jsonl":
            with path.open(encoding="utf-8-sig") as stream:
                return as_table(pd.DataFrame([json.loads(line) for line in stream if line.strip()]))
    except ValueError as error:
        raise FormatError(f"{path}: cannot be read as {path.suffix}: {error}") from None
    table = read_table(path)
    # A SoundTrap's file name without its ending looks like a number.
    read = {name: table.text if plain_name(name) in FILE_COLUMNS else table.values for name in table.names}
    return pd.DataFrame({name: values(name) for name, values in read.items()})


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").casefold()


def is_identifier(name: str) -> bool:
    return plain_name(name).split("_")[-1] == "id"


def find(table: DataFrame, names: Iterable[str]) -> str | None:
    """The table's own spelling of the first of these columns that it has."""
    for name in names:
        alike = [name] if name in table else [own for own in table if plain_name(own) == plain_name(name)]
        if alike:
            return alike[0]
    return None


def column(table: DataFrame, name: str) -> str:
    if (own := find(table, [name])) is None:
        raise unknown("column", name, table.columns)
    return own


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def is_numeric(values: Any) -> bool:
    return values.dtype.kind in "fiu"


def numbers(values: Any) -> Any:
    """A Series of floats."""
    if is_numeric(values):
        return values.astype(float)
    cells = texts(values).fillna("")
    mark = spelling.decimal_mark(cells[:1000])

    def number(cell: str) -> float:
        try:
            return spelling.number(cell, mark)
        except ValueError as error:
            raise SettingsError(f"column {values.name!r}: {cell[:40]!r} {error}") from None

    return cells.map(number).astype(float)


def texts(values: Any) -> Any:
    """A Series of text, in which 8.0 is "8" and the usual spellings of "missing" are missing."""

    def text(value: Any) -> str | None:
        cell = str(int(value)) if isinstance(value, float) and value.is_integer() else " ".join(str(value).split())
        return None if cell.lower() in _NO_GROUP else unicodedata.normalize("NFC", cell)

    cells = [None if absent else text(value) for value, absent in zip(values.tolist(), values.isna(), strict=True)]
    return pd.Series(np.array(cells, object), values.index, object, values.name)


def folded(text: str) -> str:
    """What is left of a group's name without the ways of typing it: case, wide letters and a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def records(table: DataFrame) -> Iterable[dict[str, Any]]:
    """Rows one at a time, with None for every kind of missing value."""
    names = list(table)
    columns = [table[name].astype(object).where(table[name].notna(), None) for name in names]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
