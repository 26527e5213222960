"""Labelled data in every form that ``evaluate`` and ``train`` take."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from fastpam.audio import Recording, find_recordings, open_recording
from fastpam.audio.finding import SUFFIXES
from fastpam.detections import EMPTY, Detections
from fastpam.errors import AudioError, FormatError, SettingsError
from fastpam.formats import read, read_table
from fastpam.labels.gathering import (
    CLIP_LIST,
    LabelFileRows,
    label_files_in,
    merged,
    read_label_files,
    refuse_strays,
    sorted_to_recordings,
    states_completeness,
)
from fastpam.labels.index import RecordingIndex, bare_name
from fastpam.labels.labelled import NOWHERE, LabelledRecording
from fastpam.labels.reviewed import reviewed_recordings
from fastpam.labels.sources import PathName
from fastpam.survey import is_survey

Completeness = Literal["stated", "labelled", "all"]


def load_data(
    path: PathName,
    *,
    complete: Completeness = "stated",
    label_column: str | None = None,
    class_pattern: str | None = None,
    need_audio: bool = True,
    leave_out: Collection[PathName] = (),
) -> list[LabelledRecording]:
    """Load recordings with label files, a folder a class, one recording or label file, or a reviewed survey.

    ``complete`` says where every call is labelled: where the data states it (simulated scenes, ``X.labels.json``,
    clips, a survey's reviewed spans), in every recording that has labels, or in all: those without hold no call.
    ``class_pattern`` is a regular expression that finds a clip's class in its file's name. ``leave_out`` holds
    files and folders of detections that lie among the data and are not its labels.
    """
    path = Path(path)
    if not path.exists():
        raise FormatError(f"{path}: no such file or folder")
    if is_survey(path):
        return reviewed_recordings(path, need_audio)
    is_label_file = path.is_file() and path.suffix.lower() not in SUFFIXES
    paths = [] if is_label_file else _recordings(path)
    if class_pattern:
        return _clips(path, {file: _class_in_name(file, class_pattern) for file in paths or find_recordings(path)})

    if is_label_file:
        rows = read(path, label_column=label_column)
        paths = _recordings_of(path, rows)
        files = [LabelFileRows(path, rows, RecordingIndex(paths).described_by(path))]
    else:
        files = _label_files(path, paths, label_column, leave_out)
    if not files and complete != "all":
        return _clips(path, _classes_by_folder(path, paths))

    without_audio = not need_audio and (not paths or (is_label_file and not _fit(files, paths)))
    if without_audio:
        paths = sorted({Path(name or f"{bare_name(file.path)}.wav") for file in files for name in _names(file)})
        files = [LabelFileRows(file.path, file.rows, RecordingIndex(paths).described_by(file.path)) for file in files]
    labels, strays = sorted_to_recordings(files, RecordingIndex(paths))
    if path.is_dir() or is_label_file:
        refuse_strays(strays)
    chosen = [file for file in paths if file in labels or (complete == "all" and not is_label_file)]
    if not chosen:
        raise FormatError(f"{path}: holds no labelled recordings")
    return [
        _labelled(file, None if without_audio else open_recording(file), labels.get(file, []), complete)
        for file in chosen
    ]


def _recordings(path: Path) -> list[Path]:
    with suppress(AudioError):
        return find_recordings(path)
    return []


def _recordings_of(label_file: Path, rows: Detections) -> list[Path]:
    """Those beside it, and those that it names elsewhere."""
    named = [folder / name for name in sorted(filter(None, set(rows.file))) for folder in (Path(), label_file.parent)]
    places = [*RecordingIndex.beside(label_file).paths, *filter(Path.is_file, named)]
    return list({place.resolve(): place for place in places}.values())


def _label_files(
    path: Path, paths: list[Path], label_column: str | None, leave_out: Collection[PathName]
) -> list[LabelFileRows]:
    left_out = {Path(file).resolve() for file in leave_out}
    candidates = [
        file
        for file in (label_files_in(path) if path.is_dir() else label_files_in(path.parent, "*"))
        if states_completeness(file) or left_out.isdisjoint([file.resolve(), *file.resolve().parents])
    ]
    index = RecordingIndex(paths if path.is_dir() else RecordingIndex.beside(path).paths)
    if not path.is_dir():
        candidates = [file for file in candidates if (index.described_by(file) or path).name == path.name]
    # A table of scored rows that is named after no recording is a detector's output, saved among the data.
    return [
        file
        for file in read_label_files(candidates, index, label_column)
        if file.recording or (len(file.rows) and np.isnan(file.rows.score).all()) or file.complete
    ]


def _fit(files: list[LabelFileRows], paths: list[Path]) -> bool:
    labels, strays = sorted_to_recordings(files, RecordingIndex(paths))
    return bool(labels) and not strays


def _names(file: LabelFileRows) -> set[str | None]:
    return set(file.rows.file) or {None}


def _labelled(
    path: Path, audio: Recording | None, files: list[LabelFileRows], complete: Completeness
) -> LabelledRecording:
    stated = [file for file in files if file.complete]
    labels = merged(stated or files).assign(file=str(path)) if files else EMPTY
    duration_s = audio.duration_s if audio else np.inf
    outside = (labels.start_s >= duration_s) | (labels.end_s < 0)
    if outside.any():
        first = f"{outside.sum()} of its labels lie outside {path}, the first at {labels.start_s[outside][0]:.3f} s"
        raise FormatError(f"{files[0].path}: {first}; the audio lasts {duration_s:.3f} s")
    if audio and (labels.channel > audio.channels).any():
        raise FormatError(f"{files[0].path}: has labels on channel {labels.channel.max()}, which {path} lacks")
    spans = np.array([[0, duration_s]]) if stated or complete != "stated" else NOWHERE
    return LabelledRecording(str(path), audio, labels, spans, group=str(path), all_classes=bool(stated))


def _classes_by_folder(folder: Path, paths: list[Path]) -> dict[Path, str]:
    if not paths:
        raise FormatError(f"{folder}: holds no audio files")
    classes = {path: path.relative_to(folder).parts[0] for path in paths if folder not in (path, path.parent)}
    if len(classes) < len(paths) or len(set(classes.values())) < 2:
        raise FormatError(
            f"{folder}: found no labels: put a label file beside each recording, or the clips of each class in a folder"
            " of their own; if the recordings hold no calls, pass --complete"
        )
    return classes


def _class_in_name(path: Path, pattern: str) -> str:
    try:
        found = re.search(pattern, path.name)
    except re.error as error:
        raise SettingsError(f"the class pattern {pattern!r} is not a regular expression: {error}") from None
    if not found or not found[found.lastindex or 0]:
        raise FormatError(f"{path}: the class pattern {pattern!r} finds no class in its name")
    return found[found.lastindex or 0]


def _clips(folder: Path, classes: dict[Path, str]) -> list[LabelledRecording]:
    origins = {}
    if (folder / CLIP_LIST).is_file() and (table := read_table(folder / CLIP_LIST)).find("clip") and table.find("file"):
        origins = {
            Path(clip or "").name: file for clip, file in zip(table.text("clip"), table.text("file"), strict=True)
        }
    clips = []
    for path, label in classes.items():
        audio = open_recording(path)
        labels = Detections.build([0], end_s=audio.duration_s, label=label, file=str(path))
        whole = np.array([[0, audio.duration_s]])
        clips.append(LabelledRecording(str(path), audio, labels, whole, origins.get(path.name) or str(path), True))
    return clips
