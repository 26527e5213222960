"""Runs: audio that was recorded without a break, however it was cut into files."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastpam.audio.clock import Clock, utc_and_clock
from fastpam.audio.names import time_in_name
from fastpam.audio.recording import Recording
from fastpam.detections import Detections

# SoundTraps overlap or leave gaps of tens of milliseconds between files.
_JITTER_S = 0.1
# Over this long, the drift of a sample clock can add up until a time in whole seconds jumps by one.
_DRIFTING_S, _ROUNDING_S = 60, 0.999
_DATED_FOLDERS = re.compile(r"([\\/](19|20)\d\d[-_\d]*)([\\/][-_\d]+)*$")


class Piece(NamedTuple):
    """Unbroken frames of one file, ``offset`` frames into their run. ``name`` is the file's name in tables."""

    recording: Recording
    name: str | None
    first_frame: int
    frames: int
    start: datetime | None
    offset: int = 0

    @property
    def start_s(self) -> float:
        return self.first_frame / self.recording.sample_rate

    @property
    def end_s(self) -> float:
        return (self.first_frame + self.frames) / self.recording.sample_rate

    def cut(self, start: int, stop: int) -> "Piece":
        """The part that lies between two frames of the run."""
        skipped = max(start - self.offset, 0)
        return self._replace(
            first_frame=self.first_frame + skipped,
            frames=max(min(stop - self.offset, self.frames) - skipped, 0),
            start=self.start and self.start + timedelta(seconds=skipped / self.recording.sample_rate),
            offset=self.offset + skipped,
        )

    def read(self) -> np.ndarray:
        return self.recording.read(self.first_frame, self.first_frame + self.frames)


@dataclass(frozen=True)
class Run:
    """A ``Source`` of contiguous pieces. It may hold only those that one span needs."""

    pieces: list[Piece]
    frames: int

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "Run":
        placed, frames = [], 0
        for piece in pieces:
            placed.append(piece._replace(offset=frames))
            frames += piece.frames
        return cls(placed, frames)

    @property
    def sample_rate(self) -> float:
        return self.pieces[0].recording.sample_rate

    @property
    def channels(self) -> int:
        return self.pieces[0].recording.channels

    def between(self, start: int, stop: int) -> list[Piece]:
        """The pieces between two frames, cut to fit."""
        first = max(bisect_right(self.pieces, start, key=_offset) - 1, 0)
        cut = (piece.cut(start, stop) for piece in self.pieces[first : bisect_left(self.pieces, stop, key=_offset)])
        return [piece for piece in cut if piece.frames]

    def read(self, start: int, stop: int) -> np.ndarray:
        parts = [piece.read() for piece in self.between(start, stop)] or [self.pieces[0].recording.read(0, 0)]
        assert sum(map(len, parts)) == max(min(stop, self.frames) - start, 0), "read beyond the pieces that are held"
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def piece_numbers(self, seconds: np.ndarray) -> np.ndarray:
        """Which piece each time of the run lies in."""
        starts_s = [piece.offset / self.sample_rate for piece in self.pieces[1:]]
        return np.searchsorted(starts_s, seconds, side="right")

    def placed(self, found: Detections) -> Detections:
        """Rows timed from the start of the run, each given to the file where it starts and to that file's clock."""
        if not len(found):
            return found
        numbers, row_pieces = np.unique(self.piece_numbers(found.start_s), return_inverse=True)
        pieces = [self.pieces[number] for number in numbers]
        offsets_s = np.array([piece.offset / self.sample_rate for piece in pieces])[row_pieces]
        firsts_s = np.array([piece.start_s for piece in pieces])[row_pieces]
        starts = np.array([utc_and_clock(piece.start) for piece in pieces])[row_pieces]
        elapsed = np.round((found.start_s - offsets_s) * 1e6).astype("timedelta64[us]")
        moved = found.shifted(firsts_s - offsets_s)
        # Rounding removes the long tails of digits that the subtraction leaves.
        for times in (moved.start_s, moved.end_s, moved.contour_time_s):
            times.round(6, out=times)
        names = np.array([piece.name for piece in pieces], object)[row_pieces]
        return moved.assign(file=names, start_utc=starts[:, 0] + elapsed, start_clock=starts[:, 1] + elapsed)


def pieces_of(recording: Recording, name: str | None) -> list[Piece]:
    return [Piece(recording, name, *segment) for segment in recording.segments]


def join(pieces: Iterable[Piece], clock: Clock) -> list[Run]:
    """Every piece in one run, the files of each recorder in order of time."""
    runs: list[list[Piece]] = []
    for series in in_series(pieces, clock):
        for earlier, piece in zip([None, *series], series, strict=False):
            if earlier is None or not follows(earlier, piece):
                runs.append([])
            runs[-1].append(piece)
    return [Run.of(run) for run in runs]


def in_series(pieces: Iterable[Piece], clock: Clock) -> Iterator[list[Piece]]:
    """The pieces of each recorder, in order of time. A file without a time stands alone."""
    series: dict[object, list[Piece]] = {}
    for piece in pieces:
        path, start = piece.recording.path, piece.start
        series.setdefault((recorder_of(path, clock), bool(start.tzinfo)) if start else path, []).append(piece)
    for members in series.values():
        yield sorted(members, key=lambda piece: piece.start or datetime.min)


def recorder_of(path: Path, clock: Clock) -> tuple[str, str]:
    """What the files of one recorder share: their folder but for folders of dates, and their name but for its time."""
    folder, name = os.path.split(path)
    named = time_in_name(name, clock.name_pattern)
    rest = named.rest if named else re.sub(r"\d+(?=\.\w+$)", "", name)
    return _DATED_FOLDERS.sub("", os.sep + folder).rstrip(os.sep), rest.lower()


def gap_s(earlier: Piece, later: Piece) -> float | None:
    """The seconds between two pieces: negative for an overlap, 0 if within a recorder's jitter, None if unknown."""
    if not earlier.start or not later.start or bool(earlier.start.tzinfo) != bool(later.start.tzinfo):
        return None
    duration_s = earlier.frames / earlier.recording.sample_rate
    gap = (later.start - earlier.start).total_seconds() - duration_s
    rounded = duration_s >= _DRIFTING_S and earlier.start.microsecond == later.start.microsecond == 0
    return 0 if abs(gap) <= (_ROUNDING_S if rounded else min(_JITTER_S, duration_s / 10)) else round(gap, 6)


def follows(earlier: Piece, later: Piece) -> bool:
    one, other = earlier.recording, later.recording
    alike = (one.sample_rate, one.channels, one.dtype) == (other.sample_rate, other.channels, other.dtype)
    return alike and one is not other and gap_s(earlier, later) == 0


def _offset(piece: Piece) -> int:
    return piece.offset
