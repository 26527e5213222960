"""A survey, opened."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from fastpam.audio import Clock, Recording
from fastpam.audio.recording import unusable
from fastpam.audio.spectra import BAND_EDGES_HZ
from fastpam.detections import Detections
from fastpam.errors import AudioError, FormatError
from fastpam.survey import database, rows
from fastpam.survey.files import SurveyFile, load_files

_CHUNK_ROWS = 5000
_STRETCH = "file_id, start_s, end_s, start_utc, start_clock"


class Survey:
    """The files, effort, detections and settings in a survey. It can be read while detection is writing to it.

    Give each thread its own: they would otherwise share their transactions.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.folder = str(self.path.resolve().parent)
        self.connection = database.connect(self.path)
        self.about: dict[str, Any] = {key: json.loads(value) for key, value in self.query("SELECT * FROM about")}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    @property
    def settings(self) -> dict[str, Any]:
        """What made the rows. ``pipeline`` holds the preset's settings and the models' hashes."""
        return self.about["settings"]

    @property
    def clock(self) -> Clock:
        return Clock(self.settings.get("timezone"), self.settings.get("name_pattern"))

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with database.explained(self.path):
            return self.connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Waits for any other writer, and is on the disk when it ends. Keep it short: it holds the others up."""
        with database.explained(self.path), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    def files(self, ids: Iterable[int] | None = None) -> list[SurveyFile]:
        """In order of name."""
        with database.explained(self.path):
            if ids is None:
                return load_files(self.connection)
            return load_files(self.connection, "id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def file(self, name: str) -> SurveyFile:
        with database.explained(self.path):
            found = load_files(self.connection, "name = ?", name)
        if not found:
            raise FormatError(f"{self.path}: has no file {name!r}")
        return found[0]

    def recording(self, name: str) -> Recording:
        """The audio of one of the survey's files."""
        file = self.file(name)
        place = file.place(self.folder)
        if not place or not file.frames:
            raise AudioError(file.error or f"{name}: the survey does not hold its audio")
        if not Path(place).is_file():
            raise unusable(place, f"is not there; if the archive has moved, run: fastpam relocate {self.path} FOLDER")
        return file.recording(Path(place))

    def count(self) -> int:
        """Of the rows in the view ``calls``, from an index: counting the view itself reads every row."""
        query = """SELECT (SELECT count(*) FROM detections WHERE NOT superseded)
            + coalesce(sum((review IN ('accepted', 'unsure')) - (NOT superseded)), 0)
            FROM decisions CROSS JOIN detections USING (id) WHERE current"""
        return self.query(query)[0][0]

    def detections(self, **filters: Any) -> Detections:
        """All the rows that ``chunks`` gives."""
        return Detections.concatenate(self.chunks(**filters))

    def chunks(
        self,
        *,
        files: Iterable[str] | None = None,
        labels: Iterable[str] | None = None,
        min_score: float | None = None,
        since: Any = None,
        until: Any = None,
        ids: bool = False,
        predicted: bool = False,
        size: int = _CHUNK_ROWS,
    ) -> Iterator[Detections]:
        """Rows in order of file and time, about ``size`` at once. ``ids`` adds the column ``id``.

        ``since`` and ``until`` (not included) are compared with ``start_utc``, or else with ``start_clock``.
        Rows without a score pass ``min_score``. The rows are as review has left them, and once anything is decided
        they have the columns ``review``, ``reviewer``, ``reviewed_utc`` and ``note``; ``predicted`` gives them as they
        were before.
        """
        tests = {
            "label IN (SELECT value FROM json_each(?))": None if labels is None else json.dumps(_names(labels)),
            "coalesce(score >= ?, 1)": min_score,
            "coalesce(start_utc, start_clock) >= ?": rows.from_times([since])[0],
            "coalesce(start_utc, start_clock) < ?": rows.from_times([until])[0],
        }
        tests = {test: value for test, value in tests.items() if value is not None}
        condition, parameters = " AND ".join(tests) or "1", list(tests.values())
        review = rows.REVIEW if not predicted and self.query("SELECT 1 FROM decided LIMIT 1") else ()
        view, fields = "calls" if review else "predicted", (*rows.FIELDS, *review)
        extra = [*["level_db"] * (self.settings.get("calibration_db") is not None), *["id"] * ids, *review]
        wanted = None if files is None else set(_names(files))
        names = {file_id: name for file_id, name in self._names().items() if wanted is None or name in wanted}
        gathered: list[Any] = []
        with database.explained(self.path):
            for file_id in names:
                for page in rows.pages(self.connection, view, fields, file_id, condition, parameters, size):
                    gathered += page
                    if len(gathered) >= size:
                        yield rows.to_detections(gathered, names, extra)
                        gathered = []
        if gathered:
            yield rows.to_detections(gathered, names, extra)

    def effort(self) -> dict[str, np.ndarray]:
        """Columns ``file``, ``start_s``, ``end_s``, ``start_utc``, ``start_clock`` and ``error`` of unbroken stretches.

        ``error`` is None where the audio was analysed. Audio that is in no stretch has not been reached.
        """
        merged: list[list[Any]] = []
        query = f"SELECT {_STRETCH}, effort.error FROM effort JOIN files ON id = file_id ORDER BY name, start_s"
        for row in self.query(query):
            if merged and _continues(merged[-1], row):
                merged[-1][2] = row[2]
            else:
                merged.append(list(row))
        return self._stretches(merged) | {"error": np.array([row[-1] for row in merged], object)}

    def spectra(self, size: int = _CHUNK_ROWS) -> Iterator[dict[str, np.ndarray]]:
        """The spectral average of the first channel analysed, in chunks: the columns of ``effort``, and ``levels_db``.

        A row covers up to 30 s. ``levels_db`` is ``(rows, bands)`` between ``audio.spectra.BAND_EDGES_HZ``, in dB re
        full scale squared per Hz and NaN above Nyquist; adding ``settings["calibration_db"]`` gives dB re 1 uPa.
        """
        query, after = f"SELECT {_STRETCH}, levels_db, rowid FROM spectra WHERE rowid > ? ORDER BY rowid LIMIT ?", 0
        while page := self.query(query, (after, size)):
            levels = np.full((len(page), len(BAND_EDGES_HZ) - 1), np.nan, np.float32)
            for row, (*_, blob, _) in zip(levels, page, strict=True):
                row[: len(blob) // 2] = np.frombuffer(blob, "<f2")
            yield self._stretches(page) | {"levels_db": levels}
            after = page[-1][-1]

    def _names(self) -> dict[int, str]:
        return dict(self.query("SELECT id, name FROM files ORDER BY name"))

    def _stretches(self, page: list[Any]) -> dict[str, np.ndarray]:
        names = self._names()
        return {
            "file": np.array([names[row[0]] for row in page], object),
            "start_s": np.array([row[1] for row in page], np.float64),
            "end_s": np.array([row[2] for row in page], np.float64),
            "start_utc": rows.to_times([row[3] for row in page]),
            "start_clock": rows.to_times([row[4] for row in page]),
        }


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _continues(earlier: Sequence[Any], later: Sequence[Any]) -> bool:
    """The clock must run on too: a duty-cycled file jumps in time where its samples do not."""
    if (earlier[0], earlier[2], earlier[5]) != (later[0], later[1], later[5]):
        return False
    began, begins = (row[4] if row[3] is None else row[3] for row in (earlier, later))
    return began is None or begins is None or abs(begins - began - 1e6 * (earlier[2] - earlier[1])) < 1000
