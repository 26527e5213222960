"""Follows the files in a folder as a recorder writes them."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.audio import find_recordings, open_recording
from fastpam.audio.recording import printable
from fastpam.audio.runs import Piece, follows, gap_s, in_series, recorder_of
from fastpam.errors import AudioError
from fastpam.live.events import Block, Break, Event

_POLL_S = 0.2
_LISTING_SHARE = 0.05  # of the time, however many files there are
# The end of a growing file may be half-written metadata, so it waits until the file has been still for a while.
_HELD_BACK_FRAMES, _SETTLED_S = 4096, 1
_GIVE_UP_S = 30  # on a file that cannot be opened
_FORGET_S = 3600
_LAST_READ_S = 30  # of audio, once told to stop

# Gives each file's name in tables, and how many of its frames were analysed before.
Enrol = Callable[[list[Path]], list[tuple[str, int]]]


@dataclass
class _File:
    path: Path
    name: str
    done: int
    size: int | None = None
    changed: float = 0.0
    grew: bool = False
    pieces: list[Piece] = field(default_factory=list)
    error: str | None = None


@dataclass
class _Position:
    """Where a recorder's stream stands. ``piece`` is the whole of the one read last."""

    file: _File
    piece: Piece
    open: bool = True


class FolderFollower:
    """Reads what is there, then what comes. Contiguous files are one stream, as they are for ``detect``."""

    def __init__(self, folder: Path, job: Job, stall_s: float, observer: Observer, enrol: Enrol | None = None) -> None:
        self._folder, self._job, self._stall_s, self._observer = folder, job, stall_s, observer
        self._enrol = enrol or (lambda paths: [(printable(path), 0) for path in paths])
        self._seen: set[Path] = set()
        self._files: dict[Path, _File] = {}
        self._positions: dict[Hashable, _Position] = {}
        self._next_listing = 0.0

    def events(self, stop: threading.Event) -> Iterator[Event]:
        left_s, ending = _LAST_READ_S, False
        while not ending and left_s > 0:
            ending = stop.is_set()
            self._look(ending)
            for event in self._new_audio(ending):
                yield event
                left_s -= stop.is_set()
                if left_s <= 0:
                    break
            yield from self._idle_recorders()
            time.sleep(0 if ending else _POLL_S)
        yield from map(Break, self._positions)

    def _look(self, ending: bool) -> None:
        now = time.monotonic()
        listing = ending or now >= self._next_listing
        if listing:
            with suppress(AudioError):  # no recording yet
                found = set(find_recordings(self._folder)) - {self._folder}
                self._next_listing = now + (time.monotonic() - now) / _LISTING_SHARE
                if new := sorted(found - self._seen):
                    self._files.update(
                        {path: _File(path, *known) for path, known in zip(new, self._enrol(new), strict=True)}
                    )
                    self._seen.update(new)
        for file in list(self._files.values()):
            if listing or now - file.changed < _GIVE_UP_S:
                self._refresh(file, now)
            if file.error and (ending or now - file.changed > _GIVE_UP_S):
                self._observer.failed(file.error)
                file.error = None
            if now - file.changed > _FORGET_S and not _unread(file):
                del self._files[file.path]

    def _refresh(self, file: _File, now: float) -> None:
        try:
            status = file.path.stat()
        except OSError:  # renamed, or cleared away
            return
        if status.st_size == file.size:
            return
        file.grew = bool(file.pieces)
        file.changed = now if file.size is not None else now - min(max(time.time() - status.st_mtime, 0), _SETTLED_S)
        file.size = status.st_size
        try:
            file.pieces, file.error = self._job.pieces(open_recording(file.path, self._job.clock), file.name), None
        except AudioError as error:
            file.error = str(error)

    def _new_audio(self, ending: bool) -> Iterator[Event]:
        now = time.monotonic()
        for series in in_series((piece for file in self._files.values() for piece in _unread(file)), self._job.clock):
            for piece in series:
                file = self._files[piece.recording.path]
                growing = not ending and now - file.changed < _SETTLED_S
                yield from self._read(file, piece, piece.recording.frames - _HELD_BACK_FRAMES * growing)
                if growing:
                    break

    def _read(self, file: _File, piece: Piece, limit: int) -> Iterator[Event]:
        start, stop = max(file.done, piece.first_frame), min(limit, piece.first_frame + piece.frames)
        if stop <= start:
            return
        recorder = recorder_of(file.path, self._job.clock)
        if (last := self._positions.get(recorder)) and not _continues(last, file, piece):
            yield Break(recorder)
            if last.file is not file and (gap := gap_s(last.piece, piece)):
                self._observer.note(
                    f"{file.name}: begins after {'a gap' if gap > 0 else 'an overlap'} of {abs(gap):g} s"
                )
        self._positions[recorder] = _Position(file, piece)
        step = math.ceil(piece.recording.sample_rate)
        for first in range(start, stop, step):
            part = piece._replace(offset=piece.first_frame).cut(first, min(first + step, stop))
            file.done = first + part.frames
            try:
                yield Block(recorder, part, part.read())
            except AudioError as error:
                self._observer.failed(f"{error}; {part.start_s:.1f} to {part.end_s:.1f} s were not analysed")
                yield Break(recorder)

    def _idle_recorders(self) -> Iterator[Break]:
        """Samples in files are not lost by coming late, so a stream stays open while more can be expected."""
        for recorder, last in self._positions.items():
            expects_more = last.piece.start or last.file.grew
            patience_s = self._stall_s + (10 + 1.5 * last.piece.recording.duration_s if expects_more else 0)
            if last.open and not _unread(last.file) and time.monotonic() - last.file.changed > patience_s:
                last.open = False
                if expects_more:
                    self._observer.note(f"{last.file.name}: nothing has followed for {patience_s:.0f} s; a gap begins")
                yield Break(recorder)


def _unread(file: _File) -> list[Piece]:
    return [piece for piece in file.pieces if piece.first_frame + piece.frames > file.done]


def _continues(last: _Position, file: _File, piece: Piece) -> bool:
    if last.file is file:
        return last.piece.first_frame == piece.first_frame
    return file.done <= piece.first_frame and follows(last.piece, piece)
