"""Keeps a survey's list of files in step with the archive: new, changed, moved and missing files."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.scanning import note_faults
from fastpam.audio import find_recordings, open_recording
from fastpam.audio.finding import Paths, as_paths
from fastpam.audio.recording import printable
from fastpam.errors import AudioError
from fastpam.survey.files import SurveyFile, fingerprint_of, header_cells, place_cells, save_file, stamp_of
from fastpam.survey.reading import Survey


class Catalogue:
    """A survey's files by the place where each is, or was last seen."""

    def __init__(self, survey: Survey, given: Paths) -> None:
        self._survey = survey
        folders = [folder.resolve() for folder in {path if path.is_dir() else path.parent for path in as_paths(given)}]
        self._root = Path(os.path.commonpath([folder for folder in folders if folder.drive == folders[0].drive]))
        self._real_folder = cache(os.path.realpath)
        self._load()

    def place_of(self, path: Path) -> str:
        """``real_place``, with each folder looked up only once."""
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)  # noqa: PTH118

    def follow_moves(self, places: Iterable[str]) -> int:
        """Recognise known files among those at new places, by name and content. Returns how many."""
        places = set(places)
        elsewhere: dict[tuple[str, str | None], list[str]] = {}
        for place, file in self.files.items():
            if place not in places:
                elsewhere.setdefault((Path(place).name, file.fingerprint), []).append(place)
        names = {name for name, _ in elsewhere}
        new = [Path(place) for place in sorted(places - self.files.keys()) if Path(place).name in names]
        moves = {path: old.pop(0) for path in new if (old := elsewhere.get((path.name, fingerprint_of(path))))}
        # A file that has changed as well has moved if most of its folder has.
        unclaimed = {place for old in elsewhere.values() for place in old}
        routes = Counter((path.parent, Path(old).parent) for path, old in moves.items() if not self.files[old].error)
        unknown = Counter(path.parent for path in new if path not in moves)
        origins = {folder: origin for (folder, origin), count in routes.items() if count >= unknown[folder]}
        for path in new:
            if path not in moves and (same := str(origins.get(path.parent, path.parent) / path.name)) in unclaimed:
                moves[path] = same
                unclaimed.remove(same)
        for path, origin in moves.items():
            self.files[str(path)] = self.files.pop(origin)
        self._record_moves()
        return len(moves)

    def refresh(self, job: Job, places: Iterable[str], observer: Observer, vanished_too: bool = False) -> set[str]:
        """Read the headers of new and changed files. Returns the places of known files that are gone.

        An unknown path with nothing at it is only reported, as a slip of the keys, unless ``vanished_too``.
        """
        changes, missing = [], set()
        for place in places:
            path, file = Path(place), self.files.get(place)
            stamp = stamp_of(path)
            if stamp is None and file and not file.error:
                missing.add(place)
            elif file is None or file.error or file.stamp != stamp:
                cells = self._examined(job, path, observer) | {
                    "stamp": stamp,
                    "revision": file.revision + 1 if file else 0,
                }
                if file or vanished_too or (stamp and not path.is_dir()):
                    changes.append((file.name if file else self._new_name(path), cells))
        self._save(changes)
        return missing

    def _examined(self, job: Job, path: Path, observer: Observer) -> dict[str, Any]:
        cells = place_cells(str(path), self._survey.folder) | {"fingerprint": fingerprint_of(path), "error": None}
        try:
            recording = open_recording(path, job.clock)
            cells |= header_cells(recording)
            job.pieces(recording, None)
        except AudioError as error:
            cells["error"] = str(error)
            observer.failed(str(error))
        else:
            note_faults(recording, observer)
        return cells

    def _record_moves(self) -> None:
        """A copy has a new time of change, which must not be taken for a change of content."""
        changes = []
        for place, file in self.files.items():
            if os.fsencode(place) != file.absolute_path:
                cells, stamp = place_cells(place, self._survey.folder), stamp_of(Path(place))
                same_log = stamp and file.stamp and stamp.split()[-1] == file.stamp.split()[-1]
                if same_log and fingerprint_of(Path(place)) == file.fingerprint:
                    cells["stamp"] = stamp
                changes.append((file.name, cells))
        self._save(changes)

    def _new_name(self, path: Path) -> str:
        """Its path within the folders given, with more of the folders above where that is taken."""
        inside = len(self._root.parts) if path.is_relative_to(self._root) else len(path.parts) - 1
        names = (printable("/".join(path.parts[depth:])) for depth in range(min(inside, len(path.parts) - 1), 0, -1))
        name = next((name for name in names if name not in self._names), printable(path))
        while name in self._names:
            name += "+"
        self._names.add(name)
        return name

    def _save(self, changes: list[tuple[str, dict[str, Any]]]) -> None:
        if changes:
            with self._survey.transaction() as connection:
                saved = {save_file(connection, name, cells) for name, cells in changes}
            self._load(saved)

    def _load(self, ids: set[int] | None = None) -> None:
        files = self._survey.files(ids)
        if ids is None:
            self.files: dict[str, SurveyFile] = {}
            self._names = {file.name for file in files}
        self.files.update({place: file for file in files if (place := file.place(self._survey.folder))})


def relocate(survey: Survey, folders: Paths) -> tuple[int, int]:
    """Point a survey at its moved archive. Returns how many files were found there, and how many are still missing."""
    catalogue = Catalogue(survey, folders)
    moved = catalogue.follow_moves(map(catalogue.place_of, find_recordings(folders)))
    return moved, sum(not Path(place).exists() for place in catalogue.files)
