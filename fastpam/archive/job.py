"""Everything that decides the rows."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fastpam.archive.calibration import received_levels, without_calibration_tones
from fastpam.audio import Clock, Recording
from fastpam.audio.recording import unusable
from fastpam.audio.runs import Piece, Run, join, pieces_of
from fastpam.detections import Detections
from fastpam.errors import AudioError, SettingsError
from fastpam.source import Source

if TYPE_CHECKING:
    from fastpam.detection.pipeline import Pipeline


@dataclass(frozen=True)
class Job:
    """``channels`` count from 1; None is all. ``start_s`` and ``end_s`` choose the same excerpt of every file."""

    pipeline: "Pipeline"
    clock: Clock = field(default_factory=Clock)
    channels: tuple[int, ...] | None = None
    start_s: float | None = None
    end_s: float | None = None
    calibration_db: float | None = None

    def __post_init__(self) -> None:
        if self.channels and min(self.channels) < 1:
            raise SettingsError(f"there is no channel {min(self.channels)}: channels count from 1")
        start_s = self.start_s or 0
        if not 0 <= start_s < (math.inf if self.end_s is None else self.end_s):
            raise SettingsError(f"the start ({start_s:g} s) must be 0 or more, and before the end")
        if self.calibration_db is not None and not 0 < abs(self.calibration_db) < 300:
            raise SettingsError(
                f"calibration {self.calibration_db:g} is no level of full scale in dB re 1 uPa, like 176"
            )

    @property
    def settings(self) -> dict[str, Any]:
        """As a survey stores them."""
        settings = {
            "pipeline": self.pipeline.settings,
            "labels": list(self.pipeline.labels),
            "channels": self.channels,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "calibration_db": self.calibration_db and abs(self.calibration_db),
            "timezone": self.clock.timezone,
            "name_pattern": self.clock.name_pattern,
        }
        return json.loads(json.dumps(settings))

    def pieces(self, recording: Recording, name: str | None) -> list[Piece]:
        """What is to be analysed of a recording. Raises ``AudioError`` if it does not suit."""
        try:
            self.pipeline.check_rate(recording.sample_rate)
        except AudioError as error:
            raise unusable(recording.path, error) from error
        if self.channels and max(self.channels) > recording.channels:
            raise unusable(recording.path, f"has no channel {max(self.channels)}, only {recording.channels}")
        pieces = pieces_of(recording, name)
        if not self._is_excerpt:
            return pieces
        times_s = (self.start_s or 0, self.end_s or math.inf)
        start, stop = (round(min(seconds * recording.sample_rate, recording.frames)) for seconds in times_s)
        if start >= recording.frames:
            raise unusable(recording.path, f"ends at {recording.duration_s:g} s, before the start at {times_s[0]:g} s")
        cut = (piece._replace(offset=piece.first_frame).cut(start, stop) for piece in pieces)
        return [piece for piece in cut if piece.frames]

    def runs(self, pieces: Iterable[Piece]) -> list[Run]:
        return [Run.of([piece]) for piece in pieces] if self._is_excerpt else join(pieces, self.clock)

    def finished(self, run: Run, found: Detections, samples: Source | None = None) -> Detections:
        """From the pipeline's rows, timed from the start of the run, to the rows that the user gets."""
        found = without_calibration_tones(run, found).sorted()
        if self.calibration_db is not None:
            found = found.assign(level_db=received_levels(samples or run, found, abs(self.calibration_db)))
        return run.placed(found)

    @property
    def _is_excerpt(self) -> bool:
        return bool(self.start_s or self.end_s)


def channel_numbers(channel: int | Iterable[int] | None) -> tuple[int, ...] | None:
    if channel is None:
        return None
    return tuple(sorted({int(number) for number in (channel if isinstance(channel, Iterable) else [channel])})) or None
