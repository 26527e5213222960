"""The points of ridges: the peaks of the whistle network's output, measured on the spectrogram."""

import numpy as np

from fastpam_kernels.jit import filler, kernel, part

BLOCK = 8  # the network gives a logit for each pixel of blocks this wide
CELL = 4  # and a slope for each cell of a block

# Points are rows of float64. The first two columns, for their start and end in seconds, are the caller's to fill.
FRAME, BIN, CHANCE, SLOPE, SNR, RIVALLED, MULTIPLE_OF, OVER_HALF, OVER_THIRD, FOLDED, CONTRAST = range(2, 13)
# From CONTRAST on: how far the spectrogram peaks at these multiples of the point's frequency. A harmonic has its
# neighbours in the series at the fractions.
PROBES = (1.0, 1 / 2, 1 / 3, 2 / 3, 3 / 4, 3 / 2, 2.0)
FIELDS = CONTRAST + len(PROBES)
HIGHEST_MULTIPLE = 20
FOLDS_FROM = 0.42  # of the sample rate
_RIVAL_BINS = 8


@kernel
def find_peaks(output: np.ndarray, threshold: float, first: int, stop: int) -> np.ndarray:
    """Points where the chance peaks over ``threshold`` along frequency, in frames ``first`` to ``stop``, in order."""
    level, (_, rows, blocks) = np.float32(np.log(threshold / (1 - threshold))), output.shape
    planes = output.reshape(len(output), rows * blocks)
    over, total = np.zeros((BLOCK, rows * blocks), np.float32), 0  # pixels, in each line of each block
    for plane in range(BLOCK * BLOCK):
        logits, counts = planes[plane], over[plane // BLOCK]
        for i in range(len(counts)):
            counts[i] += np.float32(logits[i] > level)
            total += logits[i] > level
    points, count = np.zeros((total, FIELDS)), 0
    for frame in range(first, stop):
        row, line = frame // BLOCK, frame % BLOCK
        for block in range(blocks):
            if not over[line, row * blocks + block]:
                continue
            for column in range(block * BLOCK, (block + 1) * BLOCK):
                below, above = _logit(output, frame, column - 1), _logit(output, frame, column + 1)
                peak = _logit(output, frame, column)
                if peak > level and peak > below and peak >= above:
                    # The network draws a Gaussian, whose logarithm is a parabola.
                    a, b, c = -np.log1p(np.exp(-below)), -np.log1p(np.exp(-peak)), -np.log1p(np.exp(-above))
                    slope = output[BLOCK * BLOCK + line // CELL * (BLOCK // CELL) + column % BLOCK // CELL, row, block]
                    point = points[count]
                    point[FRAME], point[BIN], point[CHANCE] = frame, column + _vertex(a, b, c), np.exp(b)
                    point[SLOPE] = np.sinh(min(4.0, max(-4.0, np.float64(slope))))
                    count += 1
    return points[:count]


@part
def _logit(output: np.ndarray, frame: int, column: int) -> np.float32:
    if not 0 <= column < output.shape[2] * BLOCK:
        return np.float32(-20)
    return output[frame % BLOCK * BLOCK + column % BLOCK, frame // BLOCK, column // BLOCK]


@part
def _vertex(below: float, peak: float, above: float) -> float:
    bend = below - 2 * peak + above
    return 0.5 * (below - above) / bend if bend < 0 else 0.0


@filler
def measure_points(
    points: np.ndarray, levels: np.ndarray, floor: np.ndarray, first_frame: int, first_bin: int, n_fft: int
) -> None:
    """Fill in what the spectrogram shows at each point. ``levels[0, 0]`` is at that frame and bin."""
    start = 0
    for index in range(len(points)):
        point = points[index]
        row = levels[int(point[FRAME]) - first_frame]
        column = min(max(round(point[BIN]) - first_bin, 1), len(row) - 2)
        if max(row[column - 1], row[column + 1]) > row[column]:
            column = min(max(column + (1 if row[column + 1] > row[column - 1] else -1), 1), len(row) - 2)
        point[SNR] = min(max(row[column] - floor[column], -10), 100)
        if row[column] >= max(row[column - 1], row[column + 1]):
            # The spectrogram's own peak is the better measure once it stands well clear of the noise.
            measured = first_bin + column + _vertex(row[column - 1], row[column], row[column + 1])
            trust = min(max((point[SNR] - 6) / 12, 0), 1) * (abs(measured - point[BIN]) < 0.8)
            point[BIN] += trust * (measured - point[BIN])
        for field, share in ((OVER_HALF, 1 / 2), (OVER_THIRD, 1 / 3)):
            under = min(max(round(point[BIN] * share) - first_bin, 0), len(row) - 1)
            point[field] = point[SNR] - min(max(row[under] - floor[under], -3), 100)
        if point[BIN] > FOLDS_FROM * n_fft:  # a second harmonic that the recorder's filter let through folds back here
            point[FOLDED] = _contrast(row, floor, (n_fft - point[BIN]) / 2 - first_bin)
        for probe in range(len(PROBES)):
            point[CONTRAST + probe] = _contrast(row, floor, point[BIN] * PROBES[probe] - first_bin)
    for index in range(len(points)):
        point, multiples = points[index], 0
        while points[start, FRAME] < point[FRAME]:
            start += 1
        for other in range(start, len(points)):
            if points[other, FRAME] > point[FRAME]:
                break
            distance = point[BIN] - points[other, BIN]
            if other != index and abs(distance) < _RIVAL_BINS and points[other, CHANCE] > point[CHANCE]:
                point[RIVALLED] = 1
            number = round(point[BIN] / points[other, BIN])
            if 1 < number <= HIGHEST_MULTIPLE and abs(point[BIN] - number * points[other, BIN]) < 1 + 0.4 * number:
                multiples |= 1 << number
        point[MULTIPLE_OF] = multiples


@part
def _contrast(row: np.ndarray, floor: np.ndarray, position: float) -> float:
    """In dB over the bins on either side; 0 outside the band, or where there is no sound."""
    k = round(position)
    if k < 4 or k + 4 >= len(row) or not floor[k] < np.inf:
        return 0.0
    beside = 0.0
    for step in (-4, -3, 3, 4):
        beside += max(row[k + step] - floor[k + step], -8) / 4
    return min(max(max(row[k] - floor[k], -8) - beside, -15), 20)
