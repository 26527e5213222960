"""One-to-one matching, and the counts and curves that follow from it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastpam.evaluation.comparison import Comparison, mean, ratio
from fastpam.intervals import reaches

LEAST_TIME_IOU = 0.3


class Curve(NamedTuple):
    """Precision and recall of the detections that score at least each threshold, highest first."""

    threshold: np.ndarray
    precision: np.ndarray
    recall: np.ndarray


def curve_of(scores: np.ndarray, right: np.ndarray, expected: int) -> Curve:
    thresholds, place = np.unique(-scores, return_inverse=True)
    hits = np.cumsum(np.bincount(place, right))
    return Curve(-thresholds, hits / np.cumsum(np.bincount(place)), hits / (expected or np.nan))


@dataclass(frozen=True)
class Outcome:
    """``hit`` and ``wrong`` mark detections, ``expected`` and ``missed`` labels; ``pairs`` lists those matched."""

    comparison: Comparison
    pairs: np.ndarray
    hit: np.ndarray
    wrong: np.ndarray
    expected: np.ndarray
    missed: np.ndarray

    def of_label(self, label: str) -> "Outcome":
        found, truth = self.comparison.found.label == label, self.comparison.truth.label == label
        pairs = self.pairs[found[self.comparison.pairs.found[self.pairs]]]
        return Outcome(
            self.comparison, pairs, self.hit & found, self.wrong & found, self.expected & truth, self.missed & truth
        )

    @property
    def surplus(self) -> np.ndarray:
        """Pieces and duplicates of real calls. They spoil a count, but are no false alarm."""
        return self.wrong & self.comparison.on_call

    @property
    def false(self) -> np.ndarray:
        return self.wrong & ~self.comparison.on_call

    @property
    def precision(self) -> float:
        """Unknown where labels are nowhere complete, because nothing can be false there."""
        return ratio(self.hit.sum(), self.hit.sum() + self.wrong.sum()) if len(self.comparison.complete) else np.nan

    @property
    def recall(self) -> float:
        return ratio((self.expected & ~self.missed).sum(), self.expected.sum())

    @property
    def f1(self) -> float:
        errors = self.wrong.sum() + self.missed.sum()
        return ratio(2 * self.hit.sum(), 2 * self.hit.sum() + errors) if len(self.comparison.complete) else np.nan

    def figures(self) -> dict[str, Any]:
        return {
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "labels": int(self.expected.sum()),
            "missed": int(self.missed.sum()),
            "surplus": int(self.surplus.sum()) if len(self.comparison.complete) else np.nan,
            "false": int(self.false.sum()) if len(self.comparison.complete) else np.nan,
            "false_per_hour": ratio(self.false.sum(), self.comparison.hours),
        }

    def curve(self) -> Curve:
        counted = self.hit | self.wrong
        curve = curve_of(self.comparison.scores[counted], self.hit[counted], self.expected.sum())
        return curve if len(self.comparison.complete) else curve._replace(precision=curve.precision * np.nan)

    def average_precision(self) -> float:
        """The area under the curve, each precision raised to the best at any greater recall."""
        _, precision, recall = self.curve()
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(np.diff(recall, prepend=0) @ envelope) if self.expected.any() else np.nan

    def mean_average_precision(self) -> float:
        return mean([self.of_label(label).average_precision() for label in self.comparison.labels])


def match(comparison: Comparison, eligible: np.ndarray, quality: np.ndarray, expected: np.ndarray) -> Outcome:
    """Detections choose in order of score, each the best eligible expected label that is still free."""
    pairs = comparison.pairs
    candidates = np.flatnonzero(eligible & expected[pairs.truth])
    candidates = candidates[np.lexsort((-quality[candidates], -comparison.scores[pairs.found[candidates]]))]
    hit, taken, matched = np.zeros(len(comparison.found), bool), np.zeros(len(expected), bool), []
    for pair, found, truth in zip(candidates, pairs.found[candidates], pairs.truth[candidates], strict=True):
        if not (hit[found] or taken[truth]):
            hit[found] = taken[truth] = True
            matched.append(pair)
    return Outcome(comparison, np.array(matched, int), hit, ~hit & ~comparison.excused, expected, expected & ~taken)


def match_calls(comparison: Comparison) -> Outcome:
    """The rule of the headline figures: one detection for one call, of its class, at its time and its pitch."""
    pairs = comparison.pairs
    eligible = pairs.same_label & pairs.same_pitch & reaches(pairs.time_iou, LEAST_TIME_IOU)
    return match(comparison, eligible, pairs.time_iou + pairs.box_iou, comparison.required)
