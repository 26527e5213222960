"""Scores clips that each have one class."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from fastpam.detections import ABSENCE, Detections
from fastpam.errors import FormatError
from fastpam.evaluation import breakdowns
from fastpam.evaluation.classes import Confusion, multilabel_figures
from fastpam.evaluation.comparison import mean, ratio
from fastpam.evaluation.matching import curve_of
from fastpam.evaluation.result import Evaluation
from fastpam.evaluation.vocabulary import Vocabulary, is_absence
from fastpam.intervals import lengths, spans_of
from fastpam.labels import LabelledRecording


def score_clips(
    data: Sequence[LabelledRecording],
    found: Sequence[Detections],
    *,
    sought: Collection[str] = (),
    renames: Mapping[str, str] | None = None,
) -> Evaluation:
    """A clip is taken for the class whose detections weigh most by score and length, or for absence if it has none."""
    truth = Detections.concatenate(clip.labels for clip in data)
    given = {*sought, *(label for rows in found for label in rows.label)}
    vocabulary = Vocabulary.between(given, set(truth.label), renames or {})
    if vocabulary.classless:
        names = [", ".join(sorted(map(str, side))[:8]) for side in (set(truth.label), given)]
        raise FormatError(f"the clips' classes ({names[0]}) are not among those detected ({names[1]}): see --rename")
    truth, detections = vocabulary.applied(truth), [vocabulary.applied(rows) for rows in found]
    absence = min(filter(is_absence, truth.label), default=ABSENCE)
    verdicts = [_verdict(rows, absence) for rows in detections]
    predicted, scores = np.array([label for label, _ in verdicts], object), np.array([score for _, score in verdicts])
    confusion, right = Confusion.count(truth.label, predicted), predicted == truth.label

    classes = [
        {
            "label": label,
            "precision": precision,
            "recall": recall,
            "f1": ratio(2 * hits, clips + taken),
            "labels": clips,
        }
        for label, precision, recall, hits, clips, taken in zip(
            confusion.labels,
            confusion.precisions,
            confusion.recalls,
            confusion.counts.diagonal(),
            confusion.counts.sum(1).tolist(),
            confusion.counts.sum(0),
            strict=True,
        )
        if clips
    ]
    calls = np.array(sorted(set(truth.label) - {absence}), object)
    present = np.array([[label in rows.label for label in calls] for rows in detections], bool)
    calibration = breakdowns.calibration_rows(scores, right)
    summary = {
        "balanced_accuracy": confusion.balanced_accuracy,
        "accuracy": confusion.accuracy,
        **{name: mean(np.nan_to_num([row[name] for row in classes])) for name in ("precision", "recall", "f1")},
        "labels": len(data),
        **multilabel_figures(truth.label[:, None] == calls, present),
        "calibration_error": breakdowns.calibration_error(calibration),
    }
    curves = {
        label: curve_of(
            np.nan_to_num(scores, nan=1)[predicted == label], right[predicted == label], (truth.label == label).sum()
        )
        for label in calls
    }
    errors = truth.assign(score=scores, error=[f"taken for {label}" for label in predicted])[~right]
    tables = {"class": classes, "confusion": confusion.rows(), "calibration": calibration}
    return Evaluation(summary, tables, confusion, curves, errors[np.argsort(-errors.score)], list(data), list(found))


def _verdict(rows: Detections, absence: str) -> tuple[str, float]:
    if not len(rows):
        return absence, np.nan
    weights: Counter[str] = Counter()
    for label, weight in zip(rows.label, np.nan_to_num(rows.score, nan=1) * lengths(spans_of(rows)), strict=True):
        weights[label] += weight
    ((label, _),) = weights.most_common(1)
    return absence if label == ABSENCE else label, rows.score[rows.label == label].max()
