"""From the paths that a user gives to the recordings in them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastpam.audio.recording import unusable

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# .sud cannot be read, and is listed so that it is refused aloud instead of being passed over.
SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc"),
    *(".au", ".caf", ".mp3", ".ogg", ".opus", ".sud"),
)
_RECYCLE_BINS = ("$RECYCLE.BIN", "System Volume Information", "lost+found", "__MACOSX", "@eaDir")


def find_recordings(paths: Paths) -> list[Path]:
    """The files named, and the audio files anywhere under the folders named, in order of name and each once.

    A path that does not exist, or a folder that cannot be listed, is returned as it is: opening it gives the error.
    """
    given = as_paths(paths)
    seen: set[str] = set()
    found = [file for path in given for file in _visit(path, real_place(path), path.is_dir(), seen)]
    if not found:
        raise unusable(", ".join(map(str, given)) or "no path given", "holds no audio files")
    return found


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def real_place(path: Path) -> str:
    """Absolute, and without links to folders. A linked file keeps the link's name, which may be what gives its time."""
    return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)


def _visit(path: Path, real: str, is_folder: bool, seen: set[str]) -> Iterator[Path]:
    if real in seen:
        return
    seen.add(real)
    if not is_folder:
        yield path
        return
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except OSError:
        yield path
        return
    names = {entry.name.lower() for entry in entries}
    for entry in entries:
        name, is_folder = entry.name.lower(), entry.is_dir()
        if is_folder:
            wanted = not name.startswith(".") and entry.name not in _RECYCLE_BINS
        else:
            expanded = name.endswith(".sud") and not names.isdisjoint((name[:-3] + "wav", name[:-3] + "flac"))
            wanted = name.endswith(SUFFIXES) and not name.startswith("._") and not expanded
        if wanted:
            target = os.path.realpath(entry) if is_folder else real + os.sep + entry.name
            yield from _visit(path / entry.name, target, is_folder, seen)
