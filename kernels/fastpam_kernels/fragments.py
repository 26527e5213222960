"""Links ridge points into fragments that are surely one whistle each, and describes the joins that they could make.

Every choice depends on a few frames either side of it, so any stretch of points gives the same result in its middle.
"""

import numpy as np

from fastpam_kernels.jit import kernel
from fastpam_kernels.ridges import BIN, CHANCE, CONTRAST, FOLDED, FRAME, MULTIPLE_OF, PROBES, SLOPE, SNR

_SHORTEST, _SHORTEST_TO_CUT = 3, 5  # points
_NEAR, _FAR = 6, 18  # the points at an end that give its direction, and its trend
END_FRAMES = 30  # of a fragment that describe its end
_CROWD_FRAMES, _CROWD_BINS = 12, 60
_MEETING_BINS = 3.5
JOIN_FEATURES = 31

_END_FRAME, _END_BIN, _END_SLOPE, _END_TREND, _END_SNR, _END_CHANCE, _END_LENGTH = range(7)
_END_CROWD, _END_RIVAL, _END_UNDERTONE, _END_OVERTONE, _END_MULTIPLE, _END_FIELDS = range(7, 13)


@kernel
def link_fragments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fragment i is points ``order[offsets[i]:offsets[i + 1]]``. They come in order of their first frame."""
    after, before = _link_neighbours(points)
    _cut_at_meetings(points, after, before)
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


@kernel
def _reaches(links: np.ndarray, point: int, length: int) -> bool:
    for _ in range(length - 1):
        point = links[point]
        if point < 0:
            return False
    return True


@kernel
def _link_neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points of consecutive frames are linked if each is the other's best fit."""
    size = len(points)
    after, before, best_before = np.full(size, -1), np.full(size, -1), np.full(size, 1.0)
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
    return after, before


@kernel
def _cut_at_meetings(points: np.ndarray, after: np.ndarray, before: np.ndarray) -> None:
    """Where a fragment runs into another, either may be the one that goes on: cut both, and let the joins decide."""
    cuts = np.zeros(len(points), np.bool_)  # of the link that leaves each point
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


@kernel
def _describe_end(points: np.ndarray, inward: np.ndarray, end: np.ndarray) -> None:
    """``inward`` lists a fragment's points from this end."""
    while abs(points[inward[-1], FRAME] - points[inward[0], FRAME]) >= END_FRAMES:
        inward = inward[:-1]
    end[_END_FRAME], end[_END_LENGTH] = points[inward[0], FRAME], np.log(len(inward))
    end[_END_CROWD], end[_END_RIVAL] = _company(points, inward)
    under = over = multiple = 0.0
    for index in inward:
        under += points[index, CONTRAST + 1] + points[index, FOLDED]
        over, multiple = over + points[index, CONTRAST + len(PROBES) - 1], multiple + (points[index, MULTIPLE_OF] > 0)
    end[_END_UNDERTONE], end[_END_OVERTONE] = np.arcsinh(under / len(inward) / 3), np.arcsinh(over / len(inward) / 3)
    end[_END_MULTIPLE] = multiple / len(inward)
    for reach in (_FAR, _NEAR):
        count = min(reach, len(inward))
        t = f = tt = tf = slope = snr = chance = 0.0
        for index in range(count):
            point = points[inward[index]]
            offset = point[FRAME] - end[_END_FRAME]
            t, f, tt, tf = t + offset, f + point[BIN], tt + offset * offset, tf + offset * point[BIN]
            slope, snr, chance = slope + point[SLOPE], snr + point[SNR], chance + point[CHANCE]
        prior = 8.0  # a line through few points leans on the network's slope
        fitted = (tf - t * f / count + prior * slope / count) / (tt - t * t / count + prior)
        if reach == _FAR:
            end[_END_TREND], end[_END_SNR] = fitted, snr / count
        else:
            end[_END_SLOPE], end[_END_BIN], end[_END_CHANCE] = fitted, (f - fitted * t) / count, chance / count


@kernel
def _company(points: np.ndarray, inward: np.ndarray) -> tuple[float, float]:
    """How many other ridges run beside a fragment's end, and how near the nearest comes. Alone, it has few suitors."""
    count, crowd, nearest = min(_CROWD_FRAMES, len(inward)), 0, float(_CROWD_BINS)
    for point in inward[:count]:
        for way in (1, -1):
            other = point + way
            while 0 <= other < len(points) and points[other, FRAME] == points[point, FRAME]:
                distance = abs(points[other, BIN] - points[point, BIN])
                crowd, nearest, other = crowd + (distance < _CROWD_BINS), min(nearest, distance), other + way
    return np.log1p(crowd / count), np.log1p(nearest)


