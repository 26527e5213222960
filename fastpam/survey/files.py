"""A survey's record of one file, and finding that file again."""

import hashlib
import json
import os
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastpam.audio import Recording, Segment, open_recording, soundtrap
from fastpam.audio.recording import unusable

_SAMPLED_BYTES, _SAMPLED_PLACES = 4096, 5


class SurveyFile(NamedTuple):
    """A row of the table ``files``. Where ``error`` says why it could not be read, its length may be unknown."""

    id: int
    name: str
    relative_path: bytes | None
    absolute_path: bytes | None
    stamp: str | None
    fingerprint: str | None
    revision: int
    sample_rate: float | None
    channels: int | None
    frames: int | None
    dtype: str | None
    start: datetime | None
    start_source: str | None
    segments: tuple[Segment, ...]
    faults: tuple[str, ...]
    error: str | None

    @property
    def duration_s(self) -> float | None:
        return self.frames / self.sample_rate if self.frames and self.sample_rate else None

    def place(self, survey_folder: str) -> str | None:
        """Moved along with the survey, or else where it was last seen, there or not. None for a live stream."""
        if self.relative_path is None or self.absolute_path is None:
            return None
        last_seen = os.fsdecode(self.absolute_path)
        beside = os.path.normpath(os.path.join(survey_folder, os.fsdecode(self.relative_path)))  # noqa: PTH118
        if beside == last_seen or not Path(beside).exists():
            return last_seen
        return last_seen if Path(last_seen).exists() and fingerprint_of(Path(beside)) != self.fingerprint else beside

    def recording(self, path: Path) -> Recording:
        """As it was when its header was read. The file is not opened until samples are."""
        assert self.sample_rate and self.channels and self.frames and self.dtype
        reader = _LateReader(path, (self.sample_rate, self.channels, self.dtype), self.frames)
        format_and_length = (self.sample_rate, self.channels, self.frames, self.dtype)
        return Recording(path, *format_and_length, self.segments, reader, self.start, self.start_source, self.faults)


@dataclass(frozen=True)
class _LateReader:
    path: Path
    format: tuple[float, int, str]
    frames: int

    @cached_property
    def _opened(self) -> Recording:
        opened = open_recording(self.path)
        if (opened.sample_rate, opened.channels, opened.dtype) != self.format or opened.frames < self.frames:
            raise unusable(self.path, "has changed since it entered the survey")
        return opened

    def read(self, start: int, stop: int) -> np.ndarray:
        return self._opened.read(start, stop)


def load_files(connection: sqlite3.Connection, condition: str = "1", *parameters: Any) -> list[SurveyFile]:
    query = f"SELECT {', '.join(SurveyFile._fields)} FROM files WHERE {condition} ORDER BY name"
    return [_from_row(SurveyFile(*row)._asdict()) for row in connection.execute(query, parameters)]


def header_cells(recording: Recording) -> dict[str, Any]:
    return {
        "sample_rate": recording.sample_rate,
        "channels": recording.channels,
        "frames": recording.frames,
        "dtype": recording.dtype,
        "start": recording.start and recording.start.isoformat(),
        "start_source": recording.start_source,
        "segments": json.dumps(recording.segments, default=datetime.isoformat),
        "faults": json.dumps(recording.faults),
    }


def place_cells(absolute: str, survey_folder: str) -> dict[str, Any]:
    same_drive = os.path.splitdrive(absolute)[0] == os.path.splitdrive(survey_folder)[0]
    relative = os.path.relpath(absolute, survey_folder) if same_drive else absolute
    return {"relative_path": os.fsencode(relative.replace(os.sep, "/")), "absolute_path": os.fsencode(absolute)}


def save_file(connection: sqlite3.Connection, name: str, cells: dict[str, Any]) -> int:
    """Add a file or set some of its cells; returns its id."""
    changes = ", ".join(f"{column} = excluded.{column}" for column in ("name", *cells))
    query = f"INSERT INTO files ({', '.join(('name', *cells))}) VALUES (?{', ?' * len(cells)})"
    query += f" ON CONFLICT (name) DO UPDATE SET {changes} RETURNING id"
    return connection.execute(query, (name, *cells.values())).fetchall()[0][0]


def stamp_of(path: Path) -> str | None:
    """Changes when the file does, or when its log arrives. None if the file is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {'log' if soundtrap.log_of(path) else 'alone'}"


def fingerprint_of(path: Path) -> str | None:
    """Of the size and of a few stretches of the content: a copy has the same."""
    try:
        if not path.is_file():
            return None
        with path.open("rb", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            digest = hashlib.sha256(str(size).encode())
            for place in range(_SAMPLED_PLACES):
                file.seek(max(size - _SAMPLED_BYTES, 0) * place // (_SAMPLED_PLACES - 1))
                digest.update(file.read(_SAMPLED_BYTES))
    except OSError:
        return None
    return digest.hexdigest()[:32]


def _from_row(cells: dict[str, Any]) -> SurveyFile:
    segments = json.loads(cells["segments"] or "[]")
    cells["segments"] = tuple(Segment(first, frames, _moment(start)) for first, frames, start in segments)
    cells["faults"] = tuple(json.loads(cells["faults"] or "[]"))
    cells["start"] = _moment(cells["start"])
    return SurveyFile(**cells)


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
