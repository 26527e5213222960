"""Describes the joins that fragments of whistles could make, each from the few frames round it."""

import numpy as np

from fastpam_kernels.jit import kernel, part
from fastpam_kernels.ridges import BIN, CHANCE, CONTRAST, FOLDED, FRAME, MULTIPLE_OF, PROBES, SLOPE, SNR

_NEAR, _FAR = 6, 18  # the points at an end that give its direction, and its trend
END_FRAMES = 30  # of a fragment that describe its end
_CROWD_FRAMES, _CROWD_BINS = 12, 60
_ON_RIDGE_BINS, _OUT_OF_SIGHT_BINS = 3, 30
JOIN_FEATURES = 44  # new ones go last, because a scorer takes as many as it was fitted to

_END_FRAME, _END_BIN, _END_SLOPE, _END_TREND, _END_SNR, _END_CHANCE, _END_LENGTH = range(7)
_END_CROWD, _END_RIVAL, _END_UNDERTONE, _END_OVERTONE, _END_MULTIPLE = range(7, 12)
_END_CONTRAST, _END_CLEARANCE, _END_FIELDS = range(12, 15)


@part
def _describe_end(points: np.ndarray, members: np.ndarray, way: int, end: np.ndarray) -> None:
    """``way`` is 1 for a fragment's tail, and -1 for its head."""
    inward = members[::-way][:END_FRAMES]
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
        t = f = tt = tf = slope = snr = chance = contrast = 0.0
        for index in range(count):
            point = points[inward[index]]
            offset = point[FRAME] - end[_END_FRAME]
            t, f, tt, tf = t + offset, f + point[BIN], tt + offset * offset, tf + offset * point[BIN]
            slope, snr, chance = slope + point[SLOPE], snr + point[SNR], chance + point[CHANCE]
            contrast += point[CONTRAST]
        prior = 8.0  # a line through few points leans on the network's slope
        fitted = (tf - t * f / count + prior * slope / count) / (tt - t * t / count + prior)
        if reach == _FAR:
            end[_END_TREND], end[_END_SNR] = fitted, snr / count
        else:
            end[_END_SLOPE], end[_END_BIN], end[_END_CHANCE] = fitted, (f - fitted * t) / count, chance / count
            end[_END_CONTRAST] = contrast / count
    ahead = 3 * way
    end[_END_CLEARANCE] = _clearance(points, inward[0], ahead, end[_END_BIN] + ahead * end[_END_SLOPE])


@part
def _clearance(points: np.ndarray, start: int, frames: int, position: float) -> float:
    """In bins, from ``position`` to the nearest point that lies so many frames from the point ``start``."""
    way, frame, nearest = 1 if frames > 0 else -1, points[start, FRAME] + frames, float(_OUT_OF_SIGHT_BINS)
    while 0 <= start < len(points) and way * (points[start, FRAME] - frame) <= 0:
        if points[start, FRAME] == frame:
            nearest = min(nearest, abs(points[start, BIN] - position))
        start += way
    return nearest


@part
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
        _describe_end(points, members, -1, heads[fragment])
        _describe_end(points, members, 1, tails[fragment])
    found = _list_pairs(heads, tails, longest_gap, longest_overlap, np.empty((0, 2), np.int64))
    pairs, features = np.empty((found, 2), np.int64), np.empty((found, JOIN_FEATURES))
    _list_pairs(heads, tails, longest_gap, longest_overlap, pairs)
    for pair in range(found):
        first, second = pairs[pair, 0], pairs[pair, 1]
        _describe_join(tails[first], heads[second], features[pair])
        _describe_bridge(points, order[offsets[first + 1] - 1], order[offsets[second]], features[pair, 36:])
    _describe_rivals(heads, tails, pairs, features, np.empty((found, 2)), np.empty((count, 2)))
    return pairs, features


