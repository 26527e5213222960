"""The default tracer: the shipped whistle network, fitted further to a user's contours."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.ndimage import maximum_filter

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.labels import LabelledRecording
from fastpam.training import whistle_examples
from fastpam.training.data import calls_of
from fastpam.training.fine_tuning import Tuner
from fastpam.training.plan import Plan, Recordings

_UNKNOWN_RIDGE = 255


def traced_label(data: Recordings) -> str:
    """The name of the calls that have contours: their own, if they have only one."""
    calls = Detections.concatenate(map(calls_of, data))
    names = calls.label[calls.contour_points > 1]
    if len(names) < 4:
        raise FormatError(f"a tracer learns from contours, and the labels hold {len(names)}: it needs 4 at the least")
    return names[0] if len(set(names)) == 1 and names[0] != "call" else "whistle"


def with_traced_label(recording: LabelledRecording, label: str) -> LabelledRecording:
    labels = recording.labels
    traced = (labels.contour_points > 1) & ~np.isin(labels.label, ["harmonic", "ignore"])
    return replace(recording, labels=labels.assign(label=np.where(traced, label, labels.label)))


class WhistleTuner(Tuner):
    DEFAULTS: ClassVar[dict[str, Any]] = {"steps": 1_500, "rate": 0.025, "scenes": 80}
    SHIPPED, CAST = "whistles", "whistlers"

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        self.description["labels"] = [traced_label(data)]
        freq_hz = np.concatenate([calls_of(recording).contour_freq_hz for recording in data])
        low_hz, high_hz = self.description["front_end"]["band_hz"]
        high_hz = max(high_hz, round(1.1 * np.quantile(freq_hz, 0.999)))
        self.description["front_end"]["band_hz"] = [low_hz, high_hz]
        self.description["band_hz"] = [min(900, round(0.8 * np.quantile(freq_hz, 0.001))), high_hz]

    def as_learnt(self, recording: LabelledRecording) -> LabelledRecording:
        return with_traced_label(recording, self.description["labels"][0])

    def _probe(self) -> tuple[np.ndarray, dict[int, str]]:
        return np.random.default_rng(0).random((2, 1, 64, 96), np.float32), {0: "batch", 2: "frames", 3: "bins"}

    def _examples(self, samples: np.ndarray, sample_rate: float, labels: Detections, complete: bool) -> Iterator:
        names = np.where(labels.label == self.description["labels"][0], "whistle", labels.label)
        labels = labels.assign(label=names)
        # A whistle that has only a box, or a box that is not scored, says that not all else is silence.
        untraced = np.isin(labels.label, ["whistle", "ignore"]) & (labels.contour_points < 2)
        for example in whistle_examples.whistle_examples(samples, labels, self._front_end(sample_rate)):
            if untraced.any() or not complete:
                if not len(example.busy):
                    continue
                marked = (example.ridges > 0) & (example.ridges < _UNKNOWN_RIDGE)
                example.ridges[~maximum_filter(marked, (1, 7))] = _UNKNOWN_RIDGE
            yield example

    def _loss(self, examples: list, network: torch.nn.Module, rng: np.random.Generator) -> torch.Tensor:
        return whistle_examples.whistle_loss(examples, network, rng)
