"""Groups of intervals in time. Group i is ``offsets[i]:offsets[i + 1]`` of intervals that are in order of start."""

import numpy as np

from fastpam_kernels.jit import kernel


@kernel
def group_near(starts: np.ndarray, ends: np.ndarray, gap: float, short: float) -> np.ndarray:
    """Neighbours under ``gap`` apart go together, if at least one of the two is shorter than ``short``."""
    offsets, count, reached = np.zeros(len(starts) + 1, np.int64), 0, -np.inf
    for index in range(len(starts)):
        near = index > 0 and starts[index] - reached < gap
        if near and min(ends[index] - starts[index], ends[index - 1] - starts[index - 1]) < short:
            reached = max(reached, ends[index])
        else:
            count, reached = count + 1, ends[index]
        offsets[count] = index + 1
    return offsets[: count + 1]


@kernel
def cut_at_marks(starts: np.ndarray, offsets: np.ndarray, mark: float, age: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut each group at the multiples of ``mark`` that it reaches older than ``age``.

    Returns the pieces' offsets, and for each piece when its whole group starts.
    """
    pieces, origins, count = np.empty(len(starts) + 1, np.int64), np.empty(len(starts)), 0
    for group in range(len(offsets) - 1):
        began = np.inf
        for index in range(offsets[group], offsets[group + 1]):
            passed = starts[index] // mark * mark
            if index == offsets[group] or (starts[index - 1] < passed and began < passed - age):
                pieces[count], origins[count], began = index, starts[offsets[group]], starts[index]
                count += 1
    pieces[count] = offsets[-1]
    return pieces[: count + 1], origins[:count]
