"""Detections to and from a survey's rows."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastpam.detections import COLUMNS, Detections

VALUES = (*(name for name in COLUMNS if name != "file"), "level_db")
REVIEW = ("review", "reviewer", "reviewed_utc", "note")
# What `to_detections` takes: columns of the view `calls`, and after them perhaps those of REVIEW.
FIELDS = ("id", "file_id", *VALUES, "contour")
_ORDER = "start_s, channel, end_s, low_hz, high_hz, label, id"
_NOT_A_TIME = np.iinfo(np.int64).min


def pages(
    connection: sqlite3.Connection,
    view: str,
    fields: Sequence[str],
    file_id: int,
    condition: str,
    parameters: Sequence[Any],
    size: int,
) -> Iterator[list[Any]]:
    """One file's rows in order. No statement stays open between pages, so a slow reader holds up no writer."""
    select = f"SELECT {', '.join(fields)} FROM {view} WHERE file_id = ? AND ({condition}) AND start_s"
    after = -np.inf
    while True:
        query = f"{select} > ? ORDER BY {_ORDER} LIMIT ?"
        page = connection.execute(query, (file_id, *parameters, after, size)).fetchall()
        if len(page) < size:
            yield page
            return
        after = page[-1][FIELDS.index("start_s")]
        tied = connection.execute(f"{select} = ? ORDER BY {_ORDER}", (file_id, *parameters, after)).fetchall()
        yield [row for row in page if row[FIELDS.index("start_s")] < after] + tied


def to_detections(rows: Sequence[Any], names: Mapping[int, str], extra: Sequence[str] = ()) -> Detections:
    """``extra`` names the fields to keep beyond the usual columns: ``id``, ``level_db`` and those of ``REVIEW``."""
    fields = (*FIELDS, *REVIEW)
    cells = dict(zip(fields, zip(*rows, strict=True) if rows else [()] * len(fields), strict=False))
    contours = [blob or b"" for blob in cells["contour"]]
    points = np.frombuffer(b"".join(contours), "<f8").reshape(-1, 2)
    columns: dict[str, Any] = {name: cells[name] for name in COLUMNS if name != "file"}
    columns |= {name: to_times(cells[name]) for name in ("start_utc", "start_clock")}
    for name in extra:
        dtype = {"id": np.int64, "level_db": np.float64}.get(name, object)
        columns[name] = to_times(cells[name]) if name == "reviewed_utc" else np.array(cells[name], dtype)
    return Detections.build(
        file=[names[file_id] for file_id in cells["file_id"]],
        contour_offsets=np.cumsum([0, *map(len, contours)]) // 16,
        contour_time_s=points[:, 0].copy(),
        contour_freq_hz=points[:, 1].copy(),
        **columns,
    )


def store(
    connection: sqlite3.Connection,
    found: Detections,
    file_ids: Sequence[int],
    *,
    ids: Sequence[int | None] | None = None,
    span_id: int | None = None,
    origin: str | None = None,
) -> list[int]:
    """Add rows, or replace those whose ``ids`` are given; inside a transaction. Returns every row's id."""
    (last,) = connection.execute("SELECT coalesce(max(id), 0) FROM detections").fetchone()
    fresh = iter(range(last + 1, last + 1 + len(found)))
    row_ids = [known or next(fresh) for known in ids or [None] * len(found)]
    columns = {"level_db": np.full(len(found), np.nan)} | found.columns()
    values = zip(row_ids, file_ids, *(_cells(columns[name]) for name in VALUES), strict=True)
    changing = ", ".join(("span_id", "superseded", "origin", "file_id", *VALUES))
    connection.executemany(
        f"INSERT INTO detections (id, {changing}) VALUES (?1, ?2, 0, ?3, ?4{', ?' * len(VALUES)}) ON CONFLICT DO UPDATE"
        f" SET ({changing}) = (excluded.{changing.replace(', ', ', excluded.')})",
        ((row_id, span_id, origin, *rest) for row_id, *rest in values),
    )
    contours = zip(row_ids, found.contours(), strict=True)
    connection.executemany(
        "INSERT OR REPLACE INTO contours VALUES (?, ?)",
        ((row_id, contour_blob(*contour)) for row_id, contour in contours if len(contour[0])),
    )
    return row_ids


def contour_blob(time_s: Any, freq_hz: Any) -> bytes:
    return np.column_stack([time_s, freq_hz]).astype("<f8").tobytes()


def to_times(microseconds: Sequence[int | None]) -> np.ndarray:
    return np.array([_NOT_A_TIME if value is None else value for value in microseconds], np.int64).view("M8[us]")


def from_times(times: Any) -> list[int | None]:
    microseconds = np.asarray(times, "M8[us]").view(np.int64).tolist()
    return [None if value == _NOT_A_TIME else value for value in microseconds]


def _cells(column: np.ndarray) -> list[Any]:
    """SQLite itself stores NaN as NULL."""
    return from_times(column) if column.dtype.kind == "M" else column.tolist()
