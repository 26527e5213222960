"""Detection into a survey, from wherever it stopped."""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.scanning import report_failures
from fastpam.archive.tasks import Result, Span, Task, plan
from fastpam.archive.workers import Workers
from fastpam.audio import find_recordings
from fastpam.audio.finding import Paths, as_paths
from fastpam.audio.recording import unusable
from fastpam.audio.runs import Piece, Run
from fastpam.survey.catalogue import Catalogue
from fastpam.survey.files import SurveyFile
from fastpam.survey.reading import Survey
from fastpam.survey.writing import add_span, save_result, withdraw, writable

# Each commit waits for the disk, so short spans share one. A kill loses this much finished work at most.
_COMMIT_EVERY_S = 0.5

Files = Mapping[str | None, SurveyFile]


def detect_into(
    path: str | os.PathLike[str], job: Job, given: Paths, workers: Workers, observer: Observer, overwrite: bool = False
) -> int:
    """Bring a survey up to date with the files given now and before, and return how many detections it holds.

    However often this is stopped and called again, the survey ends as one unbroken call would leave it.
    """
    given = as_paths(given)
    found = find_recordings(given)
    if not any(file.exists() for file in found):
        raise unusable(found[0], "No such file or directory")
    with writable(path, job.settings, overwrite) as survey:
        runs, files, missing = _inspect(survey, job, given, found, observer)
        done = _keep_valid_spans(survey, runs, files, missing)
        tasks = plan(runs, workers.count, lambda run: done[_run_key(run.pieces[0], files)])
        tasks = [task for task in tasks if any(piece.name not in missing for piece in task.pieces())]
        observer.planned(sum(task.duration_s for task in tasks))
        with closing(workers.results(job, tasks, True, observer.advance)) as results:
            _save_all(survey, zip(tasks, results, strict=True), files, missing, observer)
        return survey.count()


def _inspect(
    survey: Survey, job: Job, given: list[Path], found: list[Path], observer: Observer
) -> tuple[list[Run], Files, set[str | None]]:
    """The runs, the files by name, and the names of those that are gone. These keep their rows and their place."""
    catalogue = Catalogue(survey, given)
    places = [catalogue.place_of(file) for file in found]
    if moved := catalogue.follow_moves(places):
        observer.note(f"found {moved:,} of the survey's files at new places")
    earlier = [place for place, file in catalogue.files.items() if not file.error]
    gone = catalogue.refresh(job, dict.fromkeys(places + earlier), observer)
    if gone:
        observer.note(
            f"{len(gone)} of the survey's files are no longer there, such as {min(gone)}; their rows are kept"
        )
    usable = sorted((file.name, place) for place, file in catalogue.files.items() if not file.error)
    files: Files = {file.name: file for file in catalogue.files.values()}
    pieces = (piece for name, place in usable for piece in job.pieces(files[name].recording(Path(place)), name))
    return job.runs(pieces), files, {catalogue.files[place].name for place in gone}


def _keep_valid_spans(survey: Survey, runs: list[Run], files: Files, missing: set[str | None]) -> dict[str, list[Span]]:
    """Withdraw the spans that failed or whose audio has changed, and return the others by run."""
    by_key = {_run_key(run.pieces[0], files): run for run in runs}
    done, stale = defaultdict(list), set()
    for span_id, key, start_s, end_s, digest in survey.query("SELECT * FROM spans WHERE run IS NOT NULL"):
        if key in by_key and digest == _digest(Task.of(by_key[key], (start_s, end_s)), files):
            done[key].append((start_s, end_s))
        else:
            stale.add(span_id)
    if stale:
        kept = {files[name].id for name in missing}
        query = """SELECT span_id, file_id FROM effort WHERE span_id = ?1
            UNION SELECT span_id, file_id FROM detections WHERE span_id = ?1 AND NOT superseded"""
        parts = [part for span_id in stale for part in survey.query(query, (span_id,))]
        with survey.transaction() as connection:
            withdraw(connection, (part for part in parts if part[1] not in kept))
    return done


def _save_all(
    survey: Survey, finished: Iterable[tuple[Task, Result]], files: Files, missing: set[str | None], observer: Observer
) -> None:
    file_ids = {name: file.id for name, file in files.items()}
    waiting: list[tuple[Task, str | None, Result]] = []

    def commit() -> None:
        batch = waiting.copy()
        waiting.clear()
        with survey.transaction() as connection:
            for task, digest, result in batch:
                span_id = add_span(connection, _run_key(task.origin, files), task.span, digest)
                save_result(connection, span_id, result, file_ids)

    due = 0.0
    try:
        for task, result in finished:
            digest = None if any(stretch.error for stretch in result.effort) else _digest(task, files)
            result = result._replace(effort=[stretch for stretch in result.effort if stretch.name not in missing])
            waiting.append((task, digest, result))
            report_failures(result, observer)
            if time.monotonic() >= due:
                commit()
                due = time.monotonic() + _COMMIT_EVERY_S
    finally:
        if waiting:
            commit()


def _run_key(first: Piece, files: Files) -> str:
    return f"{files[first.name].id}:{first.first_frame}"


def _digest(task: Task, files: Files) -> str:
    """Changes with anything that could change the task's rows: the audio near it, or its place in the run."""
    basis = [
        (files[piece.name].id, files[piece.name].revision, piece.first_frame, piece.frames, piece.offset)
        for piece in task.run.pieces
    ]
    return hashlib.sha256(repr(basis).encode()).hexdigest()[:32]
