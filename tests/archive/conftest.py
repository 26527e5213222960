from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.workers import Threads
from fastpam.detection.pipeline import Pipeline
from fastpam.survey import Survey
from fastpam.survey.detecting import detect_into

RATE = 48_000


class Sea:
    """Makes noise with upsweeps in it, and files of that."""

    rate = RATE
    midnight = datetime(2024, 6, 1, tzinfo=UTC)

    def samples(self, duration_s, calls_s, seed=0):
        sound = np.random.default_rng(seed).standard_normal(round(duration_s * RATE), np.float32) * 100
        time_s = np.arange(round(0.6 * RATE)) / RATE
        sweep = 1000 * np.sin(2 * np.pi * (12_000 * time_s + 4000 * time_s**2))
        for start_s in calls_s:
            sound[round(start_s * RATE) :][: len(sweep)] += sweep
        return sound.astype(np.int16)

    def file(self, path, samples):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, RATE)
        return path

    def name(self, start_s, suffix="wav"):
        return f"buoy_{self.midnight + timedelta(seconds=start_s):%Y%m%dT%H%M%SZ}.{suffix}"

    def files(self, folder, samples, each_s, first_s=0, suffix="wav"):
        starts = range(0, len(samples), each_s * RATE)
        return [
            self.file(folder / self.name(first_s + start // RATE, suffix), samples[start : start + each_s * RATE])
            for start in starts
        ]


class Record(Observer):
    def __init__(self):
        self.failures, self.notes, self.planned_s = [], [], 0

    def failed(self, message):
        self.failures.append(message)

    def note(self, message):
        self.notes.append(message)

    def planned(self, audio_s):
        self.planned_s = audio_s


@pytest.fixture(scope="session")
def sea():
    return Sea()


@pytest.fixture(scope="session")
def roi():
    return Pipeline("roi")


@pytest.fixture
def record():
    return Record()


@pytest.fixture(scope="session")
def survey_of(roi):
    """Detects into a survey, and gives what the observer was told."""

    def run(path, *given, threads=1, observer=None, **options):
        observer = observer or Record()
        detect_into(path, Job(roi, **options), given, Threads(threads), observer)
        return observer

    return run


@pytest.fixture(scope="session")
def contents():
    """All that a survey says, in a form that compares."""

    def read(path, ids=False):
        with Survey(path) as survey:
            effort = list(zip(*(column.tolist() for column in survey.effort().values()), strict=True))
            spectra = sorted(
                (name, start_s, levels.tobytes())
                for chunk in survey.spectra()
                for name, start_s, levels in zip(chunk["file"], chunk["start_s"], chunk["levels_db"], strict=True)
            )
            return survey.detections(ids=ids), effort, spectra

    return read
