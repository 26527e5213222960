"""Seeded double-threshold region growing, on runs of pixels, so that a region may span any number of blocks.

A region is a set of pixels over the lower threshold that touch at sides or corners. It counts if it holds a seed,
which is a pixel over the higher threshold, and is large enough.
"""

import numpy as np

from fastpam_kernels.blur import blur
from fastpam_kernels.jit import kernel, part

# Runs and regions are rows of float64 with these columns. Stops are exclusive.
FIRST_ROW, STOP_ROW, FIRST_COLUMN, STOP_COLUMN, AREA, PEAK = range(6)
FIELDS = 6
_BLOCK_PIXELS = 8_192  # blurred and searched at a time, to stay in cache
_FIRST_LOOK_ROWS = 32


class RegionGrower:
    """Takes the runs of an image block by block, and gives each region once it can grow no further."""

    def __init__(self, seed: float, min_area: float) -> None:
        self._seed, self._min_area = seed, min_area
        self._open = np.empty((0, FIELDS))
        self._edge = np.empty((0, FIELDS))  # the runs of the last row
        self._owners = np.empty(0, np.int64)  # the open region of each of those

    @property
    def oldest_row(self) -> float:
        """Where the oldest unfinished region starts."""
        return self._open[:, FIRST_ROW].min(initial=np.inf)

    def push(self, runs: np.ndarray, stop_row: int) -> np.ndarray:
        """Add the runs of the rows up to ``stop_row``."""
        finished, self._open, self._edge, self._owners = _join(self._open, self._edge, self._owners, runs, stop_row)
        return self._counted(finished)

    def close(self, started_before: float = np.inf) -> np.ndarray:
        """End the open regions, or only the old ones."""
        old = self._open[:, FIRST_ROW] < started_before
        finished, young_runs = self._open[old], ~old[self._owners]
        self._open, self._edge = self._open[~old], self._edge[young_runs]
        self._owners = (np.cumsum(~old) - 1)[self._owners[young_runs]]
        return self._counted(finished)

    def _counted(self, regions: np.ndarray) -> np.ndarray:
        return regions[(regions[:, PEAK] > self._seed) & (regions[:, AREA] >= self._min_area)]


@kernel
def find_runs(image: np.ndarray, threshold: float, first_row: int) -> np.ndarray:
    """Each horizontal run of pixels over the threshold, in reading order."""
    level, width = np.float32(threshold), image.shape[1]
    starts = np.zeros(len(image), np.int32)
    for row in range(len(image) if width else 0):  # counting vectorises, and lets empty rows be skipped below
        line, count = image[row], np.int32(image[row, 0] > level)
        for i in range(width - 1):
            count = np.int32(count + np.int32((line[i + 1] > level) > (line[i] > level)))
        starts[row] = count
    runs, index = np.empty((starts.sum(), FIELDS)), 0
    for row in range(len(image)):
        line, column = image[row], 0
        for _ in range(starts[row]):
            while not line[column] > level:
                column += 1
            first, peak = column, line[column]
            while column < width and line[column] > level:
                peak = max(peak, line[column])
                column += 1
            runs[index, FIRST_ROW], runs[index, STOP_ROW] = first_row + row, first_row + row + 1
            runs[index, FIRST_COLUMN], runs[index, STOP_COLUMN] = first, column
            runs[index, AREA], runs[index, PEAK] = column - first, peak
            index += 1
    return runs


@kernel
def blurred_runs(
    image: np.ndarray, floor: np.ndarray, taps: np.ndarray, threshold: float, first_row: int, start: int, stop: int
) -> np.ndarray:
    """The runs of rows ``start`` to ``stop`` of the blurred ``image - floor``, whose own first row is ``first_row``."""
    block = np.empty((max(1, _BLOCK_PIXELS // image.shape[1]), image.shape[1]), np.float32)
    runs, count = np.empty((1024, FIELDS)), 0
    for row in range(start, stop, len(block)):
        found = find_runs(blur(image, floor, taps, row - first_row, block[: stop - row]), threshold, row)
        while count + len(found) > len(runs):
            runs = np.concatenate((runs, runs))
        for run in range(len(found)):
            for field in range(FIELDS):
                runs[count + run, field] = found[run, field]
        count += len(found)
    return runs[:count]


@kernel
def rises_anywhere(image: np.ndarray, floor: np.ndarray, taps: np.ndarray) -> bool:
    """Whether the blurred ``image - floor`` is over 0 in the floor's columns. It stops at the first block that is."""
    block = np.empty((_FIRST_LOOK_ROWS, len(floor)), np.float32)
    for row in range(0, len(image), len(block)):
        pixels, over = blur(image, floor, taps, row, block[: len(image) - row]), 0
        for line in range(len(pixels)):
            for i in range(len(floor)):
                over += pixels[line, i] > 0
        if over:
            return True
    return False


@part
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(
    opened: np.ndarray, edge: np.ndarray, owners: np.ndarray, new_runs: np.ndarray, stop_row: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Union-find over the open regions and the new runs. Returns the finished regions and the next state."""
    regions, runs = np.concatenate((opened, new_runs)), np.concatenate((edge, new_runs))
    nodes = np.concatenate((owners, np.arange(len(opened), len(regions))))
    parents, above = np.arange(len(regions)), 0
    for run in range(len(edge), len(runs)):
        row, first, stop = runs[run, FIRST_ROW], runs[run, FIRST_COLUMN], runs[run, STOP_COLUMN]
        while runs[above, STOP_ROW] < row or (runs[above, STOP_ROW] == row and runs[above, STOP_COLUMN] < first):
            above += 1
        other = above
        while runs[other, STOP_ROW] == row and runs[other, FIRST_COLUMN] <= stop:
            a, b = _root(parents, nodes[other]), _root(parents, nodes[run])
            if a != b:
                parents[b] = a
                regions[a, AREA] += regions[b, AREA]
                for field in (FIRST_ROW, FIRST_COLUMN):
                    regions[a, field] = min(regions[a, field], regions[b, field])
                for field in (STOP_ROW, STOP_COLUMN, PEAK):
                    regions[a, field] = max(regions[a, field], regions[b, field])
            other += 1

    finished, still_open = np.empty_like(regions), np.empty_like(regions)
    places, done, going = np.empty(len(regions), np.int64), 0, 0
    for node in range(len(regions)):
        if parents[node] == node:
            is_open = regions[node, STOP_ROW] == stop_row
            for field in range(FIELDS):
                still_open[going, field] = finished[done, field] = regions[node, field]
            places[node] = going
            going, done = going + is_open, done + (not is_open)
    last = len(runs)
    while last > 0 and runs[last - 1, STOP_ROW] == stop_row:
        last -= 1
    for run in range(last, len(runs)):
        nodes[run] = places[_root(parents, nodes[run])]
    return finished[:done], still_open[:going], runs[last:], nodes[last:]
