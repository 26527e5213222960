"""The time spans of a table of conditions, put on one clock with the whistles."""

from datetime import datetime
from typing import Any

import numpy as np

from fastpam.analysis.tables import DataFrame, find, is_numeric, plain_name, texts
from fastpam.formats import spelling

_DAY_S = 86_400
_EDGES = [
    (first + ending, last + ending)
    for ending in ("_utc", "_time_utc", "_clock", "_s", "_time_s", "_time", "_datetime", "")
    for first, last in (("start", "end"), ("start", "stop"), ("begin", "end"), ("from", "to"))
]


def span_columns(conditions: DataFrame) -> list[str]:
    """The columns of starts and ends, or none."""
    for first, last in _EDGES:
        if (start := find(conditions, [first])) and (end := find(conditions, [last])):
            return [start, end]
    return []


def span_times(whistles: DataFrame, starts: Any, ends: Any, *, by_file: bool) -> tuple[np.ndarray, ...]:
    """Whistles' starts and the spans' edges, in seconds on one clock."""
    if texts(starts).isna().any() or texts(ends).isna().any():
        raise ValueError(f"a row has no {starts.name} or no {ends.name}")
    if is_numeric(starts) and is_numeric(ends):
        if plain_name(starts.name).endswith(("utc", "clock", "datetime")):
            raise ValueError(f"{starts.name} holds numbers: format its cells like 2024-12-31 23:59:59")
        if not by_file and whistles["file"].nunique() > 1:
            raise ValueError(f"{starts.name} counts seconds into a recording, and no column 'file' says which")
        times, edges = whistles["start_s"].to_numpy(float), np.array([starts, ends], float)
    else:
        moments = [_moment(cell, values.name) for values in (starts, ends) for cell in texts(values)]
        zoned = {moment.tzinfo is not None or plain_name(starts.name).endswith("utc") for moment in moments}
        if len(zoned) > 1:
            raise ValueError("some times state a zone and some do not")
        clock = whistles["start_utc"].dt.tz_localize(None) if True in zoned else whistles["start_clock"]
        if len(clock) and clock.isna().all():
            raise ValueError(_no_shared_clock(whistles))
        times = _seconds(clock)
        edges = _seconds(list(map(spelling.without_zone, moments))).reshape(2, -1)
        if all(len(cell) <= len("2024-12-31") for values in (starts, ends) for cell in texts(values)):
            edges[1] += _DAY_S  # from Monday to Friday takes in Friday
    if (backwards := edges[1] < edges[0]).any():
        raise ValueError(f"the span that starts at {starts[backwards].iloc[0]} ends before it starts")
    return times, edges[0], edges[1]


def _moment(cell: str, name: str) -> datetime:
    try:
        return spelling.moment(cell)
    except ValueError as error:
        raise ValueError(f"column {name!r}: {cell[:40]!r} {error}") from None


def _seconds(moments: Any) -> np.ndarray:
    return (np.array(moments, "datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _no_shared_clock(whistles: DataFrame) -> str:
    if whistles["start_utc"].notna().any():
        return "its times state no zone: name the columns start_utc and end_utc, or end each time like +02:00"
    if whistles["start_clock"].notna().any():
        return "its times state a zone and the recordings' do not: detect with --timezone, or give recorder times"
    return "the whistles have no date and time: join by 'file', with 'start_s' and 'end_s' for spans"
