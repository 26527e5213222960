"""Parts of the data that share no audio: whole recordings where there are enough, else stretches of time."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastpam.audio import Recording
from fastpam.audio.recording import Segment
from fastpam.errors import FormatError
from fastpam.intervals import spans_of, union
from fastpam.labels import LabelledRecording
from fastpam.training.data import calls_of
from fastpam.training.plan import Recordings

USUAL_FOLDS = 5


def divisible(data: Recordings, folds: int) -> tuple[list[LabelledRecording], str]:
    """The data in groups of which every class has several, and in words what a group is."""
    data = _copies_together(data)
    groups_of_class = Counter(label for labels in _labels_by_group(data).values() for label in labels)
    enough = len({recording.group for recording in data}) >= folds and min(groups_of_class.values()) >= min(3, folds)
    if enough or all(recording.is_clip for recording in data):
        return data, "recording"
    return [part for recording in data for part in _stretches(recording, 2 * folds)], "time"


def assign_folds(groups: Sequence[str], labels: Sequence[str], folds: int, seed: int) -> np.ndarray:
    """A fold for each example. Groups stay whole, and each goes where its classes are rarest."""
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for group, label in zip(groups, labels, strict=True):
        members[group][label] += 1
    totals, filled, fold_of = Counter(labels), [Counter[str]() for _ in range(folds)], {}
    shuffled = np.random.default_rng(seed).permutation(sorted(members)).tolist()
    for group in sorted(shuffled, key=lambda group: min(totals[label] / n for label, n in members[group].items())):
        crowding = [
            (sum(fold[label] * n / totals[label] ** 2 for label, n in members[group].items()), fold.total())
            for fold in filled
        ]
        fold_of[group] = crowding.index(min(crowding))
        filled[fold_of[group]] += members[group]
    return np.array([fold_of[group] for group in groups], int)


def split(data: Recordings, folds: int, seed: int) -> list[tuple[list[LabelledRecording], list[LabelledRecording]]]:
    """For each fold, what is learnt from and what is held out."""
    by_group = _labels_by_group(data)
    pairs = [(group, label) for group, labels in by_group.items() for label in list(labels.elements()) or [""]]
    groups, labels = zip(*pairs, strict=True)
    for label, count in Counter(label for labels in by_group.values() for label in labels).items():
        if count < 2:
            raise FormatError(
                f"every example of {label} comes from the same audio, so none can be held out to check it"
            )
    if len(by_group) < folds:
        raise FormatError(f"the data has only {len(by_group)} separate parts, too few for {folds} folds")
    fold_of = dict(zip(groups, assign_folds(groups, labels, folds, seed), strict=True))
    return [
        ([one for one in data if fold_of[one.group] != fold], [one for one in data if fold_of[one.group] == fold])
        for fold in sorted(set(fold_of.values()))
    ]


def _labels_by_group(data: Recordings) -> dict[str, Counter[str]]:
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for recording in data:
        labels[recording.group].update(calls_of(recording).label.tolist())
    return labels


def _copies_together(data: Recordings) -> list[LabelledRecording]:
    """A file that is there twice must not be on both sides."""
    first_with: dict[bytes, str] = {}
    joined: dict[str, str] = {}
    for recording in data:
        assert recording.audio
        middle = recording.audio.read(recording.audio.frames // 2, recording.audio.frames // 2 + 4096)
        if middle.any():
            first = first_with.setdefault(hashlib.sha256(middle.tobytes()).digest(), recording.group)
            if first != recording.group:
                joined[recording.group] = joined.get(first, first)
    return [replace(recording, group=joined.get(recording.group, recording.group)) for recording in data]


@dataclass(frozen=True)
class _Later:
    audio: Recording
    skipped: int

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.audio.read(start + self.skipped, stop + self.skipped)


def _stretches(recording: LabelledRecording, count: int) -> list[LabelledRecording]:
    """Cut midway between calls, into stretches with about equally many."""
    audio, busy = recording.audio, union(np.nan_to_num(spans_of(calls_of(recording))))
    assert audio
    if recording.is_clip or len(busy) < 2:
        return [recording]
    gaps = np.unique(np.linspace(0, len(busy), count + 1).round().astype(int).clip(1, len(busy) - 1))
    cuts = ((busy[gaps - 1, 1] + busy[gaps, 0]) / 2 * audio.sample_rate).astype(int)
    parts = []
    for first, stop in itertools.pairwise([0, *cuts.tolist(), audio.frames]):
        start_s, end_s, labels = first / audio.sample_rate, stop / audio.sample_rate, recording.labels
        name, frames = f"{recording.file} from {start_s:.3f} s", stop - first
        labels = labels[(labels.start_s < end_s) & (np.fmax(labels.end_s, labels.start_s) >= start_s)]
        complete_s = recording.complete_s.clip(start_s, end_s) - start_s
        part = replace(
            recording,
            file=name,
            audio=replace(audio, frames=frames, reader=_Later(audio, first), segments=(Segment(0, frames, None),)),
            labels=labels.shifted(-start_s).assign(file=name),
            complete_s=complete_s[complete_s[:, 1] > complete_s[:, 0]],
            group=f"{recording.group} from {start_s:.3f} s",
        )
        parts.append(part)
    return parts