@kernel
def candidate_joins(
    points: np.ndarray, order: np.ndarray, offsets: np.ndarray, longest_gap: int, longest_overlap: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of fragments of which the second might continue the first, and the features of each pair."""
    count = len(offsets) - 1
    heads, tails = np.empty((count, _END_FIELDS)), np.empty((count, _END_FIELDS))
    for fragment in range(count):
        members = order[offsets[fragment] : offsets[fragment + 1]]
        _describe_end(points, members[:END_FRAMES].copy(), heads[fragment])
        _describe_end(points, members[::-1][:END_FRAMES].copy(), tails[fragment])
    pairs, features, found = np.empty((256, 2), np.int64), np.empty((256, JOIN_FEATURES)), 0
    for first in range(count):
        tail = tails[first]
        for second in range(first + 1, count):
            head = heads[second]
            gap, jump = head[_END_FRAME] - tail[_END_FRAME], head[_END_BIN] - tail[_END_BIN]
            if gap > longest_gap:
                break
            miss = jump - gap * (tail[_END_SLOPE] + head[_END_SLOPE]) / 2
            onward = tails[second, _END_FRAME] > tail[_END_FRAME] + 1
            if gap < -longest_overlap or not onward or min(abs(miss), abs(jump)) > _reach_bins(gap):
                continue
            if found == len(pairs):
                pairs, features = np.concatenate((pairs, pairs)), np.concatenate((features, features))
            pairs[found, 0], pairs[found, 1] = first, second
            _describe_join(tail, head, gap, jump, miss, features[found])
            found += 1
    return pairs[:found], features[:found]


@kernel
def _reach_bins(gap: float) -> float:
    """A whistle that plunges faster than a frame can show leaves a short gap and a long jump."""
    return 14 + (min(8 * max(gap, 0), 60) if gap < 20 else gap)


@kernel
def _describe_join(tail: np.ndarray, head: np.ndarray, gap: float, jump: float, miss: float, out: np.ndarray) -> None:
    leaving, arriving = tail[_END_SLOPE], head[_END_SLOPE]
    turn = arriving - leaving
    misfits = (
        miss,
        jump,
        jump - gap * leaving,
        jump - gap * arriving,
        jump - gap * (tail[_END_TREND] + head[_END_TREND]) / 2,
        4 * turn,
        4 * (head[_END_TREND] - tail[_END_TREND]),
        4 * leaving,
        4 * arriving,
    )
    for index in range(len(misfits)):
        out[index] = np.log1p(abs(misfits[index]))
    out[9], out[10] = np.arcsinh(gap / 3), gap <= 0
    # Whether the two ends were already bending the way that the join turns.
    out[11] = np.arcsinh(8 * np.sign(turn) * (leaving - tail[_END_TREND] + head[_END_TREND] - arriving))
    out[12], out[13] = abs(tail[_END_SNR] - head[_END_SNR]) / 10, min(tail[_END_SNR], head[_END_SNR], 40) / 10
    # Whether the two ends were heading the way of the jump.
    out[20], out[21] = np.arcsinh(2 * np.sign(jump) * leaving), np.arcsinh(2 * np.sign(jump) * arriving)
    out[22], out[23], out[24], out[25] = tail[_END_CROWD], head[_END_CROWD], tail[_END_RIVAL], head[_END_RIVAL]
    # A whistle keeps its voice, and does not turn into a harmonic.
    for index, field in enumerate((_END_UNDERTONE, _END_OVERTONE, _END_MULTIPLE)):
        out[26 + index] = abs(tail[field] - head[field])
    out[29], out[30] = min(tail[_END_OVERTONE], head[_END_OVERTONE]), max(tail[_END_UNDERTONE], head[_END_UNDERTONE])
    out[14], out[15] = tail[_END_CHANCE], head[_END_CHANCE]
    out[16], out[17] = tail[_END_LENGTH], head[_END_LENGTH]
    out[18], out[19] = np.log1p(abs(miss) / (1 + 0.15 * abs(gap))), np.log(max(head[_END_BIN], 1))
