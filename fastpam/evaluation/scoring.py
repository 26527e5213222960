"""``evaluate``: from what is scored and the labelled data to every figure."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.archive.observer import Observer
from fastpam.detections import Detections
from fastpam.errors import SettingsError, unknown
from fastpam.evaluation.calls import score_calls
from fastpam.evaluation.clips import score_clips
from fastpam.evaluation.levels import measured
from fastpam.evaluation.result import Evaluation
from fastpam.evaluation.subjects import as_pipeline, detect_in, look_up
from fastpam.labels import LabelledRecording, load_data, required
from fastpam.labels.data import Completeness
from fastpam.labels.index import by_file
from fastpam.labels.labelled import NOWHERE
from fastpam.survey import Survey, is_survey

_MOST_NOISE_DB, _SHORTEST_WINDOW_S = 80, 0.1
_AGAINST_NOISE = ("precision", "recall", "f1", "balanced_accuracy", "map50", "map50_95", "contour_rmse_hz")


def evaluate(
    subject: Any,
    data: str | os.PathLike[str] | Detections | Sequence[LabelledRecording],
    *,
    preset: str | None = None,
    models: Sequence[str | os.PathLike[str]] = (),
    settings: Mapping[str, Any] | None = None,
    complete: Completeness = "labelled",
    labels: Collection[str] = (),
    renames: Mapping[str, str] | None = None,
    min_score: float | None = None,
    label_column: str | None = None,
    class_pattern: str | None = None,
    added_noise_db: Sequence[float] = (),
    window_s: float = 3.0,
    threads: int | None = None,
    device: str = "cpu",
    observer: Observer | None = None,
) -> Evaluation:
    """Score a preset, an ONNX model, a ``Pipeline`` or detections (a file, folder, survey or ``Detections``).

    ``data`` is whatever ``labels.load_data`` takes or gives, or ``Detections``; ``complete``, ``label_column`` and
    ``class_pattern`` go to it. A model runs alone, or in ``preset``. ``labels`` limits the classes scored, and
    ``renames`` changes names on both sides. Detection runs again for each of ``added_noise_db``, with the noise floor
    raised by so much. ``window_s`` is the window of the multi-label figures.
    """
    if not window_s >= _SHORTEST_WINDOW_S:
        raise SettingsError(f"the window must last {_SHORTEST_WINDOW_S} s or more, not {window_s}")
    if not all(0 <= level <= _MOST_NOISE_DB for level in added_noise_db):
        raise SettingsError(f"added noise must be from 0 to {_MOST_NOISE_DB} dB")
    pipeline = as_pipeline(subject, preset, models, settings or {}, min_score=min_score, device=device)
    if isinstance(data, str | os.PathLike):
        given = [subject] if pipeline is None and not isinstance(subject, Detections) else []
        options: dict[str, Any] = {"complete": complete, "label_column": label_column, "class_pattern": class_pattern}
        recordings = load_data(data, need_audio=pipeline is not None, leave_out=given, **options)
        if given and is_survey(data) and is_survey(subject) and Path(data).samefile(subject):
            with Survey(data) as survey:  # against its own review, its corrected rows would all be right
                subject = survey.detections(files=[recording.file for recording in recordings], predicted=True)
    else:
        recordings = _without_audio(data, complete) if isinstance(data, Detections) else list(data)
    if not recordings:
        raise SettingsError("there are no labelled recordings to score against")
    if pipeline is None and any(added_noise_db):
        raise SettingsError("noise cannot be added to detections that are already made: score a preset or a model")
    if pipeline is not None and not all(recording.audio for recording in recordings):
        raise SettingsError("a preset or a model needs the labels' audio: give the folder that holds both")
    are_clips = all(recording.is_clip for recording in recordings)
    if not are_clips:
        recordings = [replace(one, labels=measured(one.labels, one.audio)) if one.audio else one for one in recordings]
    elif labels:
        recordings = _clips_of(recordings, labels)
    notes: list[str] = []

    def scored(added_db: float) -> Evaluation:
        if pipeline is None:
            found = look_up(subject, recordings, notes)
        else:
            found = detect_in(pipeline, recordings, added_db, threads, observer or Observer())
        found = [rows if min_score is None else rows[~(rows.score < min_score)] for rows in found]
        sought = pipeline.labels if pipeline else ()
        if are_clips:
            return score_clips(recordings, found, sought=sought, renames=renames)
        return score_calls(recordings, found, sought=sought, only=labels, renames=renames, window_s=window_s)

    result = scored(0)
    result.notes.extend(notes)
    for level in sorted({0, *added_noise_db}) if any(added_noise_db) else ():
        summary = (scored(level) if level else result).summary
        figures = {name: summary[name] for name in _AGAINST_NOISE if name in summary}
        row = {"added_noise_db": level, "median_snr_db": _median_snr_db(recordings) - level} | figures
        result.tables.setdefault("noise", []).append(row)
    return result


def _without_audio(labels: Detections, complete: Completeness) -> list[LabelledRecording]:
    spans = NOWHERE if complete == "stated" else np.array([[0, np.inf]])
    names = {file: file or "samples" for file in labels.file}
    return [
        LabelledRecording(names[file], None, rows.assign(file=names[file]), spans, names[file])
        for file, rows in by_file(labels).items()
    ]


def _clips_of(clips: list[LabelledRecording], labels: Collection[str]) -> list[LabelledRecording]:
    classes = {clip.labels.label[0] for clip in clips}
    if wrong := [label for label in labels if label not in classes]:
        raise unknown("class", wrong[0], classes)
    return [clip for clip in clips if clip.labels.label[0] in labels]


def _median_snr_db(recordings: list[LabelledRecording]) -> float:
    snr_db = np.concatenate([one.labels.snr_db[required(one.labels)] for one in recordings])
    return float(np.nanmedian(snr_db)) if np.isfinite(snr_db).any() else np.nan
