"""The recordings in which whistles were traced."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fastpam.audio import Recording, find_recordings, open_recording
from fastpam.audio.clock import utc_and_clock
from fastpam.audio.finding import Paths
from fastpam.detections import Detections
from fastpam.errors import AudioError
from fastpam.labels import open_labels
from fastpam.labels.index import RecordingIndex


@dataclass
class Recordings:
    """Each that was found, with the rows of its whistles; and why each of the others was not."""

    found: list[tuple[Recording, list[int]]] = field(default_factory=list)
    faults: list[AudioError] = field(default_factory=list)


def recordings_of(whistles: Detections, origins: Sequence[Path | None], audio: Paths | None) -> Recordings:
    """Looks in ``audio`` or, without that, where the survey or contour file of each row says."""
    rows_of: dict[Path | None, dict[str | None, list[int]]] = {}
    for row, (origin, file) in enumerate(zip(origins, whistles.file, strict=True)):
        rows_of.setdefault(origin, {}).setdefault(file, []).append(row)
    offered = RecordingIndex(find_recordings(audio)) if audio else None
    if offered and len(offered.paths) == len(rows_of) == 1 and not any(whistles.file):
        return Recordings([(open_recording(offered.paths[0]), list(range(len(whistles))))])
    recordings = Recordings()
    for origin, files in rows_of.items():
        with open_labels(origin) if origin and not offered else nullcontext() as labels:
            for file, rows in files.items():
                try:
                    recordings.found.append((labels.recording(file) if labels else _open(file, origin, offered), rows))
                except AudioError as error:
                    recordings.faults.append(error)
    return recordings


def dated(whistles: Detections, recordings: Recordings) -> Detections:
    """Contour files seldom hold a date and time, and recordings do."""
    utc, clock = whistles.start_utc.copy(), whistles.start_clock.copy()
    undated = np.isnat(utc) & np.isnat(clock)
    for recording, rows in recordings.found:
        for row in filter(undated.__getitem__, rows):
            utc[row], clock[row] = utc_and_clock(recording.time_at(float(whistles.start_s[row])))
    return whistles.assign(start_utc=utc, start_clock=clock)


def _open(file: str | None, origin: Path | None, offered: RecordingIndex | None) -> Recording:
    if offered:
        path = offered.named(file) if file else origin and offered.described_by(origin)
    else:
        path = Path(file) if file else None
    if not path:
        raise AudioError(f"{file or origin or 'the detections'}: the audio given holds no recording of that name")
    return open_recording(path)
