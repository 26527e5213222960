"""The gallery's list: which calls, in which order. A page costs the same wherever in the list it lies."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from fastpam.formats.spelling import without_zone
from fastpam.survey import Survey
from fastpam.survey.rows import from_times

State = Literal["unreviewed", "unsure", "accepted", "rejected"]
STATES: tuple[State, ...] = ("unreviewed", "unsure", "accepted", "rejected")
Order = Literal["time", "newest", "highest", "lowest", "label", "state", "random"]
# The group, key and id of the last call given.
Position = tuple[str, float, int]

# As the indexes in survey/review.sql spell them. A call without a score ranks as certain, and one without a time last.
_SCORE = "coalesce(score, 1e99)"
_MOMENT = "coalesce(start_utc, start_clock, 8e15 + file_id * 1e11 + start_s * 1e6)"
_SHUFFLED = "(id * 48271 % 2147483647) * (id * 69621 % 2147483647 + 12345) % 2147483629"
_KEYS = {"highest": _SCORE, "lowest": _SCORE, "random": _SHUFFLED}
_UNDECIDED = "NOT superseded AND NOT EXISTS (SELECT 1 FROM decisions WHERE current AND decisions.id = detections.id)"


class Filter(BaseModel):
    """The empty ``label`` stands for calls without one. ``file`` is any part of a file's name."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    label: str | None = None
    state: State | None = None
    min_score: float | None = None
    max_score: float | None = None
    since: datetime | None = None
    until: datetime | None = None
    file: str | None = None

    def sql(self) -> tuple[list[str], list[Any]]:
        since, until = from_times([moment and without_zone(moment) for moment in (self.since, self.until)])
        tests = {
            "label = ?": self.label or None,
            f"{_SCORE} >= ?": self.min_score,
            f"{_SCORE} <= ?": self.max_score,
            f"{_MOMENT} BETWEEN ? AND 8e15": since,
            f"{_MOMENT} < ?": until,
            "file_id IN (SELECT id FROM files WHERE instr(lower(name), lower(?)))": self.file or None,
        }
        tests = {test: value for test, value in tests.items() if value is not None}
        return [*tests, *["label IS NULL"] * (self.label == "")], list(tests.values())


def page(
    survey: Survey, wanted: Filter, order: Order, after: Position | None, size: int
) -> tuple[list[int], Position | None]:
    """The ids of the next calls, and the position to go on from, which is None at the end."""
    found: list[Position] = []
    for group, narrowed in _groups(survey, wanted, order):
        if after is None or group >= after[0]:
            start = after[1:] if after and group == after[0] else None
            found += [(group, *row) for row in _ordered(survey, narrowed, order, start, size + 1 - len(found))]
        if len(found) > size:
            return [row[2] for row in found[:size]], found[size - 1]
    return [row[2] for row in found], None


def counts(survey: Survey, wanted: Filter) -> dict[str, int]:
    """How many calls pass the filter, in each state."""
    tests, values = wanted.sql()
    condition = " AND ".join(tests) or "1"
    (progress,) = survey.query("SELECT (SELECT max(id) FROM detections), count(*), total(span_id) FROM effort")
    predicted = _predicted(survey.path, wanted, progress)
    among_decided = "id IN (SELECT id FROM decisions WHERE current) AND NOT superseded"
    ((seen,),) = survey.query(
        f"SELECT count(*) FROM detections NOT INDEXED WHERE {among_decided} AND {condition}", values
    )
    query = f"SELECT review, count(*) FROM decisions WHERE current AND {condition} GROUP BY review"
    decided = dict(survey.query(query, values)) | {"unreviewed": predicted - seen}
    return {state: decided.get(state, 0) for state in STATES}


def labels(survey: Survey) -> list[str]:
    """Those that detection looked for, then all others in use."""
    hops = """WITH RECURSIVE used(label) AS (SELECT min(label) FROM detections
        UNION ALL SELECT (SELECT min(label) FROM detections WHERE label > used.label) FROM used WHERE label NOTNULL)
        SELECT label FROM used UNION SELECT label FROM decisions WHERE current"""
    return list(
        dict.fromkeys([*survey.settings.get("labels", ()), *(label for (label,) in survey.query(hops) if label)])
    )


@lru_cache(maxsize=32)
def _predicted(path: Path, wanted: Filter, progress: tuple[Any, ...]) -> int:
    """Kept until detection makes ``progress``, because a decision would have to wait for each count to end."""
    tests, values = wanted.sql()
    query = (
        f"SELECT count(*) FROM detections {_index(wanted, 'lowest')} WHERE {' AND '.join(['NOT superseded', *tests])}"
    )
    with Survey(path) as survey:
        return survey.query(query, values)[0][0]


def _groups(survey: Survey, wanted: Filter, order: Order) -> Iterator[tuple[str, Filter]]:
    """Sorting by label or state is going through each in order of time. The groups' names sort as they come."""
    if order == "label" and wanted.label is None:
        yield from ((label, wanted.model_copy(update={"label": label})) for label in ["", *sorted(labels(survey))])
    elif order == "state" and wanted.state is None:
        yield from ((str(rank), wanted.model_copy(update={"state": state})) for rank, state in enumerate(STATES))
    else:
        yield "", wanted


def _ordered(
    survey: Survey, wanted: Filter, order: Order, after: tuple[float, int] | None, size: int
) -> list[tuple[float, int]]:
    key, descending = _KEYS.get(order, _MOMENT), order in ("newest", "highest")
    beyond, direction = ("<", "DESC") if descending else (">", "ASC")
    tests, values = wanted.sql()
    sources = []
    if wanted.state in (None, "unreviewed"):
        sources.append(f"detections {_index(wanted, order)} WHERE {_UNDECIDED}")
    if wanted.state != "unreviewed":
        states = [state for state in STATES if wanted.state in (None, state)]
        sources.append(f"decisions WHERE current AND review IN ({', '.join(map(repr, states))})")
    # Ties are asked for apart, as SQLite seeks in an index of expressions only so: a million calls can score 1.
    parts = (
        [(f"{key} = ? AND id {beyond} ?", after, ""), (f"{key} {beyond} ?", after[:1], f"1 {direction},")]
        if after
        else []
    )
    rows = []
    for source in sources:
        for position, bounds, by_key in parts or [("1", (), f"1 {direction},")]:
            query = f"SELECT {key}, id FROM {source} AND {' AND '.join([position, *tests])}"
            rows += survey.query(f"{query} ORDER BY {by_key} id {direction} LIMIT ?", [*bounds, *values, size])
    return sorted(rows, reverse=descending)[:size]


def _index(wanted: Filter, order: Order) -> str:
    """Named, because without statistics SQLite would sort a whole label's calls for every page."""
    by_score = order in ("highest", "lowest")
    if wanted.file:
        return "INDEXED BY detections_by_time"
    if by_score and not (wanted.since or wanted.until):
        return "INDEXED BY detections_by_score"
    return f"INDEXED BY detections_by_{'moment' if wanted.label is None else 'label'}"
