"""Brings other tools' labels into a survey, as calls that wait to be reviewed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastpam.audio import Recording, open_recording
from fastpam.audio.clock import utc_and_clock
from fastpam.audio.recording import printable
from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.labels import load_data, open_labels
from fastpam.labels.index import RecordingIndex, bare_name
from fastpam.survey import Survey, SurveyFile, database, files, is_survey, rows

_IDENTITY = ("channel", "start_s", "end_s", "low_hz", "high_hz", "label")


@dataclass(frozen=True)
class Imported:
    added: int
    known: int


def survey_beside(labels: Path) -> Path:
    """Where the review of a label file or folder is kept, unless the user says otherwise."""
    labels = labels.resolve() if labels.is_dir() else labels.absolute()
    return labels.with_name(f"{labels.name if labels.is_dir() else bare_name(labels)}.review.db")


def import_labels(path: Path, labels: Path, audio: Path | None = None, label_column: str | None = None) -> Imported:
    """Into the survey at ``path``, which is made if need be. All or nothing; rows that it holds are passed over."""
    labels.stat()
    if is_survey(labels):
        raise FormatError(f"{labels}: is a survey; review it by itself, or export it first")
    if not path.exists():
        parts = list(_read(labels, audio, label_column, None))
        path.parent.mkdir(parents=True, exist_ok=True)
        database.create(path, {})
    else:
        with Survey(path) as survey:
            parts = list(_read(labels, audio, label_column, survey))
    added = 0
    with Survey(path) as survey, survey.transaction() as connection:
        places = {Path(place): file for file in survey.files() if (place := file.place(survey.folder))}
        for recording, found in parts:
            file = _enrolled(survey, recording, places)
            found = _timed(_unknown(survey, file.id, found), file.recording(recording.path))
            rows.store(connection, found, [file.id] * len(found), origin=printable(labels.name))
            added += len(found)
    return Imported(added, sum(len(found) for _, found in parts) - added)


def _read(
    labels: Path, audio: Path | None, label_column: str | None, survey: Survey | None
) -> Iterator[tuple[Recording, Detections]]:
    if labels.is_dir():
        yield from ((one.audio, one.labels) for one in load_data(labels, label_column=label_column) if one.audio)
        return
    places = (file.place(survey.folder) for file in survey.files()) if survey and not audio else ()
    index = RecordingIndex(Path(place) for place in places if place)
    with open_labels(labels, label_column=label_column, audio=audio) as source:
        parts = list(source.chunks_by_file())
        if not parts:
            raise FormatError(f"{labels}: holds no labels")
        for name, found in parts:
            # A recording that the label file points to is the one meant, whatever namesakes the survey has.
            known = None if name and Path(name).is_file() else index.named(name) if name else index.described_by(labels)
            recording = open_recording(known) if known else source.recording(name)
            outside = (found.start_s >= recording.duration_s) | (found.end_s < 0) | (found.channel > recording.channels)
            if outside.any():
                first = f"{found.start_s[outside][0]:.3f} s on channel {found.channel[outside][0]}"
                raise FormatError(
                    f"{labels}: {outside.sum()} of its labels lie outside {recording.path}, as at {first}"
                )
            yield recording, found


def _enrolled(survey: Survey, recording: Recording, places: dict[Path, SurveyFile]) -> SurveyFile:
    """The survey's entry for the recording, or for a copy of it; a new one if it has none."""
    path = recording.path.parent.resolve() / recording.path.name
    fingerprint = files.fingerprint_of(path)
    copies = (file for place, file in places.items() if (place.name, file.fingerprint) == (path.name, fingerprint))
    if (file := places.get(path) or next(copies, None)) and file.frames:
        return file
    taken = {other.name for other in places.values()}
    names = (printable("/".join(path.parts[depth:])) for depth in reversed(range(len(path.parts))))
    cells = files.header_cells(open_recording(path, survey.clock)) | files.place_cells(str(path), survey.folder)
    cells |= {"stamp": files.stamp_of(path), "fingerprint": fingerprint}
    name = file.name if file else next(name for name in names if name not in taken)
    (places[path],) = survey.files([files.save_file(survey.connection, name, cells)])
    return places[path]


def _unknown(survey: Survey, file_id: int, found: Detections) -> Detections:
    """Importing a file again, or the survey's own export, adds nothing."""
    select = f"SELECT {', '.join(_IDENTITY)} FROM"
    query = f"{select} detections WHERE file_id = ?1 AND NOT superseded UNION {select} decided WHERE file_id = ?1"
    held = {_key(row) for row in survey.query(query, (file_id,))}
    columns = (found.columns()[name].tolist() for name in _IDENTITY)
    return found[np.array([_key(row) not in held for row in zip(*columns, strict=True)], bool)]


def _key(row: tuple) -> str:
    channel, *numbers, label = row
    return json.dumps([channel, *np.array(numbers, float).round(4).tolist(), label])


def _timed(found: Detections, recording: Recording) -> Detections:
    if not recording.start or not len(found):
        return found
    times = np.array([utc_and_clock(recording.time_at(start_s)) for start_s in found.start_s.tolist()])
    return found.assign(start_utc=times[:, 0], start_clock=times[:, 1])
