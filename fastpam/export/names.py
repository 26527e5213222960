"""Names for the files in an exported folder. Labels and file names are users' text, and must not lead out of it."""

import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from fastpam.labels.index import shared_start

_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]')
_LONGEST_BYTES = 200


def safe(name: str) -> str:
    name = _FORBIDDEN.sub("_", name).encode()[:_LONGEST_BYTES].decode(errors="ignore").strip(". ")
    return name or "_"


def mirrored(files: Collection[str], ending: str) -> dict[str, Path]:
    """A different relative path for each recording, in its folders below those that all share."""
    paths = {file: PureWindowsPath(file) for file in files}
    shared = shared_start(path.parent.parts for path in paths.values())
    taken: set[str] = set()
    names = {}
    for file, path in paths.items():
        folder = Path(*map(safe, path.parent.parts[shared:]))
        stems = (path.stem, path.name, f"{len(taken)}_{path.name}")
        options = [folder / f"{safe(stem)}{ending}" for stem in stems]
        names[file] = next((option for option in options if str(option).casefold() not in taken), options[-1])
        taken.add(str(names[file]).casefold())
    return names
