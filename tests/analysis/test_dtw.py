import subprocess
import sys

import numpy as np
import pytest
from dtaidistance import dtw
from hypothesis import given
from hypothesis import strategies as st

import fastpam
from fastpam.analysis import neighbours
from fastpam.errors import SettingsError


def plain_dtw(a, b, window):
    table = np.full((len(a) + 1, len(b) + 1), np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(len(a), len(b)):
        if window is None or min(0, len(b) - len(a)) - window < j - i < max(0, len(b) - len(a)) + window:
            table[i + 1, j + 1] = (a[i] - b[j]) ** 2 + min(table[i, j], table[i, j + 1], table[i + 1, j])
    return np.sqrt(table[-1, -1])


def walks(count, longest=60):
    random = np.random.default_rng(0)
    return [10_000 + random.normal(0, 100, random.integers(1, longest)).cumsum() for _ in range(count)]


@given(
    st.lists(st.lists(st.floats(-1e5, 1e5), min_size=1, max_size=12), min_size=1, max_size=6),
    st.none() | st.integers(1, 14),
)
def test_agrees_with_the_plain_recurrence(contours, window):
    expected = [[plain_dtw(a, b, window) for b in contours] for a in contours]
    np.testing.assert_allclose(fastpam.dtw_matrix(contours, window=window), expected, rtol=1e-12, atol=1e-100)


@pytest.mark.parametrize("window", [None, 1, 7, 1000])
def test_agrees_with_dtaidistance_across_blocks_of_mixed_lengths(window):
    contours = walks(75)
    expected = dtw.distance_matrix_fast(contours, window=window, parallel=False)
    np.testing.assert_allclose(fastpam.dtw_matrix(contours, window=window), expected, rtol=1e-12)


def test_threads_change_nothing_and_float32_little():
    contours = walks(100)
    matrix = fastpam.dtw_matrix(contours, threads=1)
    assert np.array_equal(matrix, matrix.T)
    assert np.array_equal(matrix, fastpam.dtw_matrix(contours, threads=3))
    np.testing.assert_allclose(fastpam.dtw_matrix(contours, dtype=np.float32), matrix, rtol=1e-4, atol=0.01)


@pytest.mark.parametrize(("normalise", "scale"), [("mean", 1), ("range", 3), ("zscore", 3), (True, 3)])
def test_normalisation_keeps_only_the_shape(normalise, scale):
    ramp = np.arange(9.0)
    matrix = fastpam.dtw_matrix([ramp, 500 + scale * ramp, ramp[::-1], [0.1] * 3, [7] * 5], normalise=normalise)
    assert matrix[0, 1] == pytest.approx(0, abs=1e-9)
    assert matrix[0, 2] > 1
    assert matrix[3, 4] == 0


def test_per_point_distance_does_not_grow_with_length():
    matrix = fastpam.dtw_matrix([np.zeros(4), np.full(4, 3), np.zeros(100), np.full(100, 3)], per_point=True)
    assert matrix[0, 1] == matrix[2, 3] == 3


def test_no_contours_give_an_empty_matrix():
    assert fastpam.dtw_matrix([]).shape == (0, 0)


@pytest.mark.parametrize(
    ("contours", "options", "cause"),
    [
        ([[1], []], {}, "contour 1 has shape"),
        ([[1], [2, np.nan]], {}, "contour 1 holds NaN"),
        ([np.ones((2, 5))], {}, "1-D arrays"),
        ([[1]], {"window": 0}, "window"),
        ([[1]], {"normalise": "zscor"}, "did you mean 'zscore'"),
        (np.ones((70_000, 1)), {}, "39 GB"),
    ],
)
def test_bad_input_is_named(contours, options, cause):
    with pytest.raises(SettingsError, match=cause):
        fastpam.dtw_matrix(contours, **options)


def test_works_without_the_analysis_extra():
    absent = "import sys; sys.modules.update(dict.fromkeys(['pandas', 'umap', 'scikit_posthocs', 'pyarrow']))"
    script = f"{absent}; import fastpam; print(fastpam.dtw_matrix([[0, 0], [3, 4]])[0, 1])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "5.0\n"


def test_descent_finds_nearly_all_of_the_exact_neighbours():
    outlines = np.random.default_rng(0).normal(size=(1200, 12)).cumsum(axis=1)
    outlines[:50] = outlines[0]
    _, true_distances = neighbours.exact(outlines, 15, threads=1)
    found, distances = neighbours.by_descent(outlines, 15, seed=0, threads=2)
    assert np.array_equal(found[:, 0], np.arange(1200))
    assert all(len(set(row)) == 15 for row in found)
    np.testing.assert_allclose(distances, np.take_along_axis(fastpam.dtw_matrix(outlines), found, 1), rtol=1e-4)
    assert (distances <= true_distances[:, -1:]).mean() > 0.97
    assert np.array_equal(found, neighbours.by_descent(outlines, 15, seed=0, threads=1)[0])
