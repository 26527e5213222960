"""Holds the evidence of events that may not be over yet."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastpam.detection.grid import LONG_EVENT_S, MARK_S
from fastpam_kernels.intervals import cut_at_marks

START, END = 0, 1  # the first two columns of all evidence, in seconds


class Groups(NamedTuple):
    """Event i is ``rows[offsets[i]:offsets[i + 1]]``, in order of start."""

    rows: np.ndarray
    offsets: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def reduce(self, operation: np.ufunc, columns: int | slice) -> np.ndarray:
        return operation.reduceat(self.rows[:, columns], self.offsets[:-1])

    def chosen(self, mask: np.ndarray) -> "Groups":
        sizes = self.sizes  # compress and take copy rows three times as fast as indexing does
        return Groups(self.rows.compress(mask.repeat(sizes), 0), np.concatenate([[0], sizes[mask].cumsum()]))


class Backlog:
    """Links all the evidence that it holds afresh each time, and hands over the events that have ended since.

    ``link`` must decide each link from evidence within ``reach_s`` of it. Events then do not depend on when they are
    asked for, nor on where the stream began.
    """

    def __init__(self, link: Callable[[np.ndarray], Groups], reach_s: float) -> None:
        self._link, self._reach_s = link, reach_s
        self._evidence: list[np.ndarray] = []
        self._horizon_s = -np.inf
        self.pending_from_s = -np.inf  # no event that is still to come starts earlier

    def add(self, rows: np.ndarray) -> None:
        if len(rows):
            self._evidence.append(rows)

    def finished(self, now_s: float) -> Groups | None:
        """``now_s`` is how far the evidence is complete; infinite at the end."""
        previous_s, self._horizon_s = self._horizon_s, now_s - self._reach_s
        self.pending_from_s = keep_from_s = self._horizon_s
        if not self._evidence:
            return None
        evidence = np.concatenate(self._evidence)
        rows, offsets = self._link(evidence)
        offsets, origins_s = cut_at_marks(rows[:, START].copy(), offsets, float(MARK_S), float(LONG_EVENT_S))
        events = Groups(rows, offsets)
        starts_s, ends_s = rows[offsets[:-1], START], events.reduce(np.maximum, END)
        going = ends_s > self._horizon_s
        if going.any():
            self.pending_from_s = min(self._horizon_s, starts_s[going].min())
            # A piece that was cut at a mark needs enough of its past to be cut there again.
            needed_s = np.maximum(origins_s, starts_s - LONG_EVENT_S - self._reach_s)
            keep_from_s = min(keep_from_s, needed_s[going].min())
        self._evidence = []
        self.add(evidence.compress(evidence[:, END] >= keep_from_s - self._reach_s, 0))
        fresh = (ends_s > previous_s) & ~going
        return events.chosen(fresh) if fresh.any() else None
