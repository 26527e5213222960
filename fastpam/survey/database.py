"""Opening, creating and locking a survey's file."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import fastpam
from fastpam.errors import FormatError

FORMAT_VERSION = 1
_APPLICATION_ID = b"fPAM"
_WAIT_S = 120


def is_survey(path: str | os.PathLike[str]) -> bool:
    # Asked of SQLite, because closing any other handle on the file would drop this process's locks on it.
    if not Path(path).is_file():
        return False
    with explained(path), closing(_connection(Path(path), "rw")) as connection:
        return _marked(connection)


def connect(path: Path) -> sqlite3.Connection:
    """To an existing survey. Statements commit at once unless they are inside ``transaction``."""
    if not path.is_file():
        raise FormatError(f"{path}: no such survey")
    if not is_survey(path):
        raise FormatError(f"{path}: is not a fastpam survey")
    with explained(path):
        connection = _connection(path, "rw")
        connection.execute("PRAGMA foreign_keys = ON")
        if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            connection.close()
            raise FormatError(f"{path}: was written by a later release: upgrade fastpam")
    return connection


def create(path: Path, settings: dict[str, Any]) -> None:
    """In one transaction, so that a kill leaves an empty file or a whole survey.

    It keeps SQLite's rollback journal: a write-ahead log would rule out network drives and read-only media.
    """
    about = {"settings": settings, "created": datetime.now(UTC).isoformat(), "fastpam": fastpam.__version__}
    schema = "".join(Path(__file__).with_name(name).read_text() for name in ("schema.sql", "review.sql"))
    marks = f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}; PRAGMA user_version = {FORMAT_VERSION};"
    with explained(path), closing(_connection(path, "rwc")) as connection:
        connection.executescript(f"BEGIN IMMEDIATE; {marks} {schema}")
        connection.executemany("INSERT INTO about VALUES (?, ?)", [(key, json.dumps(about[key])) for key in about])
        connection.commit()


@contextmanager
def explained(path: str | os.PathLike[str]) -> Iterator[None]:
    """SQLite's failures, such as a full disk, as one line that names the file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise FormatError(f"{path}: {error}") from error


@contextmanager
def only_writer(path: Path) -> Iterator[None]:
    """Refuse a second detection into the same survey. The system frees the lock when its process dies."""
    lock = Path(f"{path.resolve()}-lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    refusal = FormatError(f"{path}: another fastpam is detecting into this survey; wait for it to end")
    with explained(path):
        connection = _connection(lock, "rwc", wait_s=0)
    with closing(connection):
        try:
            opened = lock.stat().st_ino
            connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            if lock.stat().st_ino != opened:  # its last holder removed it meanwhile
                raise refusal
        except (sqlite3.OperationalError, FileNotFoundError) as error:
            busy = isinstance(error, FileNotFoundError) or error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise (refusal if busy else FormatError(f"{path}: {error}")) from error
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def _connection(path: Path, mode: str, wait_s: float = _WAIT_S) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, timeout=wait_s, uri=True, isolation_level=None, check_same_thread=False)


def _marked(connection: sqlite3.Connection) -> bool:
    try:
        return connection.execute("PRAGMA application_id").fetchone()[0] == int.from_bytes(_APPLICATION_ID)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            return False
        raise
