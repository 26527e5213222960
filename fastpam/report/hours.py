"""Presence as a calendar: a column a day, a row an hour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastpam.export.presence import HOUR_S, Hour

_LONGEST_GAP_DAYS = 14
_FEW_DAYS = 30


@dataclass(frozen=True)
class Calendar:
    """The hours on one clock. ``effort_h`` and each of ``counts`` are ``(days, 24)``.

    A long run of days without effort is one column, whose day is NaT.
    """

    is_utc: bool
    days: np.ndarray
    effort_h: np.ndarray
    counts: dict[str, np.ndarray]

    @property
    def clock(self) -> str:
        return "UTC" if self.is_utc else "recorder's clock"

    def rate(self, label: str, axis: int | tuple[()] = ()) -> np.ndarray:
        """Calls an hour of effort, summed over ``axis``; NaN, and never 0, where nothing was analysed."""
        counts, effort_h = self.counts[label].sum(axis), self.effort_h.sum(axis)
        return np.divide(counts, effort_h, out=np.full(effort_h.shape, np.nan), where=effort_h > 0)


def calendars(analysed: Sequence[Hour], labels: Sequence[str]) -> list[Calendar]:
    found = []
    for is_utc in (True, False):
        hours = [hour for hour in analysed if hour.is_utc == is_utc]
        if not hours:
            continue
        starts = np.array([hour.start for hour in hours])
        used, of_hour = np.unique(starts.astype("M8[D]"), return_inverse=True)
        steps = np.diff(used).astype(int)
        # Among few days, even a short break would leave little room for them.
        longest = _LONGEST_GAP_DAYS if len(used) < _FEW_DAYS else max(_LONGEST_GAP_DAYS, len(used) // 4)
        columns = np.r_[0, np.cumsum(np.where(steps > longest, 2, steps))]
        latest = columns.searchsorted(np.arange(columns[-1] + 1), "right") - 1
        days = used[latest] + (np.arange(len(latest)) - columns[latest])
        days[columns[:-1][steps > longest] + 1] = np.datetime64("NaT")
        grids = np.zeros((1 + len(labels), len(days), 24))
        values = [[(hour.effort_s or 0) / HOUR_S, *(hour.counts[label] for label in labels)] for hour in hours]
        grids[:, columns[of_hour], starts.astype(np.int64) % 24] = np.array(values).T
        found.append(Calendar(is_utc, days, grids[0], dict(zip(labels, grids[1:], strict=True))))
    return found
