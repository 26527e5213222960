"""Links ridge points into tracks: sure fragments first, then the plain joins, then the doubtful ones."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastpam.detection.backlog import Groups
from fastpam.detection.scorer import Scorer
from fastpam_kernels import fragments, joins, tracks

Pieces = tuple[np.ndarray, np.ndarray]  # an order of the points, and offsets into it


class Pass(NamedTuple):
    """Gaps and overlaps are in frames. What is left shorter than ``fewest_points`` is dropped before the next pass."""

    longest_gap: int
    longest_overlap: int
    fewest_points: int


PASSES = {"near": Pass(14, 3, 6), "far": Pass(40, 12, 6)}
# Each round of joins looks one gap further, and the end of a piece is described by the frames next to it.
REACH_FRAMES = 12 + sum(tracks.ROUNDS * each.longest_gap + joins.END_FRAMES for each in PASSES.values()) + 40


def join(points: np.ndarray, pieces: Pieces, name: str, scorer: Scorer, thresholds: Mapping[str, float]) -> Pieces:
    gap, overlap, fewest_points = PASSES[name]
    pairs, features = joins.candidate_joins(points, *pieces, gap, overlap)
    return tracks.join_fragments(points, *pieces, pairs, scorer(features), thresholds[name], fewest_points)


def link_points(points: np.ndarray, scorers: Mapping[str, Scorer], thresholds: Mapping[str, float]) -> Groups:
    pieces = fragments.link_fragments(points)
    for name in PASSES:
        pieces = join(points, pieces, name, scorers[name], thresholds)
    return Groups(points.take(pieces[0], 0), pieces[1])
