"""Detections beside labels. All recordings and channels lie on one time line, so each metric is written for one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fastpam.detections import Detections
from fastpam.evaluation.pairs import Pairs, pair_up
from fastpam.intervals import covered_share, lengths, reaches, spans_of, union
from fastpam.labels import grades, required

_EXCUSING_SHARE = 0.3


@dataclass(frozen=True)
class Track:
    """One channel of one recording. ``complete_s`` holds the spans in which every call is labelled."""

    found: Detections
    truth: Detections
    complete_s: np.ndarray = field(default_factory=lambda: np.array([[0, np.inf]]))
    duration_s: float = np.nan


class Comparison:
    def __init__(self, tracks: Sequence[Track]) -> None:
        found, truth, complete, position_s = [], [], [], 0.0
        for track in tracks:
            times = np.r_[0, np.nan_to_num(track.duration_s), spans_of(track.found).flat, spans_of(track.truth).flat]
            offset_s = position_s - np.floor(times.min())
            found.append(track.found.shifted(offset_s))
            truth.append(track.truth.shifted(offset_s))
            complete.append(np.minimum(union(track.complete_s), times.max()) + offset_s)
            position_s = np.ceil(offset_s + times.max()) + 1
        self.found, self.truth = Detections.concatenate(found), Detections.concatenate(truth)
        self.found_spans, self.truth_spans = spans_of(self.found), spans_of(self.truth)
        self.complete = np.concatenate(complete)
        self.required = required(self.truth)
        self.labels: list[str] = sorted({*self.truth.label[self.required], *self.found.label})
        timed = all(np.isfinite(track.duration_s) for track in tracks)
        self.hours = float(lengths(self.complete).sum() / 3600) if timed else np.nan

    @cached_property
    def pairs(self) -> Pairs:
        return pair_up(self.found, self.truth)

    @cached_property
    def scores(self) -> np.ndarray:
        """A detection without a score is taken as certain."""
        return np.nan_to_num(self.found.score, nan=1.0)

    @cached_property
    def on_harmonic(self) -> np.ndarray:
        return self._lies_on(self.pairs.same_pitch & self._whistle_on("harmonic"))

    @cached_property
    def on_call(self) -> np.ndarray:
        """Detections that lie for the most part on labelled calls of their class, whether or not they match one."""
        pairs = self.pairs
        return self._lies_on(pairs.same_pitch & pairs.same_label & self.required[pairs.truth], 0.5)

    @cached_property
    def excused(self) -> np.ndarray:
        """Detections that are not wrong even if they match nothing: on labels that count neither way, or unjudged."""
        pairs = self.pairs
        centre_hz = (self.found.low_hz + self.found.high_hz)[pairs.found] / 2
        outside = (centre_hz < self.truth.low_hz[pairs.truth]) | (centre_hz > self.truth.high_hz[pairs.truth])
        optional = pairs.same_pitch & (pairs.same_label | self._whistle_on("harmonic")) & ~self.required[pairs.truth]
        unjudged = ~reaches(covered_share(self.found_spans, self.complete), 0.5)
        return unjudged | self._lies_on(optional | (self._whistle_on("ignore") & ~outside))

    def _whistle_on(self, grade: str) -> np.ndarray:
        maybe_whistle = (self.found.label == "whistle") | ("whistle" not in self.labels and len(self.labels) == 1)
        return maybe_whistle[self.pairs.found] & (grades(self.truth) == grade)[self.pairs.truth]

    def _lies_on(self, chosen: np.ndarray, share: float = _EXCUSING_SHARE) -> np.ndarray:
        seconds = np.bincount(self.pairs.found[chosen], lengths(self.pairs.common[chosen]), len(self.found))
        return reaches(seconds / lengths(self.found_spans), share)


def ratio(part: float, whole: float) -> float:
    """NaN, and not zero, where there was nothing to count."""
    return float(part / whole) if whole else np.nan


def mean(values: Sequence[float] | np.ndarray) -> float:
    """Of the values that are known."""
    values = np.asarray(values, float)
    return ratio(np.nansum(values), (~np.isnan(values)).sum())
