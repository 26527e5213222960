"""Chooses the writer and the files for an export."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastpam import formats
from fastpam.detections import Detections
from fastpam.errors import AudioError, FormatError, SettingsError, unknown
from fastpam.export import makara
from fastpam.export.names import mirrored
from fastpam.export.presence import Presence
from fastpam.export.selection import Selection
from fastpam.formats.destination import Destination, opened, refuse_existing
from fastpam.formats.raven import FILE_START
from fastpam.formats.writing import ONE_RECORDING_FORMATS
from fastpam.labels import LabelSource, open_labels
from fastpam.labels.index import bare_name
from fastpam.labels.sources import PathName

FORMATS = (*formats.FORMATS, "clips", "presence", "makara")
_ENDINGS = {
    "csv": ".csv",
    "jsonl": ".jsonl",
    "parquet": ".parquet",
    "raven": ".Table.1.selections.txt",
    "audacity": ".audacity.txt",
    "silbido": ".ann",
    "table": ".table.txt",
}
_FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet", ".ann": "silbido", ".bin": "silbido"}


def export(
    source: PathName,
    destination: Destination,
    format: str | None = None,
    *,
    selection: Selection | None = None,
    per_file: bool = False,
    label_column: str | None = None,
    audio: PathName | None = None,
    pad_s: float = 0.1,
    codes: makara.MakaraCodes | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Export a survey or label file to a path, folder or stream. Returns notes on anything that was left out.

    ``format`` defaults to what the destination's name shows. A folder gets a file for each recording.
    """
    path = Path(destination) if isinstance(destination, str | os.PathLike) else None
    format = (format or _format_of(path)).lower()
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    Path(source).stat()
    if path and path.exists() and path.samefile(source):
        raise FormatError(f"{path}: is the source itself; export to another name")
    to_folder = (
        per_file or format == "clips" or bool(path and (path.is_dir() or str(destination).endswith(("/", os.sep))))
    )
    with open_labels(source, label_column=label_column, audio=audio) as labels:
        job = _Job(labels, selection or Selection(), overwrite)
        if path and not path.suffix and not path.exists():
            to_folder |= format == "makara" or (format in ONE_RECORDING_FORMATS and len(labels.files()) > 1)
        if to_folder and (path is None or path.is_file()):
            raise SettingsError("this export writes several files: give a folder with -o")
        folder = path if to_folder else None
        if format == "presence":
            job.write_rows(job.presence().rows(), folder / "presence.csv" if folder else destination)
        elif format == "makara":
            job.makara(codes or makara.MakaraCodes(), destination, folder)
        elif folder and format == "clips":
            from fastpam.export.clips import write_clips  # loads libsndfile

            write_clips(labels, job.parts(), folder, pad_s, overwrite)
        elif folder:
            job.per_recording(format, folder)
        elif format == "raven":
            job.raven(destination)
        else:
            formats.write(map(job.selected, labels.chunks()), format, destination, overwrite=overwrite)
        return job.notes(format)


def _format_of(path: Path | None) -> str:
    if path is None:
        return "csv"
    named = {ending.lower(): format for format, ending in _ENDINGS.items()} | {".selections.txt": "raven"}
    for ending, format in (named | _FORMAT_OF_SUFFIX).items():
        if path.name.lower().endswith(ending):
            return format
    raise SettingsError(f"{path}: its name does not show a format; pass --format ({', '.join(FORMATS)})")


