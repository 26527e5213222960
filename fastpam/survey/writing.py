"""Results into a survey."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.archive.tasks import Result, Stretch
from fastpam.audio.clock import utc_and_clock
from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.survey import database, rows
from fastpam.survey.reading import Survey

# A call that is found again within this, after its audio or its neighbours changed, keeps its id.
_SAME_CALL_S = 0.05


@contextmanager
def writable(path: str | os.PathLike[str], settings: dict[str, Any], overwrite: bool = False) -> Iterator[Survey]:
    """The survey at ``path``, made if need be, with this process as its only detector."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise FormatError(f"{path}: is not a file, so it cannot hold a survey")
    with database.only_writer(path):
        # Asking first lets SQLite undo whatever a killed writer left half done.
        known = database.is_survey(path)
        if overwrite:
            if known:
                _refuse_reviewed(path)
            path.unlink(missing_ok=True)
        if not path.exists() or path.stat().st_size == 0:
            database.create(path, settings)
        elif not known:
            raise FormatError(f"{path}: exists already and is no survey; choose another name, or pass --overwrite")
        with Survey(path) as survey:
            if difference := next(_differences(survey.settings, settings), None):
                cure = "choose another survey" + ", or give its own model with --model" * (".model was" in difference)
                raise FormatError(f"{path}: was made with other settings ({difference}); {cure}")
            yield survey


def _refuse_reviewed(path: Path) -> None:
    """Detection can be run again, and a person's work cannot."""
    with Survey(path) as survey:
        if survey.query("SELECT 1 FROM actions WHERE undone_by IS NULL LIMIT 1"):
            raise FormatError(f"{path}: holds decisions made in review; choose another name, or delete it yourself")


def add_span(connection: sqlite3.Connection, run: str | None, span: tuple[Any, Any], digest: str | None) -> int:
    return connection.execute("INSERT INTO spans VALUES (NULL, ?, ?, ?, ?)", (run, *span, digest)).lastrowid or 0


def save_result(connection: sqlite3.Connection, span_id: int, result: Result, file_ids: Mapping[Any, int]) -> None:
    def cells(stretch: Stretch) -> tuple[Any, ...]:
        times = rows.from_times(utc_and_clock(stretch.start))
        return span_id, file_ids[stretch.name], stretch.start_s, stretch.end_s, *times

    effort = [(*cells(part), part.error) for part in result.effort]
    spectra = [(*cells(part), np.asarray(part.levels_db, "<f2").tobytes()) for part in result.spectra]
    connection.executemany("INSERT INTO effort VALUES (?, ?, ?, ?, ?, ?, ?)", effort)
    connection.executemany("INSERT INTO spectra VALUES (?, ?, ?, ?, ?, ?, ?)", spectra)
    if len(found := result.found):
        row_files = [file_ids[name] for name in found.file]
        rows.store(connection, found, row_files, ids=_earlier_ids(connection, found, row_files), span_id=span_id)


def withdraw(connection: sqlite3.Connection, parts: Iterable[tuple[int, int]]) -> None:
    """Take back what spans found in files, given as pairs of their ids, so that it can be analysed again."""
    for part in parts:
        connection.execute("UPDATE detections SET superseded = 1 WHERE span_id = ? AND +file_id = ?", part)
        connection.execute("DELETE FROM effort WHERE span_id = ? AND file_id = ?", part)
        connection.execute("DELETE FROM spectra WHERE span_id = ? AND file_id = ?", part)
        connection.execute("UPDATE spans SET digest = NULL WHERE id = ?", part[:1])
        connection.execute(
            "DELETE FROM spans WHERE id = ?1 AND id NOT IN (SELECT span_id FROM effort WHERE span_id = ?1)", part[:1]
        )


def _earlier_ids(connection: sqlite3.Connection, found: Detections, row_files: list[int]) -> list[int | None]:
    query = """SELECT id FROM detections WHERE superseded AND file_id = ?1 AND start_s BETWEEN ?2 - ?8 AND ?2 + ?8
        AND abs(end_s - ?3) <= ?8 AND low_hz <= ?5 AND high_hz >= ?4 AND channel = ?6 AND label IS ?7
        ORDER BY abs(start_s - ?2) + abs(end_s - ?3) + (abs(low_hz - ?4) + abs(high_hz - ?5)) / 1e5, id"""
    columns = (found.start_s, found.end_s, found.low_hz, found.high_hz, found.channel, found.label)
    taken: set[int | None] = set()
    ids = []
    for row in zip(row_files, *(column.tolist() for column in columns), strict=True):
        candidates = connection.execute(query, (*row, _SAME_CALL_S)).fetchall()
        ids.append(next((row_id for (row_id,) in candidates if row_id not in taken), None))
        taken.add(ids[-1])
    return ids


def _differences(kept: Any, asked: Any, name: str = "") -> Iterator[str]:
    if isinstance(kept, dict) and isinstance(asked, dict):
        for key in {**kept, **asked}:
            yield from _differences(kept.get(key), asked.get(key), f"{name}.{key}".removeprefix(".pipeline"))
    elif kept != asked:
        yield f"{name.lstrip('.')} was {_brief(kept)}, not {_brief(asked)}"


def _brief(value: Any) -> str:
    return "unset" if value is None else f"{value!r:.60}"
