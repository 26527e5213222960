"""What is scored: a preset or a model, which is run here, or detections that are already there."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastpam.archive.observer import Observer
from fastpam.detection.presets import SHIPPED
from fastpam.detections import EMPTY, Detections
from fastpam.errors import FormatError, SettingsError
from fastpam.evaluation.levels import with_noise
from fastpam.labels import LabelledRecording, load
from fastpam.labels.gathering import LabelFileRows, label_files_in, read_label_files, sorted_to_recordings
from fastpam.labels.index import RecordingIndex, by_file
from fastpam.threads import in_threads

if TYPE_CHECKING:
    from fastpam.detection.pipeline import Pipeline

_DEFAULT_STAGES = ("whistles", "calls")


def as_pipeline(
    subject: Any, preset: str | None, models: Sequence[Any], settings: Mapping[str, Any], **options: Any
) -> "Pipeline | None":
    """None if the subject is detections. A model runs alone, unless a preset is given for it to take its place in."""
    name = os.fspath(subject) if isinstance(subject, str | os.PathLike) else None
    is_model = name is not None and name.lower().endswith(".onnx")
    if name is None or not (is_model or _is_preset(name)):
        if preset or models or settings:
            raise SettingsError("a preset, models and settings do not apply to detections or to a ready Pipeline")
        return None if name is not None or isinstance(subject, Detections) else subject
    from fastpam.detection.boxes.placing import stages_of
    from fastpam.detection.model import load_model
    from fastpam.detection.pipeline import Pipeline

    if not is_model:
        if preset:
            raise SettingsError(f"{name} is a preset itself: --preset is for scoring a model")
        return Pipeline(name, models=models, settings=settings, **options)
    models = [name, *models]
    stages = {stage for model in models for stage in stages_of(load_model(model))}
    unused = {stage: None for stage in _DEFAULT_STAGES if stage not in stages and not preset}
    return Pipeline(preset or "default", models=models, settings=unused | dict(settings), **options)


def _is_preset(name: str) -> bool:
    """A bare word that names no file is taken for a mistyped preset."""
    path = Path(name)
    return (
        name.lower() in SHIPPED or path.suffix.lower() == ".toml" or not (path.exists() or re.search(r"[./\\]", name))
    )


def channels_of(recording: LabelledRecording) -> list[int]:
    """The channels that are scored: nothing is known of one without labels."""
    return np.unique(recording.labels.channel).tolist() or [1]


def detect_in(
    pipeline: "Pipeline", data: Sequence[LabelledRecording], added_db: float, threads: int | None, observer: Observer
) -> list[Detections]:
    """Each recording is analysed alone, as it was labelled."""
    from fastpam.archive.job import Job
    from fastpam.archive.scanning import scan
    from fastpam.archive.workers import Threads

    if (classifier := pipeline.clip_classifier) and all(recording.is_clip for recording in data):
        clips = (with_noise(one.audio, added_db) if added_db and one.audio else one.audio for one in data)
        return in_threads(classifier.rows_of_clip, clips, threads)
    found: dict[str | None, Detections] = {}
    for channels in sorted({tuple(channels_of(recording)) for recording in data}):
        job, runs = Job(pipeline, channels=channels), []
        for recording in data:
            if recording.audio and tuple(channels_of(recording)) == channels:
                audio = with_noise(recording.audio, added_db) if added_db else recording.audio
                runs += job.runs(job.pieces(audio, recording.file))
        found |= by_file(Detections.concatenate(scan(job, runs, Threads(threads), observer)))
    return [found.get(recording.file, EMPTY) for recording in data]


def look_up(
    subject: Detections | str | os.PathLike[str], data: Sequence[LabelledRecording], notes: list[str]
) -> list[Detections]:
    """Each recording's rows among detections, in a survey, in a file, or in a folder of files."""
    paths = [Path(recording.file) for recording in data]
    index = RecordingIndex(paths)
    source = Path("the detections" if isinstance(subject, Detections) else subject)
    if source.is_dir():
        files = read_label_files(label_files_in(source), index)
        if not files:
            raise FormatError(f"{source}: holds no files of detections")
    else:
        rows = subject if isinstance(subject, Detections) else load(source)
        # With one recording, and a name on one side only, there is nothing to mistake.
        alone = len(data) == 1 and len(set(rows.file)) <= 1 and (not any(rows.file) or not data[0].audio)
        files = [LabelFileRows(source, rows, paths[0] if alone else index.described_by(source))]
    found, strays = sorted_to_recordings(files, index)
    if strays and not any(len(file.rows) for parts in found.values() for file in parts):
        raise FormatError(f"{source}: none of its detections is in a labelled recording, such as {paths[0]}")
    if strays:
        notes.append(f"detections in {len(strays)} recordings without labels are not scored")
    return [_joined(found.get(path, ())) for path in paths]


def _joined(files: Iterable[LabelFileRows]) -> Detections:
    return Detections.concatenate(file.rows for file in files)
