"""Keeps what a listener finds in a survey."""

import itertools
from pathlib import Path

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.tasks import Result
from fastpam.audio import Recording
from fastpam.survey import Survey
from fastpam.survey.catalogue import Catalogue
from fastpam.survey.files import header_cells, save_file
from fastpam.survey.writing import add_span, save_result


class StreamJournal:
    """Each time of listening is one file of the survey, which has no audio."""

    def __init__(self, survey: Survey, stream: Recording) -> None:
        self._survey, self._rate = survey, stream.sample_rate
        taken = {file.name for file in survey.files()}
        names = itertools.chain([stream.path.name], (f"{stream.path.name} {number}" for number in itertools.count(2)))
        self.name = next(name for name in names if name not in taken)
        with survey.transaction() as connection:
            self._file_id = save_file(connection, self.name, header_cells(stream))
            self._span_id = add_span(connection, None, (None, None), None)

    def save(self, result: Result) -> None:
        with self._survey.transaction() as connection:
            save_result(connection, self._span_id, result, {self.name: self._file_id})
            for stretch in result.effort:
                start = stretch.start and stretch.start.isoformat()
                update = "UPDATE files SET frames = ?, start = coalesce(start, ?) WHERE id = ?"
                connection.execute(update, (round(stretch.end_s * self._rate), start, self._file_id))


class FolderJournal:
    """Listening again goes on where it stopped. A later ``detect`` analyses the same files anew, keeping the ids."""

    def __init__(self, survey: Survey, job: Job, folder: Path) -> None:
        self._survey, self._job = survey, job
        self._catalogue = Catalogue(survey, folder)
        self._catalogue.follow_moves(map(self._catalogue.place_of, folder.rglob("*")))
        self._places: dict[str | None, str] = {}
        self._analysed_s = dict(survey.query("SELECT file_id, max(end_s) FROM effort GROUP BY file_id"))
        self._span_id: int | None = None

    def enrol(self, paths: list[Path]) -> list[tuple[str, int]]:
        """Each file's name, and the frames of it that have been analysed."""
        places = [self._catalogue.place_of(path) for path in paths]
        self._catalogue.refresh(self._job, places, _Silent(), vanished_too=True)
        files = [self._catalogue.files[place] for place in places]
        self._places.update({file.name: place for file, place in zip(files, places, strict=True)})
        analysed_s = [self._analysed_s.get(file.id, 0) for file in files]
        # Calls are saved ahead of their effort. Those that a kill left so are about to be found again.
        with self._survey.transaction() as connection:
            connection.executemany(
                "UPDATE detections SET superseded = 1 WHERE start_s >= ? AND file_id = ? AND span_id IS NOT NULL",
                zip(analysed_s, (file.id for file in files), strict=True),
            )
        return [
            (file.name, round(end_s * (file.sample_rate or 0))) for file, end_s in zip(files, analysed_s, strict=True)
        ]

    def save(self, result: Result) -> None:
        places = {name: self._places[name] for name in {*result.found.file, *(part.name for part in result.effort)}}
        self._catalogue.refresh(self._job, places.values(), _Silent())
        file_ids = {name: self._catalogue.files[place].id for name, place in places.items()}
        with self._survey.transaction() as connection:
            self._span_id = self._span_id or add_span(connection, "live", (None, None), None)
            save_result(connection, self._span_id, result, file_ids)


class _Silent(Observer):
    """The follower reports faults, once it knows that a file is not merely unfinished."""

    def failed(self, message: str) -> None:
        pass
