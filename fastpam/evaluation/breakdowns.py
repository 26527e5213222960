"""Results by score and by signal-to-noise ratio."""

import itertools
from typing import Any

import numpy as np

from fastpam.evaluation.comparison import mean, ratio
from fastpam.evaluation.matching import Outcome

SNR_STEP_DB = 5
_SCORE_EDGES = [step / 10 for step in range(11)]


def calibration_rows(scores: np.ndarray, right: np.ndarray) -> list[dict[str, Any]]:
    """The share that is right in each tenth of the scores. Scores mean what they say if it equals their mean."""
    tenth = _tenths(scores)
    return [
        {
            "score_from": low,
            "score_to": high,
            "detections": int(inside.sum()),
            "mean_score": mean(scores[inside]),
            "share_right": mean(right[inside]),
        }
        for step, (low, high) in enumerate(itertools.pairwise(_SCORE_EDGES))
        if (inside := tenth == step).any()
    ]


def calibration_error(rows: list[dict[str, Any]]) -> float:
    """The mean gap between score and share right, weighted by the number of detections."""
    gaps = sum(row["detections"] * abs(row["mean_score"] - row["share_right"]) for row in rows)
    return ratio(gaps, sum(row["detections"] for row in rows))


def threshold_rows(outcome: Outcome) -> list[dict[str, Any]]:
    """Points of the precision-recall curve: what remains after ``export --min-score``."""
    scores, rows = outcome.comparison.found.score, []
    for step, edge in enumerate(_SCORE_EDGES[:-1]):
        hits, wrong, false = ((kind & (scores >= edge)).sum() for kind in (outcome.hit, outcome.wrong, outcome.false))
        if ((outcome.hit | outcome.wrong) & (_tenths(scores) == step)).any():
            figures = {"precision": ratio(hits, hits + wrong), "recall": ratio(hits, outcome.expected.sum())}
            rows.append({"min_score": edge, **figures, "false_per_hour": ratio(false, outcome.comparison.hours)})
    return rows


def snr_rows(outcome: Outcome) -> list[dict[str, Any]]:
    truth, rows = outcome.comparison.truth, []
    floor_db = np.floor(truth.snr_db / SNR_STEP_DB) * SNR_STEP_DB
    known = outcome.expected & np.isfinite(floor_db)
    for label, low in sorted(set(zip(truth.label[known], floor_db[known].tolist(), strict=True))):
        inside = known & (truth.label == label) & (floor_db == low)
        figures = {"labels": int(inside.sum()), "recall": mean(~outcome.missed[inside])}
        rows.append({"label": label, "snr_from_db": int(low), "snr_to_db": int(low) + SNR_STEP_DB} | figures)
    return rows


def _tenths(scores: np.ndarray) -> np.ndarray:
    """From 0 to 9, and -1 for a score that is unknown or no probability."""
    return np.where((scores >= 0) & (scores <= 1), np.digitize(scores, _SCORE_EDGES[1:-1]), -1)
