"""Where output goes. A file appears whole or not at all, and never replaces another unasked."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fastpam.errors import FormatError

Destination = str | os.PathLike[str] | IO[Any]


def refuse_existing(path: Path, overwrite: bool) -> None:
    if not overwrite and path.is_file() and path.stat().st_size:
        raise FormatError(f"{path}: exists already; choose another name, or pass --overwrite")


@contextmanager
def opened(destination: Destination, *, binary: bool = False, overwrite: bool = False) -> Iterator[Any]:
    """A stream to write to. One that was given is left open."""
    if not isinstance(destination, str | os.PathLike):
        yield getattr(destination, "buffer", destination) if binary else destination
        return
    path = Path(destination)
    refuse_existing(path, overwrite)
    options: dict[str, Any] = {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open(**options) as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open(**options) as stream:
            yield stream
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = os.fspath(destination)
        raise
    finally:
        partial.unlink(missing_ok=True)
