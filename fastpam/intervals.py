"""Arithmetic on stretches of time. Spans are ``(n, 2)`` arrays of starts and ends."""

import numpy as np

from fastpam.detections import Detections

_SHORTEST_S = 0.001  # a label may mark a single moment
_ROUNDING = 1e-6


def spans_of(rows: Detections) -> np.ndarray:
    return np.column_stack([rows.start_s, np.maximum(rows.end_s, rows.start_s + _SHORTEST_S)])


def lengths(spans: np.ndarray) -> np.ndarray:
    return spans[:, 1] - spans[:, 0]


def reaches(values: np.ndarray, least: float) -> np.ndarray:
    """Exactly half is half, however it was rounded."""
    return values >= least - _ROUNDING


def union(spans: np.ndarray) -> np.ndarray:
    """The same time as sorted spans that do not touch."""
    if not len(spans):
        return spans
    starts, ends = spans[np.argsort(spans[:, 0])].T
    ends = np.maximum.accumulate(ends)
    breaks = starts[1:] > ends[:-1]
    return np.column_stack([starts[np.r_[True, breaks]], ends[np.r_[breaks, True]]])


def covered_s(spans: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """How much of each span lies under any of ``cover``."""
    cover = union(cover)
    if not len(cover):
        return np.zeros(len(spans))
    totals = np.cumsum(lengths(cover))
    return lengths(np.interp(spans, cover.ravel(), np.column_stack([totals - lengths(cover), totals]).ravel()))


def covered_share(spans: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return covered_s(spans, cover) / lengths(spans)


def without(spans: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """The time of ``spans`` that lies in none of ``holes``."""
    edges = np.unique(np.r_[spans.ravel(), holes.ravel()])
    pieces = np.column_stack([edges[:-1], edges[1:]])
    halves = lengths(pieces) / 2
    return union(pieces[(covered_s(pieces, spans) > halves) & (covered_s(pieces, holes) < halves)])


def shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """What each span has in common with the one at its place in ``second``; the length is negative if nothing."""
    return np.column_stack([np.maximum(first[:, 0], second[:, 0]), np.minimum(first[:, 1], second[:, 1])])


def overlapping(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of every pair that overlaps, in time proportional to their number."""
    one, other = _starting_inside(first, second, "left")
    later_other, later_one = _starting_inside(second, first, "right")
    return np.r_[one, later_one], np.r_[other, later_other]


def _starting_inside(outer: np.ndarray, inner: np.ndarray, side: str) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(inner[:, 0])
    starts = inner[order, 0]
    first = starts.searchsorted(outer[:, 0], "left" if side == "left" else "right")
    counts = np.maximum(starts.searchsorted(outer[:, 1]) - first, 0)
    positions = np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    return np.repeat(np.arange(len(outer)), counts), order[positions]