@part
def _list_pairs(heads: np.ndarray, tails: np.ndarray, longest_gap: int, longest_overlap: int, out: np.ndarray) -> int:
    """Gives their number, and writes as many as ``out`` holds."""
    found = 0
    for first in range(len(tails)):
        tail = tails[first]
        for second in range(first + 1, len(heads)):
            gap, jump, miss = _leap(tail, heads[second])
            if gap > longest_gap:
                break
            onward = tails[second, _END_FRAME] > tail[_END_FRAME] + 1
            if gap >= -longest_overlap and onward and min(abs(miss), abs(jump)) <= _reach_bins(gap):
                if found < len(out):
                    out[found, 0], out[found, 1] = first, second
                found += 1
    return found


@part
def _leap(tail: np.ndarray, head: np.ndarray) -> tuple[float, float, float]:
    """In frames, in bins, and in bins beyond what the two slopes explain."""
    gap, jump = head[_END_FRAME] - tail[_END_FRAME], head[_END_BIN] - tail[_END_BIN]
    return gap, jump, jump - gap * (tail[_END_SLOPE] + head[_END_SLOPE]) / 2


@part
def _describe_bridge(points: np.ndarray, last: int, first: int, out: np.ndarray) -> None:
    """A whistle may be hidden behind another one: how much of the gap has a ridge along it, and how loud that is."""
    gap, hidden, louder_db, frame = points[first, FRAME] - points[last, FRAME], 0, 0.0, points[last, FRAME]
    for point in range(last + 1, first):
        share = (points[point, FRAME] - points[last, FRAME]) / gap
        miss = points[point, BIN] - (1 - share) * points[last, BIN] - share * points[first, BIN]
        if frame < points[point, FRAME] < points[first, FRAME] and abs(miss) < _ON_RIDGE_BINS:
            hidden, louder_db, frame = (
                hidden + 1,
                louder_db + points[point, SNR] - points[last, SNR],
                points[point, FRAME],
            )
    out[0], out[1] = hidden / max(gap - 1, 1), np.arcsinh((gap - hidden) / 3)
    out[2] = np.arcsinh(louder_db / max(hidden, 1) / 5)


@part
def _describe_rivals(
    heads: np.ndarray,
    tails: np.ndarray,
    pairs: np.ndarray,
    features: np.ndarray,
    offered: np.ndarray,
    totals: np.ndarray,
) -> None:
    """What else each of the two ends could join: any long fragment near it, and any that is in line with it."""
    for column, (misfit, bins) in enumerate(((1, 15.0), (0, 4.0))):
        for fragment in range(len(totals)):
            totals[fragment, 0] = totals[fragment, 1] = 0
        for pair in range(len(pairs)):
            tail, head = tails[pairs[pair, 0]], heads[pairs[pair, 1]]
            fit = np.exp(-abs(head[_END_FRAME] - tail[_END_FRAME]) / 12 - np.expm1(features[pair, misfit]) / bins)
            offered[pair, 0], offered[pair, 1] = fit * np.exp(head[_END_LENGTH]), fit * np.exp(tail[_END_LENGTH])
            for side in range(2):
                totals[pairs[pair, side], side] += offered[pair, side]
        for pair in range(len(pairs)):
            for side in range(2):
                others = totals[pairs[pair, side], side] - offered[pair, side]
                features[pair, 40 + 2 * column + side] = np.log1p(others)


@part
def _reach_bins(gap: float) -> float:
    """A whistle that plunges faster than a frame can show leaves a short gap and a long jump."""
    return 14 + (min(8 * max(gap, 0), 60) if gap < 20 else gap)


@part
def _describe_join(tail: np.ndarray, head: np.ndarray, out: np.ndarray) -> None:
    gap, jump, miss = _leap(tail, head)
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
    out[31], out[32], out[33] = np.arcsinh(jump / 10), tail[_END_CONTRAST] / 10, head[_END_CONTRAST] / 10
    out[34], out[35] = np.log1p(tail[_END_CLEARANCE]), np.log1p(head[_END_CLEARANCE])
    out[39] = abs(jump) / max(tail[_END_BIN], head[_END_BIN], 1)
