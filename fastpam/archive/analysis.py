"""One task, analysed."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np

from fastpam.archive.job import Job
from fastpam.archive.tasks import Result, Stretch, Task
from fastpam.audio.recording import unusable
from fastpam.audio.runs import Piece, Run
from fastpam.audio.spectra import SpectralSampler, cells
from fastpam.detection.devices import DeviceError
from fastpam.detection.spans import detect_span
from fastpam.detections import EMPTY, Detections
from fastpam.errors import AudioError

Advance = Callable[[float], None]


def analyse(job: Job, task: Task, for_survey: bool = False, advance: Advance | None = None) -> Result:
    """Audio that cannot be read costs only itself, and is named in the result's effort.

    A survey gets spectra too, and outlives any failure: it would otherwise stop at the same place on every resume.
    A GPU's failure is no fault of the audio, so it stops the work.
    """
    try:
        source = _SampledRun(job, task) if for_survey else task.run
        found = job.finished(task.run, detect_span(job.pipeline, source, task.span, job.channels, advance))
    except AudioError as error:
        return _salvaged(job, task, for_survey, error)
    except Exception as error:
        if not for_survey or isinstance(error, DeviceError):
            raise
        return failed(task, f"could not be analysed ({error!r})")
    spectra = source.spectra if isinstance(source, _SampledRun) else []
    return Result(found, [Stretch.of(piece) for piece in task.pieces()], spectra)


def failed(task: Task, cause: object) -> Result:
    effort = [Stretch.of(piece, str(unusable(piece.recording.path, cause))) for piece in task.pieces()]
    return Result(EMPTY, effort, [])


def sampled_spectra(sampler: SpectralSampler, pieces: list[Piece]) -> Iterator[Stretch]:
    for piece in pieces:
        if (levels_db := sampler.take(piece.offset, piece.offset + piece.frames)) is not None:
            yield Stretch.of(piece, levels_db=levels_db)


class _SampledRun:
    """A run that averages the spectrum of a span from what detection reads."""

    def __init__(self, job: Job, task: Task) -> None:
        self._run = run = task.run
        self.sample_rate, self.channels, self.frames = run.sample_rate, run.channels, run.frames
        self._sampler = SpectralSampler(run.sample_rate, min(job.channels or [1]))
        self._cells = deque(cells(*task.frames, run.sample_rate))
        self.spectra: list[Stretch] = []

    def read(self, start: int, stop: int) -> np.ndarray:
        block = self._run.read(start, stop)
        if self._cells and stop > self._cells[0][0]:
            self._sampler.see(start, block)
        while self._cells and self._cells[0][1] <= stop:
            self.spectra += sampled_spectra(self._sampler, self._run.between(*self._cells.popleft()))
        return block


def _salvaged(job: Job, task: Task, for_survey: bool, first_error: AudioError) -> Result:
    """Each readable stretch is analysed as a recording of its own."""
    seconds = [(part, _error_in(part)) for piece in task.run.pieces for part in _seconds_of(piece)]
    if not any(error for _, error in seconds):
        return failed(task, f"could not be analysed ({first_error})")
    start, stop = task.frames
    found, effort, spectra = [], [], []
    for error, group in groupby(seconds, key=lambda second: second[1]):
        parts = [part for part, _ in group]
        first, last = parts[0].offset, parts[-1].offset + parts[-1].frames
        inside = task.run.between(max(first, start), min(last, stop))
        effort += [Stretch.of(piece, error) for piece in inside]
        if error is None and inside:
            alone = Run.of(task.run.between(first, last))
            whole = analyse(job, Task(alone, (0, alone.frames / alone.sample_rate), task.origin), for_survey)
            if lost := next((stretch.error for stretch in whole.effort if stretch.error), None):
                return failed(task, lost)
            for piece in inside:
                rows = whole.found
                found.append(
                    rows[(rows.file == piece.name) & (rows.start_s >= piece.start_s) & (rows.start_s < piece.end_s)]
                )
                spectra += [
                    part
                    for part in whole.spectra
                    if part.name == piece.name and piece.start_s <= part.start_s < piece.end_s
                ]
    return Result(Detections.concatenate(found), effort, spectra)


def _seconds_of(piece: Piece) -> Iterator[Piece]:
    step = round(piece.recording.sample_rate)
    return (piece.cut(first, first + step) for first in range(piece.offset, piece.offset + piece.frames, step))


def _error_in(piece: Piece) -> str | None:
    try:
        piece.read()
    except AudioError as error:
        return str(error)
    return None
