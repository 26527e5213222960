"""The stretches of audio that classifiers and box detectors learn from."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastpam.detection.boxes.rows import Merger, rows_of
from fastpam.detection.boxes.stages import regions_for
from fastpam.detection.boxes.views import View
from fastpam.detection.pipeline import Pipeline
from fastpam.detection.spans import detect_span
from fastpam.detections import ABSENCE, Detections
from fastpam.evaluation.subjects import channels_of
from fastpam.evaluation.vocabulary import is_absence
from fastpam.intervals import covered_share, lengths, spans_of, without
from fastpam.labels import LabelledRecording
from fastpam.training.data import calls_of, rate_of, samples_of
from fastpam.training.plan import Recordings

_SEARCHED_S = 1_800
_LEAD_S = 1.0  # a window starts up to this long before a call, as in the beluga paper


@dataclass(frozen=True, eq=False)
class Excerpt:
    recording: LabelledRecording
    channel: int
    start_s: float
    end_s: float
    label: str = ABSENCE

    def samples(self, view: View) -> np.ndarray:
        """What detection would hand to the view."""
        if self.recording.is_clip and self.recording.audio:
            clip = samples_of(self.recording, self.channel, 0, self.recording.duration_s)
            return view.of_clip(clip, self.recording.audio.sample_rate)
        return samples_of(self.recording, self.channel, *view.excerpt(self.start_s, self.end_s))

    def heard(self, labels: Detections, view: View) -> Detections:
        """The labels of which it holds half, or that fill a fifth of it, at their times within it."""
        start_s, end_s = (0, np.inf) if self.recording.is_clip else view.excerpt(self.start_s, self.end_s)
        inside_s = np.minimum(labels.end_s, end_s) - np.maximum(labels.start_s, start_s)
        enough = inside_s >= np.minimum(0.5 * (labels.end_s - labels.start_s), 0.2 * (end_s - start_s))
        return labels[enough & (labels.channel == self.channel)].shifted(-start_s)


def labelled_calls(data: Recordings) -> list[Excerpt]:
    return [
        Excerpt(recording, channel, start_s, end_s, ABSENCE if is_absence(label) else label)
        for recording in data
        for calls in [calls_of(recording)]
        for channel, start_s, end_s, label in zip(calls.channel, calls.start_s, calls.end_s, calls.label, strict=True)
    ]


def free_spans(recording: LabelledRecording, channel: int) -> np.ndarray:
    """Where it is known that there is no call."""
    labels = recording.labels[recording.labels.channel == channel]
    return without(recording.complete_s, np.nan_to_num(spans_of(labels)))


def absences(data: Recordings, lengths_s: Sequence[float], count: int, rng: np.random.Generator) -> list[Excerpt]:
    """Up to ``count`` stretches without calls that do not overlap, about as long as the calls."""
    spans = [
        (recording, channel, span)
        for recording in data
        for channel in channels_of(recording)
        for span in free_spans(recording, channel)
        if not recording.is_clip and span[1] - span[0] >= np.quantile(lengths_s, 0.1)
    ]
    slot_s = float(np.quantile(lengths_s, 0.8))
    slots = np.cumsum([0, *(max(1, (span[1] - span[0]) // slot_s) for *_, span in spans)]).astype(int)
    found = []
    for slot in np.sort(rng.choice(slots[-1], min(count, slots[-1]), replace=False)):
        index = np.searchsorted(slots, slot, "right") - 1
        recording, channel, (start_s, end_s) = spans[index]
        start_s += (slot - slots[index]) * slot_s
        found.append(Excerpt(recording, channel, start_s, min(start_s + min(rng.choice(lengths_s), slot_s), end_s)))
    return found


def windows(
    data: Recordings, window_s: float, most: int, rng: np.random.Generator, thirds_anywhere: int = 1
) -> list[Excerpt]:
    """Completely labelled windows that start a little before a call, and so many thirds of their number anywhere."""
    before_calls, anywhere = [], []
    for recording in data:
        calls, spans = calls_of(recording), recording.complete_s
        for channel in channels_of(recording):
            for first_s, end_s in spans[lengths(spans) >= min(window_s, recording.duration_s) - 1e-6]:
                last_s, previous_s = max(first_s, end_s - window_s), -np.inf
                own = np.sort(
                    calls.start_s[(calls.channel == channel) & (calls.end_s > first_s) & (calls.start_s < end_s)]
                )
                for start_s in np.clip(own - rng.uniform(0, min(_LEAD_S, window_s / 3), len(own)), first_s, last_s):
                    if start_s >= previous_s + window_s / 5:
                        before_calls.append(Excerpt(recording, channel, start_s, start_s + window_s))
                        previous_s = start_s
                count = int((end_s - first_s) // window_s) if last_s > first_s or not len(own) else 0
                starts_s = rng.uniform(first_s, last_s, max(count, not len(own)))
                anywhere += [Excerpt(recording, channel, start_s, start_s + window_s) for start_s in starts_s]
    return at_most(before_calls + at_most(anywhere, thirds_anywhere * len(before_calls) // 3 + 1, rng), most, rng)


def at_most(excerpts: list[Excerpt], count: int, rng: np.random.Generator) -> list[Excerpt]:
    return [excerpts[index] for index in np.sort(rng.permutation(len(excerpts))[:count])]


def within(excerpts: Sequence[Excerpt], part: Recordings) -> np.ndarray:
    """The numbers of the excerpts that come from these recordings."""
    groups = {recording.group for recording in part}
    return np.flatnonzero([excerpt.recording.group in groups for excerpt in excerpts])


def false_alarms(data: Recordings, view: View, join_s: float, count: int, rng: np.random.Generator) -> list[Excerpt]:
    """Regions where it is known that there is no call: what detection will ask the classifier about."""
    own = dataclasses.asdict(regions_for(view.band_hz, merge=True))
    pipeline = Pipeline("roi", settings={f"regions.{name}": value for name, value in own.items() if value is not None})
    found, searched_s = list[Excerpt](), 0.0
    for recording in (data[index] for index in rng.permutation(len(data))):
        channel = channels_of(recording)[0]
        free = free_spans(recording, channel)
        if recording.is_clip or not len(free) or not recording.audio or 2.1 * view.band_hz[0] > rate_of(recording):
            continue
        span = free[0, 0], min(free[-1, 1], free[0, 0] + _SEARCHED_S / min(len(data), 10))
        boxes = Merger(join_s).merged(rows_of(detect_span(pipeline, recording.audio, span, [channel])), np.inf)[:, :2]
        found += [Excerpt(recording, channel, *box) for box in boxes[covered_share(boxes, free) > 0.99]]
        if len(found) >= 3 * count or (searched_s := searched_s + span[1] - span[0]) > _SEARCHED_S:
            break
    return found
