"""Figures of classification: the confusion matrix, and presence of several classes at once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastpam.detections import ABSENCE
from fastpam.evaluation.comparison import mean, ratio


@dataclass(frozen=True)
class Confusion:
    """``counts[i, j]`` calls of class ``labels[i]`` were taken for ``labels[j]``."""

    labels: list[str]
    counts: np.ndarray

    @classmethod
    def count(cls, truth: Iterable[str], predicted: Iterable[str]) -> "Confusion":
        tally = Counter(zip(truth, predicted, strict=True))
        labels = sorted({label for pair in tally for label in pair}, key=lambda label: (label == ABSENCE, label))
        counts = [[tally[true, taken] for taken in labels] for true in labels]
        return cls(labels, np.array(counts, int).reshape(len(labels), len(labels)))

    @property
    def recalls(self) -> list[float]:
        return list(map(ratio, self.counts.diagonal(), self.counts.sum(1)))

    @property
    def precisions(self) -> list[float]:
        return list(map(ratio, self.counts.diagonal(), self.counts.sum(0)))

    @property
    def accuracy(self) -> float:
        return ratio(self.counts.trace(), self.counts.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur."""
        return mean(self.recalls)

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"true": label} | {f"as_{taken}": int(count) for taken, count in zip(self.labels, counts, strict=True)}
            for label, counts in zip(self.labels, self.counts, strict=True)
            if counts.any()
        ]


def multilabel_figures(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """From ``(windows, classes)`` presence. Each class's balanced accuracy is that of its presence and absence."""
    right = truth == predicted
    balanced = [mean([mean(hits[real]), mean(hits[~real])]) for hits, real in zip(right.T, truth.T, strict=True)]
    return {"mean_balanced_accuracy": mean(balanced), "exact_match": mean(right.all(1))}
