"""Links ridge points into fragments that are surely one whistle each.

Every choice depends on a few frames either side of it, so any stretch of points gives the same result in its middle.
"""

import numpy as np

from fastpam_kernels.jit import kernel, part
from fastpam_kernels.ridges import BIN, FRAME, SLOPE

_SHORTEST, _SHORTEST_TO_CUT = 3, 5  # points
_MEETING_BINS = 3.5


@kernel
def link_fragments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fragment i is points ``order[offsets[i]:offsets[i + 1]]``. They come in order of their first frame."""
    after, before = np.full(len(points), -1), np.full(len(points), -1)
    _link_neighbours(points, after, before, np.full(len(points), 1.0))
    _cut_at_meetings(points, after, before, np.zeros(len(points), np.int64))
    order, offsets, filled, count = np.empty(len(points), np.int64), np.zeros(len(points) + 1, np.int64), 0, 0
    for first in range(len(points)):
        if before[first] < 0 and _reaches(after, first, _SHORTEST):
            point = first
            while point >= 0:
                order[filled] = point
                filled, point = filled + 1, after[point]
            count += 1
            offsets[count] = filled
    return order[:filled], offsets[: count + 1]


@part
def _reaches(links: np.ndarray, point: int, length: int) -> bool:
    for _ in range(length - 1):
        point = links[point]
        if point < 0:
            return False
    return True


@part
def _link_neighbours(points: np.ndarray, after: np.ndarray, before: np.ndarray, best_before: np.ndarray) -> None:
    """Points of consecutive frames are linked if each is the other's best fit."""
    size = len(points)
    for a in range(size):
        best = 1.0
        for b in range(a + 1, size):
            if points[b, FRAME] > points[a, FRAME] + 1:
                break
            if points[b, FRAME] > points[a, FRAME]:
                slope = (points[a, SLOPE] + points[b, SLOPE]) / 2
                misfit = abs(points[b, BIN] - points[a, BIN] - slope) / (1.3 + 0.45 * abs(slope))
                if misfit < best:
                    best, after[a] = misfit, b
                if misfit < best_before[b]:
                    best_before[b], before[b] = misfit, a
    for a in range(size):
        if after[a] >= 0 and before[after[a]] != a:
            after[a] = -1
    for b in range(size):
        if before[b] >= 0 and after[before[b]] != b:
            before[b] = -1


@part
def _cut_at_meetings(points: np.ndarray, after: np.ndarray, before: np.ndarray, cuts: np.ndarray) -> None:
    """Where a fragment runs into another, either may be the one that goes on: cut both, and let the joins decide.

    ``cuts`` is for marking the link that leaves each point.
    """
    for end in range(len(points)):
        for way in (1, -1):
            onward, back = (after, before) if way == 1 else (before, after)
            if onward[end] >= 0 or not _reaches(back, end, _SHORTEST_TO_CUT):
                continue
            other = end + way
            while 0 <= other < len(points) and abs(points[other, FRAME] - points[end, FRAME]) <= 3:
                ahead = points[other, FRAME] - points[end, FRAME]
                miss = abs(points[other, BIN] - points[end, BIN] - ahead * points[end, SLOPE])
                if ahead and miss < _MEETING_BINS and _reaches(back, other, _SHORTEST_TO_CUT):
                    cuts[back[other] if way == 1 else other] = True
                    break
                other += way
    for point in range(len(points)):
        if cuts[point]:
            before[after[point]] = -1
            after[point] = -1
