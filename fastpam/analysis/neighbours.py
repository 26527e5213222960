"""Each outline's nearest neighbours by DTW, in memory that grows with the number of outlines and not its square."""

from functools import partial

import numpy as np
from scipy.fft import dct
from scipy.spatial import KDTree

from fastpam.analysis.distances import dtw_matrix
from fastpam.threads import in_threads
from fastpam_kernels.dtw import LANES, dtw_listed

EXACT_UP_TO = 10_000  # a matrix of 400 MB
_KEPT = 2 * LANES  # lists longer than those asked for lead to more of the true neighbours
_LINKS = 12  # followed in each direction
_TRIED = 4 * LANES  # a round, for each outline
_ROUNDS = 8
_ROWS = 512

Neighbours = tuple[np.ndarray, np.ndarray]


def nearest(outlines: np.ndarray, count: int, *, seed: int, threads: int | None) -> Neighbours:
    """Row numbers and distances, each ``(n, count)`` and nearest first. Every outline is its own first neighbour."""
    if len(outlines) <= EXACT_UP_TO:
        return exact(outlines, count, threads=threads)
    return by_descent(outlines, count, seed=seed, threads=threads)


def exact(outlines: np.ndarray, count: int, *, threads: int | None) -> Neighbours:
    matrix = dtw_matrix(outlines, dtype=np.float32, threads=threads)
    everyone = np.broadcast_to(np.arange(len(matrix)), matrix.shape)
    return _stacked([_best(rows, everyone[rows], matrix[rows], count) for rows in _batches(len(matrix))])


def by_descent(outlines: np.ndarray, count: int, *, seed: int, threads: int | None) -> Neighbours:
    """Approximate: start from the neighbours without warping, then keep trying the neighbours of neighbours."""
    total, kept = len(outlines), max(_KEPT, count)
    values, offsets = outlines.astype(np.float32).ravel(), np.arange(total + 1) * outlines.shape[1]
    coarse = dct(outlines, norm="ortho")[:, :8]
    tree = KDTree(coarse)

    def measure(rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
        distances = np.empty(partners.shape, np.float32)
        dtw_listed(values, offsets, rows, np.ascontiguousarray(partners), 0, distances)
        return distances

    def begin(rows: np.ndarray) -> Neighbours:
        partners = tree.query(coarse[rows], kept, eps=1)[1]
        # Among many copies of one outline, the tree may miss the one asked about.
        absent = (partners != rows[:, None]).all(axis=1)
        partners[absent, -1] = rows[absent]
        return _best(rows, partners, measure(rows, partners), kept)

    def improve(known: Neighbours, links: np.ndarray, round_number: int, rows: np.ndarray) -> Neighbours:
        found, distances = known[0][rows], known[1][rows]
        reached = np.hstack([links[rows], links[links[rows]].reshape(len(rows), -1)])
        tried, new = _new_among(reached, found, np.random.default_rng([seed, round_number, rows[0]]))
        measured = np.where(new, measure(rows, tried), np.inf)
        return _best(rows, np.hstack([found, tried]), np.hstack([distances, measured]), kept)

    known = _stacked(in_threads(begin, _batches(total), threads))
    for round_number in range(_ROUNDS):
        links = _links(known[0], np.random.default_rng([seed, round_number]))
        known = _stacked(in_threads(partial(improve, known, links, round_number), _batches(total), threads))
    return known[0][:, :count].copy(), known[1][:, :count].copy()


def _links(found: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each row, its nearest, and a sample of those that list it; further neighbours fill any room left."""
    links = found[:, 1 : 2 * _LINKS + 1].copy()
    slots = _LINKS + random.integers(_LINKS, size=found.shape)
    links[found, slots] = np.arange(len(found))[:, None]
    return links


def _new_among(reached: np.ndarray, found: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A sample of each row's ``reached``, and which of it is neither a repeat nor ``found`` already."""
    # The lowest bit sorts a found row before its copies among the reached.
    marked = np.sort(np.hstack([2 * found, 2 * reached + 1]), axis=1)
    rows = marked // 2
    new = (marked % 2 == 1) & (np.diff(rows, axis=1, prepend=-1) > 0)
    chosen = np.argpartition(random.random(rows.shape) - new, _TRIED, axis=1)[:, :_TRIED]
    return np.take_along_axis(rows, chosen, 1), np.take_along_axis(new, chosen, 1)


def _best(rows: np.ndarray, partners: np.ndarray, distances: np.ndarray, count: int) -> Neighbours:
    keys = np.where((partners == rows[:, None]) & (distances == 0), -1, distances)
    chosen = np.argpartition(keys, count - 1, axis=1)[:, :count]
    chosen = np.take_along_axis(chosen, np.argsort(np.take_along_axis(keys, chosen, 1), axis=1, kind="stable"), 1)
    return np.take_along_axis(partners, chosen, 1), np.take_along_axis(distances, chosen, 1)


def _batches(total: int) -> list[np.ndarray]:
    return [np.arange(first, min(first + _ROWS, total)) for first in range(0, total, _ROWS)]


def _stacked(parts: list[Neighbours]) -> Neighbours:
    return np.vstack([found for found, _ in parts]), np.vstack([distances for _, distances in parts])
