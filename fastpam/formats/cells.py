"""Values as the cells of a text table, and as JSON."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

# Apostrophes are part of the pattern so that text which already starts with one survives a round trip.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_BREAKS = re.compile(r"[\t\r\n]+")
BLANK_LABEL = " "  # crowsetta refuses an empty one


def printable(text: str) -> str:
    """Bytes of a file name that are not UTF-8 are spelled out."""
    return text.encode(errors="backslashreplace").decode()


def guarded(text: str) -> str:
    """Text that a spreadsheet shows and does not run."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


@lru_cache(maxsize=1024)
def comma_cell(text: str) -> str:
    text = guarded(text)
    return quoted(text) if _NEEDS_QUOTES.search(text) else text


@lru_cache(maxsize=1024)
def tab_cell(text: str) -> str:
    """Raven and Audacity cannot hold a tab or a line break. A spreadsheet would swallow an opening quote."""
    text = guarded(_BREAKS.sub(" ", text))
    return quoted(text) if text.startswith('"') else text


def time_texts(times: np.ndarray, zone: str = "") -> list[str]:
    """ISO 8601 to the millisecond, or to the microsecond where that holds more; empty where unknown."""
    if np.isnat(times).all():
        return [""] * len(times)
    texts = np.datetime_as_string(times, unit="us").tolist()
    return ["" if text == "NaT" else text.removesuffix("000") + zone for text in texts]


def zone_of(column: str) -> str:
    return "Z" if column.endswith("utc") else ""


def plain(value: Any, name: str = "") -> Any:
    """The value in JSON's types, with None for unknown."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime):
        naive = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return time_texts(np.array([naive], "datetime64[us]"), "Z" if value.tzinfo else zone_of(name))[0]
    if isinstance(value, np.datetime64):
        return time_texts(np.array([value], "datetime64[us]"), zone_of(name))[0] or None
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, dict):
        return {str(key): plain(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item, name) for item in value]
    return str(value)


def plain_column(values: np.ndarray, name: str) -> list[Any]:
    if values.dtype.kind == "M":
        return [text or None for text in time_texts(values, zone_of(name))]
    return [plain(value, name) for value in values.tolist()]


def cell(value: Any, escape: Callable[[str], str]) -> str:
    """One value of any type."""
    if isinstance(value, str):
        return escape(value)
    value = plain(value)
    if isinstance(value, dict):
        value = [f"{key}: {item}" for key, item in value.items()]
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    if value is None:
        return ""
    return repr(value) if isinstance(value, int | float) else escape(str(value))


def column_cells(values: np.ndarray, name: str, escape: Callable[[str], str]) -> list[str]:
    """A whole column. Numbers keep every digit."""
    if values.dtype.kind == "M":
        return time_texts(values, zone_of(name))
    if values.dtype.kind not in "fiu":
        return [escape(value) if type(value) is str else cell(value, escape) for value in values.tolist()]
    return numbers_text(values).replace("null", "").split(",") if len(values) else []


def numbers_text(values: np.ndarray) -> str:
    """Separated by commas, with null for unknown. orjson finds the shortest digits several times faster than repr."""
    values = np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()


def lines(columns: list[list[str]], separator: str) -> str:
    return "\n".join([*map(separator.join, zip(*columns, strict=True)), ""])
