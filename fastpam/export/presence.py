"""Detections and effort by the hour."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.export.selection import Selection, clock_times
from fastpam.intervals import covered_s, union

HOUR_S = 3600
UNLABELLED = "unlabelled"
_Key = tuple[bool, int]  # whether in UTC, and the hour since 1970


@dataclass(frozen=True)
class Hour:
    """``effort_s`` is None if the source does not say what was analysed."""

    start: np.datetime64
    is_utc: bool
    effort_s: float | None
    counts: Counter[str]

    @property
    def analysed(self) -> bool:
        return bool(self.effort_s or self.counts)


@dataclass(frozen=True)
class Presence:
    """Every hour from the first to the last. ``untimed`` holds the files that are left out for want of a start time."""

    hours: list[Hour]
    labels: list[str]
    untimed: set[str | None]

    @classmethod
    def count(
        cls,
        chunks: Iterable[Detections],
        effort: dict[str, np.ndarray] | None,
        sought: Iterable[str],
        selection: Selection,
    ) -> "Presence":
        """A call counts in the hour in which it starts. Time that two files both hold is effort once."""
        counts: dict[_Key, Counter[str]] = defaultdict(Counter)
        labels = set(filter(selection.wants, sought))
        untimed: set[str | None] = set()
        for chunk in chunks:
            labels.update(label or UNLABELLED for label in set(chunk.label) if selection.wants(label))
            chunk = selection.applied(chunk)
            times = clock_times(chunk.columns())
            untimed.update(chunk.file[np.isnat(times)])
            keys = zip(
                (~np.isnat(chunk.start_utc)).tolist(), times.astype("M8[h]").view(np.int64).tolist(), strict=True
            )
            for key, label, timed in zip(keys, chunk.label, (~np.isnat(times)).tolist(), strict=True):
                if timed:
                    counts[key][label or UNLABELLED] += 1
        labels.update(label for label in selection.labels if label.casefold() not in map(str.casefold, labels))
        effort_s = None if effort is None else _effort_by_hour(effort, selection, untimed)
        known = {*counts, *(effort_s or ())}
        if untimed and not known:
            raise FormatError("no detection has a time of day, so there are no hours: see detect's --name-pattern")
        hours = [
            Hour(np.datetime64(key[1], "h"), key[0], None if effort_s is None else effort_s.get(key, 0.0), counts[key])
            for key in (sorted(known) if effort_s is None else _first_to_last(known))
        ]
        return cls(hours, sorted(labels), untimed)

    def rows(self) -> Iterator[dict[str, Any]]:
        """The counts of an hour that was not analysed are unknown, not zero."""
        for hour in self.hours:
            counts = {"detections": hour.counts.total()} | {f"n_{label}": hour.counts[label] for label in self.labels}
            yield {
                "start_utc": hour.start if hour.is_utc else None,
                "start_clock": None if hour.is_utc else hour.start,
                "effort_s": hour.effort_s,
                "present": int(bool(hour.counts)) if hour.analysed else None,
                **(counts if hour.analysed else dict.fromkeys(counts)),
            }


def _effort_by_hour(effort: dict[str, np.ndarray], selection: Selection, untimed: set[str | None]) -> dict[_Key, float]:
    """Hours in which analysis failed are listed too, with no effort."""
    untimed.update(effort["file"][np.isnat(clock_times(effort)) & ~effort["error"].astype(bool)])
    effort = {name: values[~np.isnat(clock_times(effort))] for name, values in effort.items()}
    since_s, until_s = selection.window_s(effort)
    spans = np.column_stack([np.maximum(since_s, 0), np.minimum(until_s, effort["end_s"] - effort["start_s"])])
    spans += (clock_times(effort).view(np.int64) / 1e6)[:, None]
    seconds: dict[_Key, float] = {}
    for is_utc in (True, False):
        chosen = (np.isnat(effort["start_utc"]) != is_utc) & (spans[:, 1] > spans[:, 0])
        hours = np.unique(
            [hour for start, end in union(spans[chosen]) for hour in range(int(start // HOUR_S), -int(-end // HOUR_S))]
        )
        analysed = spans[chosen & ~effort["error"].astype(bool)]
        analysed_s = covered_s(HOUR_S * (hours[:, None] + [0.0, 1.0]), analysed).round(3)
        seconds |= {(is_utc, hour): amount for hour, amount in zip(hours.tolist(), analysed_s.tolist(), strict=True)}
    return seconds


def _first_to_last(keys: set[_Key]) -> Iterator[_Key]:
    for is_utc in (True, False):
        if hours := [hour for kind, hour in keys if kind == is_utc]:
            yield from ((is_utc, hour) for hour in range(min(hours), max(hours) + 1))
