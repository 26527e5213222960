"""Dynamic time warping of many series, vectorised across pairs.

Series come flat: series ``i`` is ``values[offsets[i]:offsets[i + 1]]``, finite and never empty. The distance is the
root of the least sum of squared differences along a warping path. A ``window`` above 0 keeps the path fewer than that
many steps from the diagonal, which is widened by the difference in length. Sums have the precision of ``values``.

Each cell of one pair's table waits for its neighbour, so a single pair cannot be vectorised. Instead ``LANES`` series
are interleaved point by point and warped against one other series together: a cell's neighbour then lies ``LANES``
elements back, and a row is one flat loop. Lanes run to the longest of them, so list series of like length together.
"""

import numpy as np

from fastpam_kernels.jit import kernel, part

LANES = 32


@kernel
def dtw_cross(
    values: np.ndarray, offsets: np.ndarray, rows: np.ndarray, columns: np.ndarray, window: int, out: np.ndarray
) -> None:
    """Set ``out[i, j]`` to the distance between series ``rows[i]`` and ``columns[j]``."""
    for first in range(0, len(columns), LANES):
        lanes, lengths = _interleave(values, offsets, columns[first : first + LANES])
        work = np.empty((3, len(lanes) + LANES), values.dtype)
        for i, row in enumerate(rows):
            _warp(values[offsets[row] : offsets[row + 1]], lanes, lengths, window, work, out[i, first : first + LANES])


@kernel
def dtw_listed(
    values: np.ndarray, offsets: np.ndarray, rows: np.ndarray, partners: np.ndarray, window: int, out: np.ndarray
) -> None:
    """Set ``out[i, j]`` to the distance between series ``rows[i]`` and ``partners[i, j]``."""
    for i in range(len(rows)):
        dtw_cross(values, offsets, rows[i : i + 1], partners[i], window, out[i : i + 1])


@kernel
def _interleave(values: np.ndarray, offsets: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = offsets[members + 1] - offsets[members]
    lanes = np.zeros(lengths.max() * LANES, values.dtype)
    for lane, member in enumerate(members):
        for point in range(lengths[lane]):
            lanes[point * LANES + lane] = values[offsets[member] + point]
    return lanes, lengths


@kernel
def _warp(
    series: np.ndarray, lanes: np.ndarray, lengths: np.ndarray, window: int, work: np.ndarray, out: np.ndarray
) -> None:
    """Rows of the table open with a column of infinity, the border that no path crosses."""
    work[:] = np.inf
    work[0, :LANES] = 0
    last = _fill_band(series, lanes, lengths, window, work) if window else _fill(series, lanes, work)
    for lane in range(len(lengths)):
        out[lane] = np.sqrt(last[lengths[lane] * LANES + lane])


@kernel
def _fill(series: np.ndarray, lanes: np.ndarray, work: np.ndarray) -> np.ndarray:
    above, middle, below = work[0], work[1], work[2]
    for i in range(0, len(series), 2):
        _two_rows(series[i], series[min(i + 1, len(series) - 1)], lanes, above, middle, below)
        above[:LANES] = np.inf
        above, below = below, above
    return middle if len(series) % 2 else above


@part
def _two_rows(
    first: float, second: float, lanes: np.ndarray, above: np.ndarray, middle: np.ndarray, below: np.ndarray
) -> None:
    """Two rows in one pass share their loads, which is half as fast again as one at a time."""
    for k in range(len(lanes)):
        left = middle[k]
        step, next_step = first - lanes[k], second - lanes[k]
        cell = step * step + _least(above[k], above[k + LANES], left)
        middle[k + LANES] = cell
        below[k + LANES] = next_step * next_step + _least(left, below[k], cell)


@kernel
def _fill_band(series: np.ndarray, lanes: np.ndarray, lengths: np.ndarray, window: int, work: np.ndarray) -> np.ndarray:
    # Each lane has a band of its own. Their union is filled, with an infinite toll on the diagonals outside a lane's.
    lowest = np.minimum(lengths - len(series), 0) - window + 1
    beyond = np.maximum(lengths - len(series), 0) + window
    low, high = lowest.min(), beyond.max()
    tolls = np.full((high - low) * LANES, np.inf, lanes.dtype)
    for lane in range(len(lengths)):
        for diagonal in range(lowest[lane] - low, beyond[lane] - low):
            tolls[diagonal * LANES + lane] = 0
    above, below = work[0], work[1]
    for i in range(len(series)):
        start, stop = max(i + low, 0) * LANES, (i + high) * LANES
        below[start : start + LANES] = np.inf
        _tolled_row(series[i], lanes[start:stop], tolls[start - (i + low) * LANES :], above[start:], below[start:])
        above, below = below, above
    return above


@part
def _tolled_row(value: float, lanes: np.ndarray, tolls: np.ndarray, above: np.ndarray, below: np.ndarray) -> None:
    for k in range(len(lanes)):
        step = value - lanes[k]
        below[k + LANES] = step * step + tolls[k] + _least(above[k], above[k + LANES], below[k])


@part
def _least(a: float, b: float, c: float) -> float:
    # Comparisons become one vector instruction each; min() would also look for NaN.
    least = a if a < b else b
    return least if least < c else c
