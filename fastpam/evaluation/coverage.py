"""The figures of the beluga paper (Cotillard et al. 2024), which compare times and leave pitch aside."""

import numpy as np

from fastpam.detections import ABSENCE
from fastpam.evaluation.classes import Confusion, multilabel_figures
from fastpam.evaluation.comparison import Comparison, mean, ratio
from fastpam.intervals import covered_s, covered_share, lengths, overlapping, reaches, shared, union

DETECTED_SHARE = 0.5
CLASSIFIED_SHARE = 0.2


def coverage_figures(comparison: Comparison, label: str | None = None) -> dict[str, float]:
    """Of detection alone, whatever the classes; or of one class, for which only its own detections count."""
    truth, found = _of_label(comparison, label)
    calls, detections = comparison.truth_spans[truth], comparison.found_spans[found]
    labelled = union(calls)
    right = reaches(covered_share(detections, calls), DETECTED_SHARE if label is None else CLASSIFIED_SHARE)
    judged = right | ~comparison.excused[found]
    return {
        "coverage": ratio(covered_s(labelled, detections).sum(), lengths(labelled).sum()),
        "share_detected": mean(reaches(covered_share(calls, comparison.found_spans), DETECTED_SHARE)),
        "share_classified": mean(_classified(comparison)[0][truth]),
        "over_detection": mean(~right[judged]) if len(comparison.complete) else np.nan,
    }


def confusion(comparison: Comparison) -> Confusion:
    """A row for each labelled call. One that is not classified is taken for whatever wrongly covers it most."""
    classified, right = _classified(comparison)
    calls, stray = comparison.truth_spans, ~right & ~comparison.on_harmonic
    shares = [
        covered_share(calls, comparison.found_spans[stray & (comparison.found.label == label)])
        for label in comparison.labels
    ]
    shares.append(np.full(len(calls), CLASSIFIED_SHARE - 1e-6))
    taken_for = np.array([*comparison.labels, ABSENCE], object)[np.argmax(shares, 0)]
    predicted = np.where(classified, comparison.truth.label, taken_for)
    return Confusion.count(comparison.truth.label[comparison.required], predicted[comparison.required])


def window_figures(comparison: Comparison, window_s: float) -> dict[str, float]:
    """Multi-label figures on consecutive windows of the completely labelled time."""
    starts = [np.arange(start, end - 1e-6, window_s) for start, end in comparison.complete]
    ends = np.repeat(comparison.complete[:, 1], list(map(len, starts)))
    first = np.concatenate([[], *starts])
    windows = np.column_stack([first, np.minimum(first + window_s, ends)])
    truth, predicted = np.zeros((2, len(windows), len(comparison.labels)), bool)
    for column, label in enumerate(comparison.labels):
        calls, found = _of_label(comparison, label)
        truth[:, column] = _present(windows, comparison.truth_spans[calls])
        predicted[:, column] = _present(windows, comparison.found_spans[found])
        false = _present(windows, comparison.found_spans[found & ~comparison.excused])
        optional = _present(windows, comparison.truth_spans[~comparison.required & (comparison.truth.label == label)])
        predicted[:, column] &= truth[:, column] | (false & ~optional)
    return multilabel_figures(truth, predicted)


def _of_label(comparison: Comparison, label: str | None) -> tuple[np.ndarray, np.ndarray]:
    truth = comparison.required & ((comparison.truth.label == label) | (label is None))
    return truth, (comparison.found.label == label) | (label is None)


def _classified(comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """The labels that detections of their class cover by a fifth, and the detections that such labels cover so."""
    labels, detections = np.zeros(len(comparison.truth), bool), np.zeros(len(comparison.found), bool)
    for label in comparison.labels:
        truth, found = comparison.truth.label == label, comparison.found.label == label
        calls, spans = comparison.truth_spans[truth], comparison.found_spans[found]
        labels[truth] = reaches(covered_share(calls, spans), CLASSIFIED_SHARE)
        detections[found] = reaches(covered_share(spans, calls), CLASSIFIED_SHARE)
    return labels, detections


def _present(windows: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """A call is in a window that holds half of it, or of which it fills a fifth."""
    window, call = overlapping(windows, calls)
    seconds = lengths(shared(windows[window], calls[call]))
    inside = reaches(seconds / lengths(calls)[call], DETECTED_SHARE)
    inside |= reaches(seconds / lengths(windows)[window], CLASSIFIED_SHARE)
    return np.isin(np.arange(len(windows)), window[inside])
