"""What is in an archive, from its headers."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.audio import Clock, Recording, open_recording
from fastpam.audio.clock import utc_and_clock
from fastpam.audio.recording import printable
from fastpam.audio.runs import gap_s, in_series, pieces_of
from fastpam.errors import AudioError

_COLUMNS = (
    *("file", "sample_rate", "channels", "frames", "duration_s", "start_utc", "start_clock", "start_source"),
    *("gap_s", "overlap_s", "segments", "inner_gaps_s", "faults", "error"),
)


def inventory(paths: Iterable[Path], clock: Clock) -> list[dict[str, Any]]:
    """A row a file. ``gap_s`` and ``overlap_s`` are to the same recorder's file before; both are 0 if contiguous."""
    rows: dict[Path, dict[str, Any]] = {}
    pieces = []
    for path in paths:
        row = rows[path] = dict.fromkeys(_COLUMNS) | {"file": printable(path)}
        try:
            recording = open_recording(path, clock)
        except AudioError as error:
            cause = str(error).removeprefix(f"{row['file']}: ")
            row.update(faults=[cause], error=cause)
        else:
            row.update(_described(recording))
            pieces += pieces_of(recording, None)
    for series in in_series(pieces, clock):
        for earlier, later in pairwise(series):
            gap, row = gap_s(earlier, later) or 0.0, rows[later.recording.path]
            if later.recording is earlier.recording:
                row["inner_gaps_s"] = round((row["inner_gaps_s"] or 0) + gap, 6)
            else:
                row.update(gap_s=max(0.0, gap), overlap_s=max(0.0, -gap))
    return list(rows.values())


def _described(recording: Recording) -> dict[str, Any]:
    start_utc, start_clock = (None if np.isnat(time) else time for time in utc_and_clock(recording.start))
    return {
        "sample_rate": recording.sample_rate,
        "channels": recording.channels,
        "frames": recording.frames,
        "duration_s": round(recording.duration_s, 6),
        "start_utc": start_utc,
        "start_clock": start_clock,
        "start_source": recording.start_source,
        "segments": len(recording.segments),
        "faults": list(recording.faults),
    }


def for_reading(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the columns that say nothing of this archive."""
    usual = {"segments": 1, "faults": []}
    telling = [name for name in _COLUMNS if any(row[name] not in (None, usual.get(name)) for row in rows)]
    return [{name: row[name] for name in telling} for row in rows]


def summary(rows: list[dict[str, Any]]) -> str:
    length = timedelta(seconds=round(sum(row["duration_s"] for row in rows)))
    gaps = sum(bool(row["gap_s"]) + row["segments"] - 1 for row in rows)
    overlaps, faulty = (sum(bool(row[name]) for row in rows) for name in ("overlap_s", "faults"))
    unzoned = sum(row["start_utc"] is None for row in rows)
    return (
        f"{len(rows):,} files, {length}; gaps: {gaps}, overlaps: {overlaps}, faulty: {faulty}, without UTC: {unzoned}"
    )
