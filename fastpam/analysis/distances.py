"""Dynamic time warping between all pairs of contours. Needs nothing of the ``analysis`` extra."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastpam.detection.devices import CPU, checked_device, device_of, on_host
from fastpam.errors import SettingsError, unknown
from fastpam.threads import in_threads
from fastpam_kernels.dtw import LANES, dtw_cross

MAX_MATRIX_BYTES = 32e9
MAX_POINTS = 100_000

# The origin and the unit that each normalisation gives a contour.
_NORMALISATIONS = {
    "mean": lambda values: (values.mean(), 1.0),
    "range": lambda values: (values.min(), np.ptp(values)),
    "zscore": lambda values: (values.mean(), values.std()),
}


def dtw_matrix(
    contours: Iterable[Any],
    *,
    window: int | None = None,
    normalise: str | bool = False,
    per_point: bool = False,
    dtype: Any = np.float64,
    threads: int | None = None,
    device: str = "cpu",
) -> np.ndarray:
    """The symmetric ``(n, n)`` matrix of DTW distances between 1-D arrays of any lengths.

    A distance is the root of the least sum of squared differences along a warping path, as in dtaidistance.

    Args:
        window: the path stays fewer than this many points from the diagonal, which is widened by the difference
            in length. 1 gives the Euclidean distance between contours of one length.
        normalise: first shift each contour to a ``"mean"`` of 0, scale it to the ``"range"`` 0 to 1, or take its
            ``"zscore"`` (also ``True``). A constant contour becomes zeros.
        per_point: divide the sum by the pair's mean length, so that long contours are not far from everything.
        dtype: float32 halves the time and the memory, and keeps about five digits.
        threads: by default one a core. The result does not depend on it.
        device: ``cuda`` for a GPU. Contours that lie on one are warped there. The matrix is always a NumPy array.
    """
    if window is not None and (window < 1 or window != int(window)):
        raise SettingsError(f"window must be a whole number of points, 1 or more, not {window}")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise SettingsError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    contours = list(contours)
    device = checked_device(next((place for place in map(device_of, contours) if place != CPU), device))
    series = [_normalised(_checked(on_host(contour), number), normalise) for number, contour in enumerate(contours)]
    count = len(series)
    if (size := count**2 * np.dtype(dtype).itemsize) > MAX_MATRIX_BYTES:
        raise SettingsError(
            f"the matrix of {count:,} contours would take {size / 1e9:.0f} GB, over the limit of "
            f"{MAX_MATRIX_BYTES / 1e9:.0f}: fastpam.analysis.shape_map needs only nearest neighbours"
        )
    matrix = np.empty((count, count), dtype)
    if not count:
        return matrix
    lengths = np.array([len(values) for values in series])
    values, offsets = np.concatenate(series, dtype=dtype), np.concatenate([[0], np.cumsum(lengths)])
    band = int(window) if window and window < lengths.max() else 0
    if device != CPU:
        from fastpam.detection.cuda.card import using
        from fastpam_kernels.cuda.dtw import all_pairs

        with using(device):
            return all_pairs(values, offsets, band, per_point).get(out=matrix)
    by_length = np.argsort(lengths, kind="stable")

    def fill(first: int) -> None:
        # The shorter of each pair goes in the lanes, which keeps the table's rows in cache.
        rows, columns = by_length[first:], by_length[first : first + LANES]
        block = np.empty((len(rows), len(columns)), dtype)
        dtw_cross(values, offsets, rows, columns, band, block)
        if per_point:
            block /= np.sqrt(np.add.outer(lengths[rows], lengths[columns]) / 2)
        matrix[np.ix_(rows, columns)] = block
        matrix[np.ix_(columns, rows)] = block.T

    in_threads(fill, range(0, count, LANES), threads)
    return matrix


def _checked(contour: Any, number: int) -> np.ndarray:
    values = np.asarray(contour, np.float64)
    if values.ndim != 1 or not 0 < len(values) <= MAX_POINTS:
        raise SettingsError(
            f"contour {number} has shape {values.shape}: give 1-D arrays of 1 to {MAX_POINTS:,} frequencies"
        )
    if not np.isfinite(values).all():
        raise SettingsError(f"contour {number} holds NaN or infinity")
    return values


def _normalised(values: np.ndarray, method: str | bool) -> np.ndarray:
    if not method:
        return values
    name = method if isinstance(method, str) else "zscore"
    if name not in _NORMALISATIONS:
        raise unknown("normalisation", name, _NORMALISATIONS)
    origin, unit = _NORMALISATIONS[name](values)
    return (values - origin) / unit if np.ptp(values) else np.zeros_like(values)
