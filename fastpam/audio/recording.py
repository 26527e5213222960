"""What is known of one audio file."""

import os
from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from fastpam.errors import AudioError


class Reader(Protocol):
    def read(self, start: int, stop: int) -> np.ndarray: ...


class Segment(NamedTuple):
    """Frames that were recorded without a break. ``start`` has no ``tzinfo`` where the zone is unknown."""

    first_frame: int
    frames: int
    start: datetime | None


@dataclass(frozen=True, eq=False)
class Recording:
    """A ``Source`` that keeps no file open, so thousands can be held, shared by threads and pickled.

    Most files are one segment; duty-cycled x.wav files and triggered AudioMoth files are several.
    """

    path: Path
    sample_rate: float
    channels: int
    frames: int
    dtype: str
    segments: tuple[Segment, ...]
    reader: Reader
    start: datetime | None = None
    start_source: str | None = None
    faults: tuple[str, ...] = ()

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate

    def read(self, start: int, stop: int) -> np.ndarray:
        """``(frames, channels)`` samples, cut to the file as a slice would be."""
        start, stop = max(start, 0), min(stop, self.frames)
        if stop <= start:
            return np.empty((0, self.channels), self.dtype)
        try:
            return self.reader.read(start, stop)
        except OSError as error:
            raise unusable(self.path, error.strerror) from error

    def time_at(self, seconds: float) -> datetime | None:
        """When the sample that lies ``seconds`` into the file was recorded."""
        index = bisect_right(self.segments, seconds * self.sample_rate, key=lambda segment: segment.first_frame)
        first_frame, _, start = self.segments[max(index - 1, 0)]
        return start and start + timedelta(seconds=seconds - first_frame / self.sample_rate)


def printable(path: str | Path) -> str:
    """A path as text that can be stored and printed, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def unusable(path: str | Path, cause: object) -> AudioError:
    """The error for a file, on one line whatever its name."""
    return AudioError(f"{printable(path)}: {cause}".replace("\n", "\\n"))
