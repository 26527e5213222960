"""Detection over files, with the rows handed on as they come."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.tasks import Result, plan
from fastpam.archive.workers import Workers
from fastpam.audio import Recording, open_recording
from fastpam.audio.recording import printable, unusable
from fastpam.audio.runs import Piece, Run
from fastpam.detections import Detections
from fastpam.errors import AudioError


def open_runs(job: Job, paths: Iterable[Path], observer: Observer) -> list[Run]:
    """Rows name each file by its path as given."""
    pieces: list[Piece] = []
    for path in paths:
        try:
            # Absolute, because a cluster's workers have working folders of their own.
            recording = open_recording(path.absolute(), job.clock)
            pieces += job.pieces(recording, printable(path))
        except AudioError as error:
            observer.failed(str(error))
        else:
            note_faults(recording, observer)
    return job.runs(pieces)


def scan(job: Job, runs: Sequence[Run], workers: Workers, observer: Observer) -> Generator[Detections, None, None]:
    tasks = plan(runs, workers.count)
    observer.planned(sum(task.duration_s for task in tasks))
    with closing(workers.results(job, tasks, False, observer.advance)) as results:
        for result in results:
            report_failures(result, observer)
            yield result.found


def durations_s(runs: Iterable[Run]) -> dict[str, float]:
    """Of each file, in the order in which ``scan`` reaches them."""
    return {piece.name or "": piece.recording.duration_s for run in runs for piece in run.pieces}


def note_faults(recording: Recording, observer: Observer) -> None:
    for fault in recording.faults:
        observer.note(str(unusable(recording.path, fault)))


def report_failures(result: Result, observer: Observer) -> None:
    for stretch in result.effort:
        if stretch.error:
            observer.failed(f"{stretch.error}; {stretch.start_s:.1f} to {stretch.end_s:.1f} s were not analysed")
