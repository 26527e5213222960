"""Telling that two spellings name one recording: with or without folders and ending, in any letter case."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fastpam.analysis.tables import folded
from fastpam.audio.finding import SUFFIXES

_ENDINGS = (*SUFFIXES, ".labels", ".json", ".jsonl", ".csv", ".gz", ".txt", ".bin", ".ann", ".det", ".x")
_ENDING = re.compile(f"({'|'.join(map(re.escape, _ENDINGS))})+$")


class FileNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem = defaultdict(list)
        for name in dict.fromkeys(names):
            parts = _backwards(name)
            self._by_stem[parts[0]].append((name, parts))

    def closest(self, name: str) -> list[str]:
        """Of the names in which no folder differs, those that state most."""
        parts = _backwards(name)
        shared = {
            other: min(len(parts), len(others))
            for other, others in self._by_stem.get(parts[0], ())
            if all(mine == theirs for mine, theirs in zip(parts, others, strict=False))
        }
        return [other for other, count in shared.items() if count == max(shared.values())]


def _backwards(name: str) -> list[str]:
    parts = re.split(r"[\\/]", _ENDING.sub("", folded(name)))
    return [parts[-1], *(folder for folder in parts[-2::-1] if folder not in ("", ".", ".."))]