@dataclass
class _Job:
    source: LabelSource
    selection: Selection
    overwrite: bool
    _labels_seen: set[str | None] = field(default_factory=set)
    _without_contour: int = 0
    _notes: list[str] = field(default_factory=list)

    def selected(self, chunk: Detections) -> Detections:
        self._labels_seen.update(chunk.label)
        chunk = self.selection.applied(chunk)
        self._without_contour += int((chunk.contour_points == 0).sum())
        return chunk

    def parts(self) -> Iterator[tuple[str | None, Detections]]:
        return ((file, self.selected(rows)) for file, rows in self.source.chunks_by_file())

    def raven(self, destination: Destination) -> None:
        files = self.source.files()
        places = {file: self._place(file) for file in files}
        # A sequence cannot be timed past a recording of unknown length.
        timed = itertools.takewhile(lambda item: item[1], files.items())
        durations_s = {str(places[file]): seconds or 0.0 for file, seconds in timed}

        def placed(chunk: Detections) -> Detections:
            if len(durations_s) < len(files) - 1 and FILE_START not in chunk.extra and not self._notes:
                self._notes.append(
                    "some recordings were not found, so 'File Offset (s)' is right but 'Begin Time (s)' may not be:"
                    " pass --audio, or --per-file"
                )
            return _renamed(self.selected(chunk), places)

        chunks = map(placed, self.source.chunks())
        formats.write(chunks, "raven", destination, durations_s=durations_s, overwrite=self.overwrite)

    def per_recording(self, format: str, folder: Path) -> None:
        """A recording that was analysed and holds no detections gets an empty file."""
        unnamed = f"{bare_name(self.source.path)}.wav"
        names = mirrored([file or unnamed for file in self.source.files()], _ENDINGS[format])
        for name in names.values():
            if (folder / name).exists() and (folder / name).samefile(self.source.path):
                raise FormatError(f"{folder / name}: is the source itself; export to another folder")
            refuse_existing(folder / name, self.overwrite)
        folder.mkdir(parents=True, exist_ok=True)
        for file, group in itertools.groupby(self.parts(), key=lambda part: part[0]):
            places = {file: self._place(file)} if format == "raven" else {}
            chunks = (_renamed(_alone(rows), places) for _, rows in group)
            if (file or unnamed) in names:  # not so if it joined the survey a moment ago
                formats.write(chunks, format, folder / names.pop(file or unnamed), overwrite=self.overwrite)
        if effort := self.source.effort():
            for file in names.keys() & effort["file"][~effort["error"].astype(bool)]:
                formats.write([], format, folder / names[file], overwrite=self.overwrite)

    def presence(self) -> Presence:
        def watched(chunk: Detections) -> Detections:
            self._labels_seen.update(chunk.label)
            return chunk

        effort = self.source.effort()
        presence = Presence.count(
            map(watched, self.source.chunks()), effort, self.source.sought_labels(), self.selection
        )
        if effort is None:
            self._notes.append("a label file does not say what was analysed, so only hours with detections are listed")
        if presence.untimed:
            first = min(map(str, presence.untimed))
            self._notes.append(f"left out for want of a start time: {len(presence.untimed)} files, such as {first}")
        if not all(hour.is_utc for hour in presence.hours):
            self._notes.append("hours under start_clock are by the recorder's own clock, whose zone is unknown")
        return presence

    def makara(self, codes: makara.MakaraCodes, destination: Destination, folder: Path | None) -> None:
        codes.check(with_analyses=folder is not None)
        presence = self.presence()
        rows = list(makara.detection_rows(presence, codes))
        if folder:
            refuse_existing(folder / "detections.csv", self.overwrite)
            self.write_rows([makara.analysis_row(presence, codes, self.source)], folder / "analyses.csv")
        self.write_rows(rows, folder / "detections.csv" if folder else destination)

    def write_rows(self, rows: Iterable[dict[str, Any]], destination: Destination) -> None:
        with opened(destination, overwrite=self.overwrite) as stream:
            formats.write_rows(rows, "jsonl" if str(destination).endswith(".jsonl") else "csv", stream)

    def notes(self, format: str) -> list[str]:
        notes = list(self._notes)
        present = sorted(filter(None, self._labels_seen))
        for label in self.selection.labels:
            if label.casefold() not in map(str.casefold, present):
                notes.append(f"no detection has the label {label!r}; there are: {', '.join(present[:20]) or 'none'}")
        if format == "silbido" and self._without_contour:
            notes.append(f"left out: {self._without_contour} detections without a contour, which silbido cannot hold")
        return notes

    def _place(self, file: str | None) -> str | None:
        """Where the recording is now, so that Raven can open it."""
        with suppress(AudioError):
            return str(self.source.recording(file).path.absolute())
        return file


def _renamed(rows: Detections, places: dict[str | None, str | None]) -> Detections:
    return rows.assign(file=np.array([places.get(file, file) for file in rows.file], object)) if places else rows


def _alone(rows: Detections) -> Detections:
    """Without its place in a sequence of files."""
    return replace(rows, extra={name: values for name, values in rows.extra.items() if name != FILE_START})
