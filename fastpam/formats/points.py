"""Tables with a row for each point of a contour: ROCCA's, and those with a column that says which whistle."""

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.formats import own
from fastpam.formats.assembly import assemble_contours
from fastpam.formats.table import Table

# Each name, and what its values are divided by to give seconds or Hz.
_TIMES = {"time_s": 1, "time_ms": 1000, "time_sec": 1, "time": 1, "t": 1}
_FREQUENCIES = {
    f"{name}{unit}": divisor
    for name in ("freq", "frequency", "peak_frequency", "peak_freq", "f")
    for unit, divisor in (("_hz", 1), ("_khz", 0.001), ("", 1))
}
_IDENTITIES = ("whistle_id", "contour_id", "tonal_id", "call_id", "whistle", "contour", "selection", "id")
_EPOCH_S = 1e8  # three years: a later time is a date, and no place in a file


def recognises(table: Table) -> bool:
    """A table of boxes may have a time and a frequency among its other columns."""
    boxes = own.recognises(table) and not (table.find("time_s") and table.find("freq_hz"))
    return bool(table.find(*_TIMES) and table.find(*_FREQUENCIES)) and not boxes


def read(table: Table, label_column: str | None = None) -> Detections:
    """Contours keep the order in which they first appear. Other columns are kept if they are constant in each."""
    time_column, frequency_column = (
        next(name for name in names if table.find(name)) for names in (_TIMES, _FREQUENCIES)
    )
    times, freqs = table.numbers(time_column), table.numbers(frequency_column) / _FREQUENCIES[frequency_column]
    if (blank := np.isnan(times) | np.isnan(freqs)).any():
        raise FormatError(f"{table.path}: line {table.lines[blank.argmax()]} has no time or no frequency")
    sources = own.sources_in(table, label_column)
    columns = own.typed_columns(table, sources)
    others = table.others({table.find(time_column), table.find(frequency_column), *sources.values()})

    identity = table.find(*_IDENTITIES) or next((name for name in others if name.lower().endswith("id")), None)
    keys = [table.text(name) for name in (identity, table.find("file", "file_annot"), sources.get("channel")) if name]
    numbers: dict[tuple[str, ...], int] = {}
    owner = np.array([numbers.setdefault(key[1:], len(numbers)) for key in zip(times, *keys, strict=True)], int)
    order = np.argsort(owner, kind="stable")
    pieces = np.split(order, np.flatnonzero(np.diff(owner[order])) + 1) if len(order) else []
    if not identity and any((np.diff(times[piece]) < 0).any() for piece in pieces):
        raise FormatError(f"{table.path}: time runs backwards, and no whistle_id column tells the contours apart")
    firsts = np.array([piece[0] for piece in pieces], int)

    columns = {name: values[firsts] for name, values in columns.items()}
    extra = {name: values[firsts] for name, values in others.items() if _same(values, values[firsts][owner])}
    per_second = _TIMES[time_column]
    if len(times) and times.min() / per_second > _EPOCH_S:
        columns["start_utc"] = np.round(times[firsts] * (1e6 / per_second)).astype("datetime64[us]")
        times = times - times.min()
    contours = [(times[piece] / per_second, freqs[piece]) for piece in pieces]
    return assemble_contours(table.path, contours, extra, **columns)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
