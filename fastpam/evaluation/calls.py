"""Scores detections against calls that are labelled in time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import unknown
from fastpam.evaluation import breakdowns, coverage
from fastpam.evaluation.boxes import box_figures, match_boxes
from fastpam.evaluation.comparison import Comparison, Track
from fastpam.evaluation.matching import Outcome, match_calls
from fastpam.evaluation.result import Evaluation
from fastpam.evaluation.subjects import channels_of
from fastpam.evaluation.tonals import tonal_figures
from fastpam.evaluation.vocabulary import NOT_CALLS, Vocabulary, folded
from fastpam.labels import LabelledRecording, required


def score_calls(
    data: Sequence[LabelledRecording],
    found: Sequence[Detections],
    *,
    sought: Collection[str] = (),
    only: Collection[str] = (),
    renames: Mapping[str, str] | None = None,
    window_s: float = 3.0,
) -> Evaluation:
    """``sought`` holds the classes that the detector can give, if that is known. ``only`` limits the classes scored."""
    notes: list[str] = []
    tracks = _tracks(data, found, sought, only, renames or {}, notes)
    comparison = Comparison(tracks)
    outcome, boxes = match_calls(comparison), match_boxes(comparison)
    confusion = coverage.confusion(comparison)
    counted = (outcome.hit | outcome.wrong) & bool(len(comparison.complete))
    calibration = breakdowns.calibration_rows(comparison.found.score[counted], ~outcome.false[counted])
    summary = {
        **outcome.figures(),
        "detections": len(comparison.found),
        "recordings": len(data),
        "hours": comparison.hours,
        "balanced_accuracy": confusion.balanced_accuracy,
        "accuracy": confusion.accuracy,
        **coverage.coverage_figures(comparison),
        **coverage.window_figures(comparison, window_s),
        **box_figures(boxes),
        **tonal_figures(comparison),
        "calibration_error": breakdowns.calibration_error(calibration),
    }
    tables = {
        "class": [_class_row(label, outcome, boxes) for label in comparison.labels],
        "confusion": confusion.rows(),
        "threshold": breakdowns.threshold_rows(outcome) if len(comparison.complete) else [],
        "calibration": calibration,
        "snr": breakdowns.snr_rows(outcome),
    }
    curves = {label: outcome.of_label(label).curve() for label in comparison.labels}
    return Evaluation(summary, tables, confusion, curves, _errors(tracks, outcome), list(data), list(found), notes)


def _tracks(
    data: Sequence[LabelledRecording],
    found: Sequence[Detections],
    sought: Collection[str],
    only: Collection[str],
    renames: Mapping[str, str],
    notes: list[str],
) -> list[Track]:
    given = {*sought, *(label for rows in found for label in rows.label)}
    labelled = {label for recording in data for label in recording.labels.label}
    vocabulary = Vocabulary.between(given, labelled, renames)
    detected, known = ({vocabulary.classes[name] for name in names} - set(NOT_CALLS) for names in (given, labelled))
    if vocabulary.classless:
        notes.append("detections and labels share no class, so classes are ignored; --rename OLD=NEW joins two names")

    scored = detected | known
    if only:
        classes = {folded(name): new for name, new in vocabulary.classes.items()} | {
            folded(name): name for name in scored
        }
        if wrong := [name for name in only if folded(name) not in classes]:
            raise unknown("class", wrong[0], scored)
        scored = {classes[folded(name)] for name in only}
    else:
        if (
            known
            and not all(recording.all_classes for recording in data)
            and (unlabelled := detected - known) != detected
        ):
            scored -= unlabelled
            notes += [f"not scored, as the labels hold none: {', '.join(sorted(unlabelled))}"] * bool(unlabelled)
        if sought and (unsought := known - detected) != known:
            scored -= unsought
            notes += [f"not scored, as the detector never gives it: {', '.join(sorted(unsought))}"] * bool(unsought)

    tracks, elsewhere = [], 0
    for recording, rows in zip(data, found, strict=True):
        rows = _among(vocabulary.applied(rows[required(rows)]), scored).assign(file=recording.file)
        truth = _among(vocabulary.applied(recording.labels), {*scored, *NOT_CALLS})
        elsewhere += int((~np.isin(rows.channel, channels_of(recording))).sum())
        for channel in channels_of(recording):
            sides = rows[rows.channel == channel], truth[truth.channel == channel]
            tracks.append(Track(*sides, recording.complete_s, recording.duration_s))
    notes += [f"{elsewhere} detections on channels without labels are not scored"] * bool(elsewhere)
    return tracks


def _among(rows: Detections, labels: Collection[str]) -> Detections:
    return rows[np.array([label in labels for label in rows.label], bool)]


def _class_row(label: str, outcome: Outcome, boxes: list[Outcome]) -> dict[str, Any]:
    of_boxes = box_figures([box.of_label(label) for box in boxes])
    return {
        "label": label,
        **outcome.of_label(label).figures(),
        **coverage.coverage_figures(outcome.comparison, label),
        **{name: of_boxes[name] for name in ("map50", "map50_95")},
    }


def _errors(tracks: list[Track], outcome: Outcome) -> Detections:
    """At their times in their own files: the surest detections and the loudest missed calls first."""
    found = Detections.concatenate(track.found for track in tracks)
    truth = Detections.concatenate(track.truth for track in tracks)
    parts = []
    for kind, rows in (
        ("false", found[outcome.false]),
        ("missed", truth[outcome.missed]),
        ("surplus", found[outcome.surplus]),
    ):
        worst_first = np.lexsort((rows.start_s - rows.end_s, -(rows.snr_db if kind == "missed" else rows.score)))
        parts.append(replace(rows[worst_first], extra={}).assign(error=kind))
    return Detections.concatenate(parts)
