"""Actions into the survey, and out of it again. Each is one transaction, on the disk when it returns."""

import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fastpam.review.calls import Call, ConflictError, ReviewError, calls_by_id
from fastpam.survey import Survey
from fastpam.survey.rows import VALUES, contour_blob

Mark = tuple[int, int, float, float, bool]  # the file's id, the channel, the start, the end, and whether complete
_STORED = ("review", "note", "file_id", *VALUES)


@dataclass(frozen=True)
class Done:
    """An action, and the calls that it touched."""

    action_id: int
    kind: str
    ids: list[int]


@dataclass(frozen=True)
class Journal:
    survey: Survey
    reviewer: str

    def as_seen(self, versions: Mapping[int, int]) -> list[Call]:
        """The calls with these ids, provided that the last action on each is still the one given."""
        calls = calls_by_id(self.survey, list(versions))
        stale = [key for key, action_id in versions.items() if key not in calls or calls[key].action_id != action_id]
        if stale:
            by = next((f" by {calls[key].reviewer}" for key in stale if key in calls and calls[key].reviewer), "")
            raise ConflictError(f"not saved: this was changed elsewhere{by}; it now shows as it stands", stale)
        return [calls[key] for key in versions]

    def record(self, kind: str, calls: Sequence[Call], marks: Iterable[Mark] = ()) -> Done:
        with self.survey.transaction() as connection:
            self.as_seen({call.id: call.action_id for call in calls if call.id})
            insert = "INSERT INTO actions (kind, reviewer, made_utc) VALUES (?, ?, ?)"
            action_id = connection.execute(insert, (kind, self.reviewer, _now())).lastrowid or 0
            ids = [call.id or _new_id(connection, call) for call in calls]
            insert = f"INSERT INTO decisions (action_id, id, contour, {', '.join(_STORED)})"
            for call_id, call in zip(ids, calls, strict=True):
                cells = (contour_blob(*call.contour.T) or None, *(getattr(call, name) for name in _STORED))
                connection.execute(f"{insert} VALUES (?, ?{', ?' * len(cells)})", (action_id, call_id, *cells))
            connection.executemany(
                "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)", [(action_id, *mark) for mark in marks]
            )
            _settle(connection, ids)
        return Done(action_id, kind, ids)

    def undo(self, action_id: int, undone: bool = True) -> Done:
        """Or do it again, with ``undone`` false. It is refused if a later action has built on it."""
        with self.survey.transaction() as connection:
            found = self.survey.query("SELECT kind, undone_by NOTNULL FROM actions WHERE id = ?", (action_id,))
            if not found:
                raise ReviewError(f"there is no action {action_id}")
            query = "SELECT id FROM decisions WHERE action_id = ? ORDER BY rowid"
            ids = [call_id for (call_id,) in self.survey.query(query, (action_id,))]
            later = """SELECT reviewer FROM decisions AS own JOIN decisions AS other USING (id)
                JOIN actions ON actions.id = other.action_id
                WHERE own.action_id = ?1 AND other.action_id > ?1 AND undone_by IS NULL"""
            verb = "undone" if undone else "redone"
            if reviewers := self.survey.query(later, (action_id,)):
                raise ConflictError(f"not {verb}: {reviewers[0][0]} has changed that call since", ids)
            if found[0][1] == undone:
                raise ConflictError(f"that was {verb} elsewhere already", ids)
            who_and_when = (self.reviewer, _now()) if undone else (None, None)
            connection.execute(
                "UPDATE actions SET undone_by = ?, undone_utc = ? WHERE id = ?", (*who_and_when, action_id)
            )
            _settle(connection, ids)
        return Done(action_id, found[0][0], ids)

    def companions(self, ids: Sequence[int]) -> list[Call]:
        """The other calls that stand as they do because they were split from these, or joined to them."""
        query = """WITH RECURSIVE family(id) AS (SELECT value FROM json_each(?) UNION SELECT other.id
            FROM family CROSS JOIN decisions AS own USING (id) CROSS JOIN actions ON actions.id = own.action_id
            CROSS JOIN decisions AS other ON other.action_id = actions.id
            WHERE other.current AND (other.review = 'joined' OR kind = 'split')) SELECT id FROM family"""
        found = [call_id for (call_id,) in self.survey.query(query, (str(list(ids)),)) if call_id not in ids]
        return list(calls_by_id(self.survey, found).values())

    def recent(self, count: int = 100) -> list[int]:
        """This reviewer's last actions, oldest first, so that undo reaches back past a restart."""
        query = "SELECT id FROM actions WHERE reviewer = ? AND undone_by IS NULL ORDER BY id DESC LIMIT ?"
        return [action_id for (action_id,) in reversed(self.survey.query(query, (self.reviewer, count)))]


def _settle(connection: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Each call's current decision is its last one that stands."""
    last = """SELECT max(action_id) FROM decisions JOIN actions ON actions.id = action_id
        WHERE decisions.id = ?1 AND undone_by IS NULL"""
    for call_id in ids:
        connection.execute("UPDATE decisions SET current = 0 WHERE id = ? AND current", (call_id,))
        update = f"UPDATE decisions SET current = 1 WHERE id = ?1 AND review NOTNULL AND action_id = ({last})"
        connection.execute(update, (call_id,))


def _new_id(connection: sqlite3.Connection, call: Call) -> int:
    """With its box, so that if detection finds the same call later, it takes this id and the call counts once."""
    names = ("file_id", "channel", "start_s", "end_s", "low_hz", "high_hz", "label")
    insert = f"INSERT INTO detections (superseded, origin, {', '.join(names)}) VALUES (1, 'review'{', ?' * len(names)})"
    return connection.execute(insert, [getattr(call, name) for name in names]).lastrowid or 0


def _now() -> int:
    return time.time_ns() // 1_000_000 * 1000
