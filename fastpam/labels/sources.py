"""A survey or any label file, behind one interface."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from fastpam.audio import Recording, find_recordings, open_recording
from fastpam.detections import Detections
from fastpam.errors import AudioError
from fastpam.formats.reading import read_chunks, relabelled
from fastpam.labels.index import RecordingIndex, by_file
from fastpam.survey import Survey, is_survey

PathName = str | os.PathLike[str]


class LabelSource(Protocol):
    path: Path

    def chunks(self) -> Iterator[Detections]: ...

    def chunks_by_file(self) -> Iterator[tuple[str | None, Detections]]:
        """The same rows, those of each recording together."""
        ...

    def files(self) -> dict[str | None, float | None]:
        """Every recording in order, with its duration in seconds where that is known."""
        ...

    def recording(self, file: str | None) -> Recording:
        """The audio of a row's ``file``. Raises ``AudioError`` if it cannot be found."""
        ...

    def effort(self) -> dict[str, np.ndarray] | None:
        """As ``Survey.effort``. A label file does not say what was analysed."""
        ...

    def lowest_rate(self) -> float:
        """Of the recordings that were analysed; NaN for a label file."""
        ...

    def release(self) -> str | None:
        """The version of fastpam that began the survey. A label file does not say."""
        ...

    def sought_labels(self) -> list[str]:
        """The classes that detection looked for, whether or not it found them."""
        ...


def load(path: PathName, *, label_column: str | None = None) -> Detections:
    """The detections in a survey, or in a label file of any format that fastpam knows.

    Rows that name no recording get the one beside the file that it is named after, if there is one.
    """
    with open_labels(path, label_column=label_column) as source:
        return Detections.concatenate(source.chunks())


@contextmanager
def open_labels(
    path: PathName, *, label_column: str | None = None, audio: PathName | None = None
) -> Iterator[LabelSource]:
    """``audio`` is a recording or folder in which to look for a label file's recordings, instead of beside it."""
    if not is_survey(path):
        yield LabelFile(Path(path), label_column, audio)
        return
    with Survey(path) as survey:
        yield SurveyLabels(survey, label_column)


class SurveyLabels:
    def __init__(self, survey: Survey, label_column: str | None) -> None:
        self.survey, self.path, self._label_column = survey, survey.path, label_column

    def chunks(self) -> Iterator[Detections]:
        return (relabelled(chunk, self._label_column, self.path) for chunk in self.survey.chunks())

    def chunks_by_file(self) -> Iterator[tuple[str | None, Detections]]:
        return (part for chunk in self.chunks() for part in by_file(chunk).items())

    def files(self) -> dict[str | None, float | None]:
        return {file.name: file.duration_s for file in self.survey.files() if file.duration_s}

    def recording(self, file: str | None) -> Recording:
        return self.survey.recording(file or "")

    def effort(self) -> dict[str, np.ndarray]:
        return self.survey.effort()

    def lowest_rate(self) -> float:
        return min(
            (file.sample_rate for file in self.survey.files() if file.sample_rate and not file.error), default=np.nan
        )

    def release(self) -> str:
        return self.survey.about["fastpam"]

    def sought_labels(self) -> list[str]:
        return list(self.survey.settings.get("labels") or ())


class LabelFile:
    def __init__(self, path: Path, label_column: str | None, audio: PathName | None) -> None:
        self.path, self._label_column, self._audio = path, label_column, None if audio is None else Path(audio)

    def chunks(self) -> Iterator[Detections]:
        for chunk in read_chunks(self.path, label_column=self._label_column):
            named = chunk.file.astype(bool)
            yield chunk if named.all() else chunk.assign(file=np.where(named, chunk.file, self._own_recording))

    def chunks_by_file(self) -> Iterator[tuple[str | None, Detections]]:
        return iter(by_file(Detections.concatenate(self.chunks())).items())

    def files(self) -> dict[str | None, float | None]:
        durations_s: dict[str | None, float | None] = {name: None for chunk in self.chunks() for name in chunk.file}
        for name in durations_s:
            with suppress(AudioError):
                durations_s[name] = self.recording(name).duration_s
        return durations_s

    def recording(self, file: str | None) -> Recording:
        if file is None:
            raise AudioError(f"{self.path}: names no recording, and none beside it has its name; pass --audio")
        stated = [] if self._audio else [Path(file), self.path.parent / file]
        path = next((path for path in stated if path.is_file()), None) or self._index.named(file)
        if path is None:
            raise AudioError(f"{file}: not found; pass --audio with the folder that holds it")
        return open_recording(path)

    def effort(self) -> None:
        return None

    def lowest_rate(self) -> float:
        return np.nan

    def release(self) -> None:
        return None

    def sought_labels(self) -> list[str]:
        return []

    @cached_property
    def _index(self) -> RecordingIndex:
        return RecordingIndex(find_recordings(self._audio)) if self._audio else RecordingIndex.beside(self.path)

    @cached_property
    def _own_recording(self) -> np.ndarray:
        path = self._audio if self._audio and self._audio.is_file() else self._index.described_by(self.path)
        return np.array(path and str(path), object)
