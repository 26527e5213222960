"""Joins fragments into whistles, and measures those."""

import itertools

import numpy as np

from fastpam_kernels.jit import kernel
from fastpam_kernels.means import column_means
from fastpam_kernels.ridges import (
    BIN,
    CHANCE,
    CONTRAST,
    FOLDED,
    FRAME,
    HIGHEST_MULTIPLE,
    MULTIPLE_OF,
    OVER_HALF,
    OVER_THIRD,
    PROBES,
    RIVALLED,
    SLOPE,
    SNR,
)

ROUNDS = 2  # of matching; each lets a choice depend on fragments one gap further away
_PARTS = 3
_RISER_BINS, _TREAD_POINTS, _LEVEL_BINS, _LEVEL_SHARE = 2.0, 5, 0.2, 0.6
TRACK_FEATURES = 21 + len(PROBES)


@kernel
def join_fragments(
    points: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    pairs: np.ndarray,
    chances: np.ndarray,
    threshold: float,
    fewest_points: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Make the joins in which each fragment is the other's likeliest partner. Returns a new order and offsets."""
    count = len(offsets) - 1
    after, taken = np.full(count, -1), np.zeros(count, np.int64)
    for _ in range(ROUNDS):
        best_after, best_before = np.full(count, threshold), np.full(count, threshold)
        for pair in range(len(pairs)):
            a, b = pairs[pair]
            if after[a] < 0 and not taken[b]:
                best_after[a], best_before[b] = max(best_after[a], chances[pair]), max(best_before[b], chances[pair])
        for pair in range(len(pairs)):
            a, b = pairs[pair]
            if after[a] < 0 and not taken[b] and chances[pair] == best_after[a] == best_before[b]:
                after[a], taken[b] = b, True
    joined, new_offsets, filled, tracks = np.zeros(len(order), np.int64), np.zeros(count + 1, np.int64), 0, 0
    for first in range(count):
        if not taken[first]:
            fragment, frame = first, -np.inf
            while fragment >= 0:
                for point in order[offsets[fragment] : offsets[fragment + 1]]:
                    if points[point, FRAME] > frame:
                        joined[filled] = point
                        filled, frame = filled + 1, points[point, FRAME]
                fragment = after[fragment]
            if filled - new_offsets[tracks] >= fewest_points:
                tracks += 1
                new_offsets[tracks] = filled
            filled = new_offsets[tracks]
    return joined[:filled], new_offsets[: tracks + 1]


@kernel
def describe_tracks(points: np.ndarray, offsets: np.ndarray, bin_hz: float) -> np.ndarray:
    """For each run of points, what tells a whistle from noise, a harmonic, a ping or a sonar's straight line."""
    features = np.zeros((len(offsets) - 1, TRACK_FEATURES))
    for index in range(len(features)):
        track, out = points[offsets[index] : offsets[index + 1]], features[index]
        count, frames = len(track), track[-1, FRAME] - track[0, FRAME] + 1
        means, multiples = column_means(track), np.zeros((HIGHEST_MULTIPLE + 1, _PARTS))
        series = np.zeros((2, _PARTS))  # a harmonic is one all along, unlike a whistle that crosses one
        tt = tf = ff = sure = sweep = jitter = leaps = turns = gaps = 0.0
        for at in range(count):
            point = track[at]
            t, f = point[FRAME] - means[FRAME], point[BIN] - means[BIN]
            tt, tf, ff = tt + t * t, tf + t * f, ff + f * f
            sure, sweep = sure + (point[CHANCE] > 0.7), sweep + abs(point[SLOPE])
            turns += (point[SLOPE] - means[SLOPE]) ** 2
            if at and point[FRAME] > track[at - 1, FRAME] + 1:
                gaps, leaps = gaps + 1, leaps + min(abs(point[BIN] - track[at - 1, BIN]), 20)
            if 0 < at < count - 1:
                jitter += min(abs(track[at - 1, BIN] - 2 * point[BIN] + track[at + 1, BIN]), 2)
            part, bits, number = at * _PARTS // count, int(point[MULTIPLE_OF]), 0
            series[0, part] += point[CONTRAST + 1] + point[FOLDED]
            series[1, part] += (point[CONTRAST + 2] + point[CONTRAST + 3]) / 2
            while bits:
                multiples[number, part] += bits & 1
                bits, number = bits >> 1, number + 1
        bend = max(ff - tf * tf / max(tt, 1e-9), 0)
        out[0], out[1], out[2], out[3] = np.log(min(frames, 300)), count / frames, means[CHANCE], sure / count
        out[4], out[5] = min(means[SNR], 40) / 10, np.log(min(max(means[BIN] * bin_hz, 500), 15_000))
        out[6], out[7] = np.log(np.sqrt(ff / count) + 0.05), np.log(np.sqrt(bend / count) + 0.05)
        out[8], out[9] = np.log(sweep / count + 0.05), jitter / count
        out[10], out[13], out[14] = means[RIVALLED], min(means[OVER_HALF], 40) / 10, min(means[OVER_THIRD], 40) / 10
        for number in range(len(multiples)):
            early, middle, late = multiples[number, 0], multiples[number, 1], multiples[number, 2]
            if (early + middle + late) / count > out[11]:
                out[11], out[12] = (early + middle + late) / count, min(early, middle, late) * _PARTS / count
        for kind in range(2):
            out[15 + kind] = np.arcsinh(min(series[kind, 0], series[kind, 1], series[kind, 2]) * _PARTS / count / 2)
        out[17], out[18], out[19] = np.arcsinh(means[FOLDED] / 2), leaps / count, np.log(np.sqrt(turns / count) + 0.02)
        out[20] = np.log(1 + gaps)
        for probe in range(len(PROBES)):
            out[21 + probe] = np.arcsinh(means[CONTRAST + probe] / 2)
    return features


@kernel
def draw_contours(points: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each track with a point in every frame, smoothed. Returns frames, bins and offsets into them."""
    new_offsets = np.zeros(len(offsets), np.int64)
    for index in range(len(offsets) - 1):
        length = int(points[offsets[index + 1] - 1, FRAME] - points[offsets[index], FRAME]) + 1
        new_offsets[index + 1] = new_offsets[index] + length
    frames, bins, rough = np.empty(new_offsets[-1]), np.empty(new_offsets[-1]), np.empty(new_offsets[-1])
    for index in range(len(offsets) - 1):
        at = new_offsets[index]
        for point in range(offsets[index], offsets[index + 1]):
            a, b = points[point], points[min(point + 1, offsets[index + 1] - 1)]
            gap = max(b[FRAME] - a[FRAME], 1)
            for step in range(int(gap)):  # a gap is bridged by the parabola that turns as its two ends do
                share = step / gap
                frames[at] = a[FRAME] + step
                rough[at] = a[BIN] + share * (b[BIN] - a[BIN]) + gap * share * (1 - share) * (a[SLOPE] - b[SLOPE]) / 2.5
                at += 1
        first, last = new_offsets[index], at - 1
        for at in range(first, last + 1):
            reach = min(at - first, last - at, 3)
            bins[at] = rough[at]
            if reach == 3:  # Savitzky-Golay, quadratic
                pairs = rough[at - 1] + rough[at + 1], rough[at - 2] + rough[at + 2], rough[at - 3] + rough[at + 3]
                bins[at] = (7 * rough[at] + 6 * pairs[0] + 3 * pairs[1] - 2 * pairs[2]) / 21
            elif reach:
                bins[at] = (2 * rough[at] + rough[at - 1] + rough[at + 1]) / 4
    return frames, bins, new_offsets


def staircases(points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Which tracks jump between dead level pitches, as a recorder's calibration tones and coded pings do."""
    bins = points[:, BIN].copy()
    for first, stop in itertools.pairwise(offsets.tolist()):
        bins[first:stop].sort()
    return _stepped(bins, offsets)


@kernel
def _stepped(sorted_bins: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    stepped = np.empty(len(offsets) - 1, np.bool_)
    for index in range(len(stepped)):
        bins = sorted_bins[offsets[index] : offsets[index + 1]]
        first = treads = level = 0
        for stop in range(1, len(bins) + 1):
            if stop == len(bins) or bins[stop] - bins[stop - 1] > _RISER_BINS:
                for point in range(first, stop if stop - first >= _TREAD_POINTS else first):
                    level += abs(bins[point] - bins[(first + stop) // 2]) < _LEVEL_BINS
                first, treads = stop, treads + 1
        stepped[index] = treads > 1 and level >= _LEVEL_SHARE * len(bins)
    return stepped
