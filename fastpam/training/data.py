"""Loads what is to be learnt, and says what is wrong with it before any time is spent."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastpam import formats
from fastpam.detections import Detections
from fastpam.errors import FormatError, unknown
from fastpam.evaluation.vocabulary import ANY_CALL, NOT_CALLS, folded
from fastpam.labels import LabelledRecording, required
from fastpam.simulation.saving import save_wav
from fastpam.simulation.scene import simulate
from fastpam.source import full_scale
from fastpam.training.plan import Recordings

SIMULATED = "simulated:"
FEWEST_EXAMPLES = 2  # one to learn from, and one to check
LOWEST_RATE_HZ = 8_000
_SCENE_S = 6.0


def simulate_into(folder: Path, cast: str, count: int, seed: int) -> Path:
    """Scenes that are there already are kept, so a run can resume."""
    rate = 288_000 if cast == "belugas" else 96_000
    for number in range(count):
        path = folder / f"scene_{number:05}.wav"
        if not path.with_suffix(".labels.jsonl").exists():
            scene = simulate([seed, 2, number], seconds=_SCENE_S, sample_rate=rate, cast=cast)
            save_wav(path, scene.samples, rate, overwrite=True)
            formats.write(scene.labels.assign(file=path.name), "jsonl", path.with_suffix(".labels.jsonl"))
    return folder


def refuse_empty_classes(folder: Path, data: Recordings) -> None:
    classes = {recording.labels.label[0] for recording in data}
    subfolders = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "_")))
    for path in subfolders:
        if path.name not in classes:
            raise FormatError(f"{path}: this class holds no clips; add some, or remove the folder")


def renamed(data: Recordings, renames: Mapping[str, str]) -> list[LabelledRecording]:
    """With one spelling of each class, whatever its letter case, and a name for labels that have none."""
    names = Counter(label for recording in data for label in recording.labels.label)
    spellings = {folded(name): name for name, _ in reversed(names.most_common()) if name}
    for old in renames:
        if folded(old) not in spellings:
            raise unknown("class", old, spellings.values())
    spellings |= {folded(old): new for old, new in renames.items()}
    classes = {name: spellings.get(folded(name), ANY_CALL) for name in names}
    return [replace(one, labels=one.labels.assign(label=[classes[name] for name in one.labels.label])) for one in data]


def class_counts(data: Recordings) -> Counter[str]:
    return Counter(label for recording in data for label in calls_of(recording).label)


def with_classes(data: Recordings, wanted: Collection[str]) -> list[LabelledRecording]:
    """Clips of other classes are left out; in a recording, other calls become part of the background."""
    kept = [replace(one, labels=one.labels[np.isin(one.labels.label, [*wanted, *NOT_CALLS])]) for one in data]
    return [recording for recording in kept if len(recording.labels) or not recording.is_clip]


def refuse_unusable(data: Recordings, source: str) -> None:
    counts = class_counts(data)
    if not counts:
        raise FormatError(f"{source}: holds no labelled calls to learn from")
    if few := [f"{label} ({count})" for label, count in sorted(counts.items()) if count < FEWEST_EXAMPLES]:
        raise FormatError(
            f"{source}: too few examples of {', '.join(few)}: a class needs {FEWEST_EXAMPLES} at the very least;"
            " add some, or leave rare classes out with --min-examples"
        )
    for recording in data:
        if rate_of(recording) < LOWEST_RATE_HZ:
            raise FormatError(f"{recording.file}: {rate_of(recording):g} Hz is too low a rate: the least is 8000 Hz")
        if not recording.duration_s > 0:
            raise FormatError(f"{recording.file}: holds no samples")
        if (above := calls_of(recording).low_hz >= rate_of(recording) / 2).any():
            raise FormatError(f"{recording.file}: {above.sum()} of its labels lie above half its sample rate")


def calls_of(recording: LabelledRecording) -> Detections:
    """The labels that are learnt. A point in time becomes a short span."""
    labels = recording.labels
    calls = labels[required(labels) & ~np.isin(labels.label, NOT_CALLS)]
    return calls.assign(end_s=np.fmax(calls.end_s, calls.start_s + 0.002))


def rate_of(recording: LabelledRecording) -> float:
    assert recording.audio
    return recording.audio.sample_rate


def samples_of(recording: LabelledRecording, channel: int, start_s: float, end_s: float) -> np.ndarray:
    assert recording.audio
    rate = recording.audio.sample_rate
    return full_scale(recording.audio.read(round(start_s * rate), round(end_s * rate))[:, channel - 1])


def common_top_hz(data: Recordings) -> float:
    """The highest frequency that four in five recordings hold."""
    return float(np.quantile([rate_of(recording) for recording in data], 0.2, method="lower")) / 2


def labelled_band_hz(data: Recordings) -> tuple[float, float] | None:
    """Where nearly all the labels lie, with some room, if they say."""
    calls = Detections.concatenate(map(calls_of, data))
    known = calls.high_hz > calls.low_hz
    if 2 * known.sum() <= len(calls):
        return None
    high_hz = min(1.15 * np.quantile(calls.high_hz[known], 0.97), common_top_hz(data))
    return round(min(0.8 * np.quantile(calls.low_hz[known], 0.03), high_hz / 2)), round(high_hz)
