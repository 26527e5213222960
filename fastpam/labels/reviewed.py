"""A survey's reviewed detections as labelled recordings."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import AudioError, FormatError
from fastpam.labels.index import by_file
from fastpam.labels.labelled import LabelledRecording
from fastpam.survey import Survey


def reviewed_recordings(path: Path, need_audio: bool) -> list[LabelledRecording]:
    recordings = []
    with Survey(path) as survey:
        for name, rows in by_file(survey.detections()).items():
            labels, complete_s = decided(rows)
            if name and (len(labels) or len(complete_s)):
                audio = None
                with suppress(*([] if need_audio else [AudioError])):
                    audio = survey.recording(name)
                recordings.append(LabelledRecording(name, audio, labels, complete_s, group=name))
    if not recordings:
        raise FormatError(f"{path}: has no reviewed detections, and a detector's own rows are not labels")
    return recordings


def decided(rows: Detections) -> tuple[Detections, np.ndarray]:
    """From the column ``review``: the accepted rows, and the spans of rejected ones that no other call shares."""
    review = rows.extra.get("review", np.full(len(rows), None))
    rejected, others = rows[review == "rejected"], rows[review != "rejected"]
    begun = np.searchsorted(np.sort(others.start_s), rejected.end_s)
    ended = np.searchsorted(np.sort(others.end_s), rejected.start_s, side="right")
    return rows[review == "accepted"], np.column_stack([rejected.start_s, rejected.end_s])[begun <= ended]
