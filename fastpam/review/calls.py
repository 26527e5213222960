"""One call as it stands, predicted or decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from fastpam.errors import FastpamError
from fastpam.survey import Survey

NO_CONTOUR = np.empty((0, 2))


class ReviewError(FastpamError):
    """An edit cannot be made."""


class ConflictError(ReviewError):
    """Calls were changed elsewhere after the page loaded them."""

    def __init__(self, message: str, ids: Sequence[int]) -> None:
        super().__init__(message)
        self.ids = ids


@dataclass(frozen=True, eq=False)
class Call:
    """A row of the views ``undecided`` and ``decided``. Its ``id`` is 0 until it is stored.

    ``contour`` is ``(points, 2)``: seconds and Hz. ``action_id`` names the last action on it, and is 0 for none.
    """

    id: int
    file_id: int
    channel: int
    start_s: float
    end_s: float | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    label: str | None = None
    score: float | None = None
    snr_db: float | None = None
    start_utc: int | None = None
    start_clock: int | None = None
    level_db: float | None = None
    contour: np.ndarray = field(default_factory=lambda: NO_CONTOUR)
    review: str | None = None
    reviewer: str | None = None
    reviewed_utc: int | None = None
    note: str | None = None
    action_id: int = 0

    @property
    def last_s(self) -> float:
        """A label from elsewhere may have no end."""
        return self.start_s if self.end_s is None else self.end_s

    def shifted(self, seconds: float) -> "Call":
        contour = self.contour + np.array([seconds, 0])
        return replace(self, start_s=self.start_s + seconds, end_s=self.last_s + seconds, contour=contour)

    def along(self, contour: np.ndarray) -> "Call":
        """With this contour, and the box round it."""
        if len(contour) < 2 or not (np.diff(contour[:, 0]) > 0).all():
            raise ReviewError("a contour needs two points or more, each later than the last")
        contour = np.column_stack([contour[:, 0], contour[:, 1].round(1)])
        (start_s, low_hz), (end_s, high_hz) = contour.min(axis=0).tolist(), contour.max(axis=0).tolist()
        return replace(self, start_s=start_s, end_s=end_s, low_hz=low_hz, high_hz=high_hz, contour=contour)


_COLUMNS = [column.name for column in fields(Call)]


def calls_where(survey: Survey, condition: str, parameters: Sequence[Any]) -> list[Call]:
    """Rejected and joined calls too. The condition numbers its parameters, because it is used twice."""
    selects = (f"SELECT {', '.join(_COLUMNS)} FROM {view} WHERE {condition}" for view in ("undecided", "decided"))
    rows = (dict(zip(_COLUMNS, row, strict=True)) for row in survey.query(" UNION ALL ".join(selects), parameters))
    return [Call(contour=np.frombuffer(row.pop("contour") or b"", "<f8").reshape(-1, 2), **row) for row in rows]


def calls_by_id(survey: Survey, ids: Sequence[int]) -> dict[int, Call]:
    marks = ", ".join(f"?{number + 1}" for number in range(len(ids)))
    return {call.id: call for call in calls_where(survey, f"id IN ({marks})", ids)}


def calls_between(survey: Survey, file_id: int, channel: int, start_s: float, end_s: float) -> list[Call]:
    condition = "file_id = ?1 AND channel = ?2 AND coalesce(end_s, start_s) >= ?3 AND start_s <= ?4"
    return calls_where(survey, f"{condition} AND review IS NOT 'joined'", (file_id, channel, start_s, end_s))
