"""Boxes as rows of numbers, and their merging as they stream by."""

from collections.abc import Sequence

import numpy as np

from fastpam.detection import merging
from fastpam.detection.backlog import END, START, Backlog, Groups
from fastpam.detection.grid import MARK_S
from fastpam.detections import Detections
from fastpam_kernels.intervals import group_near

LOW, HIGH, SCORE, LABEL, SNR = range(2, 7)
NO_ROWS = np.empty((0, SNR + 1))
# A box draws others in only this far past the next mark, so that no row depends on audio over 75 s after its start.
_PAST_MARK_S = 5


def rows_of(found: Detections, labels: Sequence[str] = ()) -> np.ndarray:
    numbers = [labels.index(label) if label in labels else 0 for label in found.label]
    columns = found.start_s, found.end_s, found.low_hz, found.high_hz, found.score, numbers, found.snr_db
    return np.column_stack(columns)


def detections_of(rows: np.ndarray, labels: Sequence[str]) -> Detections:
    return Detections.build(
        rows[:, START].round(6),
        end_s=rows[:, END].round(6),
        low_hz=rows[:, LOW].round(1),
        high_hz=rows[:, HIGH].round(1),
        label=np.array(labels, object)[rows[:, LABEL].astype(int)],
        score=rows[:, SCORE].round(3),
        snr_db=rows[:, SNR],
    )


class Merger:
    """Makes one box of near ones: by the beluga paper's rules, or of all that are under ``gap_s`` apart in time."""

    def __init__(self, gap_s: float | None = None) -> None:
        self._gap_s = gap_s
        self._backlog = Backlog(self._link, merging.REACH_S if gap_s is None else gap_s)

    @property
    def pending_from_s(self) -> float:
        return self._backlog.pending_from_s

    def merged(self, rows: np.ndarray, now_s: float) -> np.ndarray:
        """``now_s``: with these, every box that starts before it has been given."""
        evidence = np.column_stack([rows, rows[:, END]])
        evidence[:, END] = np.minimum(rows[:, END], (rows[:, START] // MARK_S + 1) * MARK_S + _PAST_MARK_S)
        self._backlog.add(evidence)
        if not (groups := self._backlog.finished(now_s)):
            return NO_ROWS
        boxes = groups.reduce(np.maximum, slice(None))
        boxes[:, START], boxes[:, LOW] = groups.reduce(np.minimum, START), groups.reduce(np.minimum, LOW)
        boxes[:, END] = boxes[:, -1]
        return boxes[:, :-1]

    def _link(self, rows: np.ndarray) -> Groups:
        if self._gap_s is None:
            return merging.merge_clicks(rows)
        rows = rows[np.argsort(rows[:, START], kind="stable")]
        return Groups(rows, group_near(rows[:, START].copy(), rows[:, END].copy(), self._gap_s, np.inf))
