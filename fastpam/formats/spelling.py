"""Numbers and times as people and spreadsheets spell them."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"})

_GROUPING = str.maketrans("\u2212", "-", " '\u2019\u00a0\u202f\u2009")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(rf"[+-]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}
_DATE = re.compile(r"(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[T ]+(\d{1,2})(:.*))?", re.IGNORECASE)
_NAMED_MONTH = re.compile(r"(\d{1,2})[- ]([A-Za-z]{3})[a-z]*[- ](\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells prove, if any does: 1,5 proves a comma, and 1,500 proves nothing."""
    votes = dict.fromkeys(".,", 0)
    for cell in cells:
        if "." in cell or "," in cell:
            cell = cell.translate(_GROUPING)
            for mark in votes:
                votes[mark] += bool(_NUMBER[mark].fullmatch(cell) and not _EITHER_MARK.fullmatch(cell))
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def number(cell: str, mark: str | None) -> float:
    """NaN for a missing value. The ValueError for anything else that is no number says why."""
    cell = cell.strip()
    if cell.lower() in MISSING or cell.lower().lstrip("+-") in ("inf", "infinity"):
        return float(cell) if "inf" in cell.lower() else math.nan
    cell = cell.translate(_GROUPING)
    if mark is None and "," in cell and _EITHER_MARK.fullmatch(cell):
        raise ValueError("may hold a decimal comma or a thousands separator: save it with a decimal point")
    for decimal in (mark or ".", *_NUMBER):
        if _NUMBER[decimal].fullmatch(cell):
            return float(cell.replace("," if decimal == "." else ".", "").replace(",", "."))
    raise ValueError("is not a number")


def is_number(cell: str) -> bool:
    cell = cell.strip().translate(_GROUPING)
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def moment(text: str) -> datetime:
    """A date and time, aware if it states a zone. The order of day and month is never guessed."""
    text = re.sub(r"(?i) ?(UTC|GMT|z)$", "Z", text.strip())
    if (parts := _NAMED_MONTH.match(text)) and parts[2].lower() in _MONTHS:
        text = f"{parts[3]}-{_MONTHS.index(parts[2].lower()) + 1}-{parts[1]}{text[parts.end() :]}"
    if parts := _DATE.fullmatch(text):
        year, month, day = map(int, parts.group(1, 2, 3))
        if len(parts[1]) < 4:
            if len(parts[3]) < 4 or (year != month and max(year, month) <= 12):
                raise ValueError("does not show which is the day and which the month: write it as 2024-12-31 23:59:59")
            year, month, day = day, *sorted((year, month))
        text = f"{year:04}-{month:02}-{day:02}T{int(parts[4] or 0):02}{parts[5] or ':00'}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("is not a date and time like 2024-12-31 23:59:59") from None


def without_zone(time: datetime) -> datetime:
    """In UTC if it states a zone."""
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
