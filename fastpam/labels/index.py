"""Which recording a label file, or a row in one, is about."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from fastpam.audio.finding import SUFFIXES
from fastpam.detections import Detections
from fastpam.errors import FormatError

_ADDED_TO_A_NAME = re.compile(r"[-_ ](labels?|label track|annotations?|contours?|selections?|whistles|rocca|raven)$")
_LABEL_ENDING = re.compile(r"(?i)(\.table\.\d+|\.selections|\.labels|\.audacity|\.contours)*\.\w+(\.gz)?$")


class RecordingIndex:
    """Finds recordings by name, so that labels made on another computer, or before a change to FLAC, still fit."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in self.paths:
            self._by_stem[_parts(path.name)[-1]].append(path)

    @classmethod
    def beside(cls, path: Path) -> "RecordingIndex":
        return cls(file for file in sorted(path.parent.iterdir()) if file.suffix.lower() in SUFFIXES)

    def named(self, name: str) -> Path | None:
        """Of several with that name, the one whose folders agree best."""
        candidates = self._by_stem.get(_parts(name)[-1], [])
        suffix = PureWindowsPath(name).suffix.lower()
        return _best(name, {path: (agreement(name, path), path.suffix.lower() == suffix) for path in candidates})

    def described_by(self, label_file: Path) -> Path | None:
        """The recording that a label file is named after: ``a.Table.1.selections.txt``, ``a_labels.csv``."""
        stem = label_file.name.casefold()
        while stem := stem.rpartition(".")[0]:
            for name in (stem, _ADDED_TO_A_NAME.sub("", stem)):
                if name in self._by_stem:
                    nearness = {path: _nearness(label_file, path) for path in self._by_stem[name]}
                    return _best(str(label_file), nearness)
        return None


def agreement(name: str, path: Path) -> int:
    """How many parts of the two paths are the same, from the end."""
    if Path(name).is_file():
        name, path = str(Path(name).resolve()), path.resolve()
    return shared_start([_parts(name)[::-1], _parts(str(path.absolute()))[::-1]])


def shared_start(paths: Iterable[Sequence[str]]) -> int:
    """How many parts all these paths begin with."""
    return sum(1 for _ in itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False)))


def bare_name(label_file: Path) -> str:
    """The name that its recording would have, without the ending."""
    return _LABEL_ENDING.sub("", label_file.name)


def by_file(rows: Detections) -> dict[str | None, Detections]:
    numbers: dict[str | None, list[int]] = defaultdict(list)
    for number, name in enumerate(rows.file):
        numbers[name].append(number)
    return {name: rows[np.array(chosen)] for name, chosen in numbers.items()}


def _parts(name: str) -> list[str]:
    """Of a path from any system, without letter case and without the audio format."""
    *folders, last = PureWindowsPath(name.casefold()).parts or [""]
    stem, dot, suffix = last.rpartition(".")
    return [*folders, stem.removesuffix(".x") if dot + suffix in SUFFIXES else last]


def _nearness(label_file: Path, path: Path) -> tuple[int, ...]:
    """``day1/labels`` is nearest to ``day1/audio``, and ``labels/day1`` to ``audio/day1``."""
    folders = [list(file.absolute().parent.parts) for file in (label_file, path)]
    from_start, from_end = (shared_start(parts[::way] for parts in folders) for way in (1, -1))
    return folders[0] == folders[1], from_start, from_end, label_file.name.startswith(path.name)


def _best(name: str, merits: dict[Path, tuple[int, ...]]) -> Path | None:
    most = max(merits.values(), default=())
    best = [path for path, merit in merits.items() if merit == most]
    if len(best) > 1:
        raise FormatError(f"{name}: could be about {best[0]} or about {best[1]}; give the two different names")
    return best[0] if best else None
