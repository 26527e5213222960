"""Which detections are exported."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError, SettingsError
from fastpam.formats import spelling

Limit = float | datetime | str | None


@dataclass(frozen=True)
class Selection:
    """Rows without a score pass ``min_score``. ``since`` and ``until`` (not included) bound the start of a call.

    A number is seconds into each file. A time with a zone is compared with ``start_utc``, and one without with
    ``start_utc`` or else ``start_clock``.
    """

    labels: Collection[str] = ()
    min_score: float | None = None
    since: Limit = None
    until: Limit = None

    def __post_init__(self) -> None:
        since, until = self._limits()
        if self.min_score is not None and np.isnan(self.min_score):
            raise SettingsError("the least score must be a number")
        if since is not None and type(since) is type(until) and not _value(since) < _value(until):
            raise SettingsError(f"nothing lies from {self.since} until {self.until}")

    def wants(self, label: str | None) -> bool:
        wanted = [self.labels] if isinstance(self.labels, str) else self.labels
        return not wanted or (label or "").casefold() in map(str.casefold, wanted)

    def applied(self, rows: Detections) -> Detections:
        keep = np.ones(len(rows), bool)
        if self.labels:
            wanted = set(filter(self.wants, set(rows.label)))
            keep &= np.array([label in wanted for label in rows.label], bool)
        if self.min_score is not None:
            keep &= ~(rows.score < self.min_score)
        since_s, until_s = self.window_s(rows.columns())
        keep &= (since_s <= 0) & (until_s > 0)
        return rows if keep.all() else rows[keep]

    def window_s(self, columns: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """``since`` and ``until`` in seconds after the start of each row, of detections or of effort."""
        since, until = self._limits()
        return _seconds_until(since, columns, -np.inf), _seconds_until(until, columns, np.inf)

    def _limits(self) -> tuple[float | datetime | None, float | datetime | None]:
        return _parsed(self.since), _parsed(self.until)


def clock_times(columns: dict[str, np.ndarray]) -> np.ndarray:
    """In UTC where that is known, and otherwise by the recorder's clock."""
    return np.where(np.isnat(columns["start_utc"]), columns["start_clock"], columns["start_utc"])


def _parsed(limit: Limit) -> float | datetime | None:
    if limit is None or isinstance(limit, datetime):
        return limit
    try:
        is_date = isinstance(limit, str) and (not spelling.is_number(limit) or (len(limit) == 8 and limit.isdigit()))
        return spelling.moment(str(limit)) if is_date else spelling.number(str(limit), None)
    except ValueError as error:
        raise SettingsError(f"{limit!r} {error}") from None


def _value(limit: float | datetime | None) -> np.ndarray:
    return np.array(spelling.without_zone(limit), "datetime64[us]") if isinstance(limit, datetime) else np.array(limit)


def _seconds_until(limit: float | datetime | None, columns: dict[str, np.ndarray], default: float) -> np.ndarray:
    if not isinstance(limit, datetime):
        return (default if limit is None else limit) - columns["start_s"]
    times = columns["start_utc"] if limit.tzinfo else clock_times(columns)
    if np.isnat(times).any():
        row = np.isnat(times).argmax()
        no_time = np.isnat(columns["start_clock"][row])
        cause = (
            "start time is unknown: give seconds into the file"
            if no_time
            else "zone is unknown: give a time without one"
        )
        raise FormatError(f"{columns['file'][row] or 'the recording'}: cannot be filtered by {limit}, as its {cause}")
    return (_value(limit) - times) / np.timedelta64(1, "s")
