"""Label files found in a folder, and their rows sorted to recordings."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.formats import silbido
from fastpam.formats.reading import NotLabelsError, read
from fastpam.labels.index import RecordingIndex, agreement, by_file

CLIP_LIST = "clips.csv"
_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".parquet", ".gz", *silbido.SUFFIXES)
_COMPLETE_ENDINGS = (".labels.json", ".labels.jsonl")


@dataclass(frozen=True)
class LabelFileRows:
    """``recording`` is the one that the file is named after."""

    path: Path
    rows: Detections
    recording: Path | None

    @property
    def complete(self) -> bool:
        return states_completeness(self.path)


def states_completeness(path: Path) -> bool:
    return path.name.lower().endswith(_COMPLETE_ENDINGS)


def label_files_in(folder: Path, pattern: str = "**/*") -> list[Path]:
    def wanted(path: Path) -> bool:
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        return path.suffix.lower() in _SUFFIXES and path.name != CLIP_LIST and not hidden and path.is_file()

    return sorted(filter(wanted, folder.glob(pattern)))


def read_label_files(
    paths: Iterable[Path], index: RecordingIndex, label_column: str | None = None
) -> list[LabelFileRows]:
    """Notes and logs are passed over, unless they are named after a recording and so were meant as its labels."""
    files = []
    for path in paths:
        recording = index.described_by(path)
        # Recorders leave their own tables beside each file.
        sidecar = recording is None or path.name.lower().endswith((".temp.csv", ".accel.csv", ".log.txt", ".json"))
        with suppress(*([NotLabelsError] if sidecar else [])):
            files.append(LabelFileRows(path, read(path, label_column=label_column), recording))
    return files


def sorted_to_recordings(
    files: Collection[LabelFileRows], index: RecordingIndex
) -> tuple[dict[Path, list[LabelFileRows]], list[str]]:
    """Each recording's rows from each file, and a line for every name that fits no recording."""
    found: dict[Path, list[LabelFileRows]] = defaultdict(list)
    strays = []
    for file in files:
        parts = by_file(file.rows)
        # A table over one recording follows its own name, as that survives a renaming of both.
        single = file.recording if len(parts) <= 1 else None
        places = {name: (index.named(name) if name else file.recording) or single for name in parts}
        if single and all(place and place.stem == single.stem for place in places.values()):
            places = dict.fromkeys(places, single)
        rows: dict[Path, list[Detections]] = defaultdict(list, {single: []} if single and not parts else {})
        for name, place in _without_namesakes(places).items():
            if place:
                rows[place].append(parts[name])
            else:
                strays.append(f"{file.path}: no recording {f'{name} is there' if name else 'has its name'}")
        for place, pieces in rows.items():
            found[place].append(LabelFileRows(file.path, Detections.concatenate(pieces), place))
    return dict(found), strays


def merged(files: Collection[LabelFileRows]) -> Detections:
    """One recording's labels. A call that two files both hold, say for Raven and for Audacity, counts once."""
    richest_first = sorted(files, key=lambda file: (-len(file.rows.contour_time_s), np.isnan(file.rows.low_hz).sum()))
    seen: set[tuple[float, float]] = set()
    parts = []
    for file in richest_first:
        times = list(zip(file.rows.start_s.round(3).tolist(), file.rows.end_s.round(3).tolist(), strict=True))
        parts.append(file.rows[np.array([span not in seen for span in times], bool)])
        seen.update(times)
    return Detections.concatenate(parts)


def refuse_strays(strays: list[str]) -> None:
    if strays:
        raise FormatError(strays[0] + (f" (and {len(strays) - 1} more like it)" if len(strays) > 1 else ""))


def _without_namesakes(places: dict[str | None, Path | None]) -> dict[str | None, Path | None]:
    """If a table holds ``north/a.wav`` and ``south/a.wav``, only one of them is our ``north/a.wav``."""
    depths = {name: agreement(name, place) for name, place in places.items() if name and place}
    best: dict[Path | None, int] = defaultdict(int)
    for name, depth in depths.items():
        best[places[name]] = max(best[places[name]], depth)
    namesakes = [name for name, depth in depths.items() if depth < best[places[name]] and {"/", "\\"} & set(name)]
    return places | dict.fromkeys(namesakes)
