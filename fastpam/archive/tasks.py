"""Spans of runs: the unit for threads, for clusters and for resuming."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fastpam.audio.runs import Piece, Run
from fastpam.detection.grid import MARK_S
from fastpam.detection.spans import Span, plan_spans
from fastpam.detections import Detections

# No sample further than this from a span has a bearing on its rows.
REACH_S = 2.5 * MARK_S


class Task(NamedTuple):
    """A span, and as much of its run as it depends on. ``origin`` is the run's first piece."""

    run: Run
    span: Span
    origin: Piece

    @classmethod
    def of(cls, run: Run, span: Span) -> "Task":
        start, stop = (round(seconds * run.sample_rate) for seconds in (span[0] - REACH_S, span[1] + REACH_S))
        return cls(Run(run.between(start, stop), run.frames), span, run.pieces[0])

    @property
    def frames(self) -> tuple[int, int]:
        return round(self.span[0] * self.run.sample_rate), round(self.span[1] * self.run.sample_rate)

    @property
    def duration_s(self) -> float:
        return self.span[1] - self.span[0]

    def pieces(self) -> list[Piece]:
        return self.run.between(*self.frames)


class Stretch(NamedTuple):
    """Seconds of one file, with why they could not be analysed, or with their spectrum."""

    name: str | None
    start_s: float
    end_s: float
    start: datetime | None
    error: str | None = None
    levels_db: np.ndarray | None = None

    @classmethod
    def of(cls, piece: Piece, error: str | None = None, levels_db: np.ndarray | None = None) -> "Stretch":
        return cls(piece.name, piece.start_s, piece.end_s, piece.start, error, levels_db)


class Result(NamedTuple):
    found: Detections
    effort: list[Stretch]
    spectra: list[Stretch]


def plan(runs: Sequence[Run], workers: int, done: Callable[[Run], Iterable[Span]] = lambda _: ()) -> list[Task]:
    """The spans that are not done. Each run is split among its share of the workers."""
    total_s = sum(run.frames / run.sample_rate for run in runs)
    tasks = []
    for run in runs:
        duration_s = run.frames / run.sample_rate
        if pending := list(_without((0, duration_s), sorted(done(run)))):
            spans = plan_spans(run, max(math.floor(workers * duration_s / total_s + 0.5), 1))
            tasks += [Task.of(run, span) for span in _overlaps(spans, pending)]
    return tasks


def _without(whole: Span, done: list[Span]) -> Iterator[Span]:
    start_s, end_s = whole
    for done_start_s, done_end_s in [*done, (end_s, end_s)]:
        if done_start_s > start_s:
            yield start_s, done_start_s
        start_s = done_end_s


def _overlaps(spans: Iterable[Span], pending: list[Span]) -> Iterator[Span]:
    for start_s, end_s in spans:
        yield from ((max(start_s, low), min(end_s, high)) for low, high in pending if low < end_s and high > start_s)
