"""``fastpam.detect``: recordings or samples in, detections out."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fastpam.archive.job import Job, channel_numbers
from fastpam.archive.observer import Observer
from fastpam.archive.scanning import open_runs, scan
from fastpam.archive.workers import Threads
from fastpam.audio import Clock, Recording, Segment, find_recordings
from fastpam.audio.opening import MOST_CHANNELS
from fastpam.audio.runs import Run
from fastpam.detection.devices import device_of, is_on_card
from fastpam.detection.pipeline import Pipeline
from fastpam.detection.samples import as_samples
from fastpam.detections import Detections
from fastpam.errors import AudioError, SettingsError
from fastpam.source import ArraySource


def detect(
    audio: Any,
    *,
    sample_rate: float | None = None,
    preset: str | Path | Pipeline = "default",
    threads: int | None = None,
    device: str = "cpu",
    channel: int | Iterable[int] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    band_hz: tuple[float, float] | None = None,
    min_score: float | None = None,
    models: Sequence[str | Path] = (),
    settings: Mapping[str, Any] | None = None,
    timezone: str | None = None,
    name_pattern: str | None = None,
    calibration_db: float | None = None,
    on_error: Callable[[str], None] | None = None,
) -> Detections:
    """Find the calls in a file, a folder, several of them, or samples.

    Samples are ``(frames,)`` or ``(frames, channels)`` and need ``sample_rate``. ``preset`` is a name, a TOML file or
    a ready ``Pipeline``; ``settings`` overrides it, as in ``{"section.key": value}``. ``threads`` defaults to the
    usable cores and never changes the rows. ``channel`` counts from 1. ``start_s`` and ``end_s`` choose an excerpt;
    times still count from the start of the file. ``timezone`` and ``name_pattern`` are those of ``audio.Clock``.
    ``calibration_db``, the level of full scale in dB re 1 uPa, adds the column ``level_db``. ``device`` is ``cpu``,
    ``cuda`` or ``cuda:N``; samples that lie on a GPU are analysed on that one.

    A bad file raises ``AudioError``, unless ``on_error`` is given: that gets the message, and the work goes on.
    """
    if not isinstance(preset, Pipeline):
        pipeline = Pipeline(
            preset, models=models, band_hz=band_hz, min_score=min_score, settings=settings, device=device
        )
    elif models or band_hz or settings or min_score is not None or device != "cpu":
        raise SettingsError("a Pipeline has its own settings, models and device: give them when you make it")
    else:
        pipeline = preset
    if is_on_card(audio):
        pipeline = pipeline.on(device_of(audio))
    job = Job(pipeline, Clock(timezone, name_pattern), channel_numbers(channel), start_s, end_s, calibration_db)
    workers, observer = Threads(threads), _Tolerant(on_error) if on_error else Observer()
    if not _is_paths(audio := _listed(audio)):
        runs = _runs_of_samples(job, audio, sample_rate)
    elif sample_rate is None:
        runs = open_runs(job, find_recordings(audio), observer)
    else:
        raise SettingsError("sample_rate is for samples: a file gives its own")
    return Detections.concatenate(scan(job, runs, workers, observer))


class _Tolerant(Observer):
    def __init__(self, on_error: Callable[[str], None]) -> None:
        self._on_error = on_error

    def failed(self, message: str) -> None:
        self._on_error(message)


def _listed(audio: Any) -> Any:
    """Paths may come from a generator, such as ``Path.glob``."""
    return list(audio) if hasattr(audio, "__next__") else audio


def _is_paths(audio: Any) -> bool:
    members = audio if isinstance(audio, list | tuple | set) else [audio]
    return all(isinstance(member, str | os.PathLike) for member in members)


def _runs_of_samples(job: Job, audio: Any, sample_rate: float | None) -> list[Run]:
    samples = as_samples(audio)
    if sample_rate is None:
        raise SettingsError("samples need their sample_rate, in Hz")
    source = ArraySource(samples[:, None] if samples.ndim == 1 else samples, sample_rate)
    if samples.ndim > 2 or not 0 < source.channels <= min(max(source.frames, 64), MOST_CHANNELS):
        raise AudioError(f"samples must be (frames,) or (frames, channels), not of shape {samples.shape}")
    segments = (Segment(0, source.frames, None),) if source.frames else ()
    recording = Recording(
        Path("samples"), sample_rate, source.channels, source.frames, samples.dtype.name, segments, source
    )
    return job.runs(job.pieces(recording, None))
