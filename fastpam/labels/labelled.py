"""A recording with its labels."""

from dataclasses import dataclass

import numpy as np

from fastpam.audio import Recording
from fastpam.detections import Detections

NOWHERE = np.empty((0, 2))
_NEITHER_WAY = ("faint", "harmonic", "ignore")


@dataclass(frozen=True, eq=False)
class LabelledRecording:
    """``complete_s`` holds the ``(start, end)`` spans in which every call is labelled, so the rest is negative.

    ``audio`` is None only if the caller could do without it. Recordings with one ``group`` were cut from the same
    audio, so they belong on one side of a split. ``is_clip`` means that one label names the whole file.
    ``all_classes`` means that the labels are complete for every kind of call, not only for those that they name.
    """

    file: str
    audio: Recording | None
    labels: Detections
    complete_s: np.ndarray
    group: str
    is_clip: bool = False
    all_classes: bool = False

    @property
    def duration_s(self) -> float:
        return self.audio.duration_s if self.audio else np.nan


def grades(labels: Detections) -> np.ndarray:
    """``clear`` unless the labels say otherwise."""
    stated = labels.extra.get("grade", [None] * len(labels))
    return np.array([grade.lower() if isinstance(grade, str) else "clear" for grade in stated], object)


def required(labels: Detections) -> np.ndarray:
    """Which labels must be found. The others count neither way."""
    return np.array([grade not in _NEITHER_WAY for grade in grades(labels)], bool)
