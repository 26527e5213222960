"""The figures of the whistle paper (Lehnhoff et al. 2024): boxes as in object detection, and contours in them."""

import numpy as np

from fastpam.evaluation.comparison import Comparison, mean
from fastpam.evaluation.matching import Outcome, match
from fastpam.intervals import reaches

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)


def match_boxes(comparison: Comparison) -> list[Outcome]:
    """An outcome for each threshold."""
    pairs = comparison.pairs
    return [
        match(comparison, pairs.same_label & reaches(pairs.box_iou, least), pairs.box_iou, comparison.required)
        for least in IOU_THRESHOLDS
    ]


def box_figures(outcomes: list[Outcome]) -> dict[str, float]:
    """Contours are compared where the boxes match, so no tolerance in Hz caps their error."""
    loosest = outcomes[0]
    pairs, truth = loosest.comparison.pairs, loosest.comparison.truth
    traced = loosest.pairs[~np.isnan(pairs.rmse_hz[loosest.pairs])]
    rmse_hz, height_hz = pairs.rmse_hz[traced], (truth.high_hz - truth.low_hz)[pairs.truth[traced]]
    return {
        "box_precision": loosest.precision,
        "box_recall": loosest.recall,
        "map50": loosest.mean_average_precision(),
        "map50_95": mean([outcome.mean_average_precision() for outcome in outcomes]),
        "contour_rmse_hz": mean(rmse_hz),
        "contour_rmse_median_hz": float(np.median(rmse_hz)) if len(rmse_hz) else np.nan,
        "contour_rmse_share": mean(rmse_hz[height_hz > 0] / height_hz[height_hz > 0]),
    }
