"""The moments in which the call network hears a call, and what a run of them amounts to."""

import numpy as np

from fastpam_kernels.jit import kernel
from fastpam_kernels.means import column_means

# Moments are rows of float64: start, end, the chance, then each band's chance, then each band's power over its floor.
CHANCE, BANDS = 2, 3
CALL_FEATURES = 3


@kernel
def find_moments(
    output: np.ndarray,
    label: int,
    threshold: float,
    levels: np.ndarray,
    floor: np.ndarray,
    stride: int,
    low: int,
    high: int,
) -> np.ndarray:
    """The steps of ``output``, ``(steps, labels, 1 + bands)``, where a label's chance is over the threshold.

    ``levels`` holds ``stride`` frames a step, and starts with bands ``low`` to ``high``. Starts and ends are in frames.
    """
    steps, bands = -(-len(levels) // stride), high - low
    rows, count = np.zeros((steps, BANDS + 2 * bands)), 0
    for step in range(steps):
        chance = 1 / (1 + np.exp(-output[step, label, 0]))
        if chance > threshold:
            row, first, stop = rows[count], step * stride, min((step + 1) * stride, len(levels))
            row[0], row[1], row[CHANCE] = first, stop, chance
            for band in range(bands):
                row[BANDS + band] = 1 / (1 + np.exp(-output[step, label, 1 + low + band]))
                for frame in range(first, stop):
                    excess = min(levels[frame, band] - floor[band], np.float32(100))
                    row[BANDS + bands + band] += np.exp(excess * np.float32(np.log(10) / 10)) / (stop - first)
            count += 1
    return rows[:count]


@kernel
def describe_calls(rows: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each run of moments: its features, its first band and the one after its last, and its dB over the floor."""
    calls, bands = len(offsets) - 1, (rows.shape[1] - BANDS) // 2
    features, extents, snr_db = np.empty((calls, CALL_FEATURES)), np.empty((calls, 2), np.int64), np.empty(calls)
    for call in range(calls):
        moments = rows[offsets[call] : offsets[call + 1]]
        means, surest, best = column_means(moments), 0.0, 0.0
        for band in range(bands):
            surest = max(surest, means[BANDS + band])
        count, power = 0, 0.0
        for band in range(bands):
            if means[BANDS + band] >= 0.5 * surest:
                extents[call, 0], extents[call, 1] = extents[call, 0] if count else band, band + 1
                count, power = count + 1, power + means[BANDS + bands + band]
        snr_db[call] = 10 * np.log10(max(power / count, 1e-3))
        for moment in range(len(moments)):
            best = max(best, moments[moment, CHANCE])
        best, mean = min(best, 0.999), min(means[CHANCE], 0.999)
        features[call, 0], features[call, 1] = np.log(mean / (1 - mean)), np.log(best / (1 - best))
        features[call, 2] = np.log(min(moments[-1, 1] - moments[0, 0], 3.0))
    return features, extents, snr_db
