"""How alike each detection is to each label that it overlaps in time."""

from dataclasses import dataclass

import numpy as np

from fastpam.detections import Detections
from fastpam.intervals import lengths, overlapping, shared, spans_of

TOLERANCE_HZ = 350.0
_THINNEST_HZ = 1.0  # a flat contour's box has no height


@dataclass(frozen=True)
class Pairs:
    """One entry a pair. ``deviation_hz`` and ``rmse_hz`` are NaN unless both have a contour."""

    found: np.ndarray
    truth: np.ndarray
    common: np.ndarray
    same_label: np.ndarray
    time_iou: np.ndarray
    box_iou: np.ndarray
    deviation_hz: np.ndarray
    rmse_hz: np.ndarray

    @property
    def same_pitch(self) -> np.ndarray:
        """Contours agree within the tolerance; boxes need only share some band."""
        return np.where(np.isnan(self.deviation_hz), self.box_iou > 0, self.deviation_hz <= TOLERANCE_HZ)


def pair_up(found: Detections, truth: Detections) -> Pairs:
    found_spans, truth_spans = spans_of(found), spans_of(truth)
    one, other = overlapping(found_spans, truth_spans)
    spans = found_spans[one], truth_spans[other]
    bands = _bands(found)[one], _bands(truth)[other]
    unknown = np.isnan(bands[0] + bands[1]).any(1)
    bands[0][unknown] = bands[1][unknown] = (0, 1)  # leaves the comparison to time alone
    common = shared(*spans)
    area = lengths(common) * np.maximum(lengths(shared(*bands)), 0)
    errors = np.full((len(one), 2), np.nan)
    for pair in np.flatnonzero((found.contour_points > 0)[one] & (truth.contour_points > 0)[other]):
        errors[pair] = _contour_errors(found.contour(one[pair]), truth.contour(other[pair]))
    return Pairs(
        found=one,
        truth=other,
        common=common,
        same_label=found.label[one] == truth.label[other],
        time_iou=lengths(common) / (lengths(spans[0]) + lengths(spans[1]) - lengths(common)),
        box_iou=area / (lengths(spans[0]) * lengths(bands[0]) + lengths(spans[1]) * lengths(bands[1]) - area),
        deviation_hz=errors[:, 0],
        rmse_hz=errors[:, 1],
    )


def frequency_at(contour: tuple[np.ndarray, np.ndarray], times: np.ndarray) -> np.ndarray:
    order = np.argsort(contour[0], kind="stable")  # contours traced by hand may step back
    return np.interp(times, contour[0][order], contour[1][order])


def _bands(rows: Detections) -> np.ndarray:
    return np.column_stack([rows.low_hz, np.maximum(rows.high_hz, rows.low_hz + _THINNEST_HZ)])


def _contour_errors(found: tuple[np.ndarray, np.ndarray], truth: tuple[np.ndarray, np.ndarray]) -> tuple[float, float]:
    """Mean absolute and root mean square error, at even steps over the time that both last."""
    start_s, end_s = max(found[0].min(), truth[0].min()), min(found[0].max(), truth[0].max())
    edges = np.linspace(start_s, end_s, max(len(found[0]), len(truth[0]), 100) + 1)
    times = (edges[:-1] + edges[1:]) / 2
    gaps = frequency_at(found, times) - frequency_at(truth, times)
    return float(abs(gaps).mean()), float(np.sqrt((gaps**2).mean()))
