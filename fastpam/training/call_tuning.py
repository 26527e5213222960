"""The default detector: the shipped call network, fitted further to a user's classes."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.evaluation.subjects import channels_of
from fastpam.evaluation.vocabulary import is_absence
from fastpam.labels import grades
from fastpam.training import call_examples
from fastpam.training.classifying import NEEDS_COMPLETE
from fastpam.training.data import class_counts, labelled_band_hz
from fastpam.training.excerpts import free_spans
from fastpam.training.fine_tuning import Tuner
from fastpam.training.plan import Plan, Recordings
from fastpam.training.tiles import tiles_of

_PART_FRAMES = 640


class CallTuner(Tuner):
    DEFAULTS: ClassVar[dict[str, Any]] = {"steps": 1_000, "rate": 0.1, "scenes": 40}
    SHIPPED, CAST = "calls", "nobody"

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        free = (free_spans(recording, channel) for recording in data for channel in channels_of(recording))
        if not any(map(len, free)) and not any(map(is_absence, class_counts(data))):
            raise FormatError(f"a detector must also hear sound without calls: {NEEDS_COMPLETE}")
        labels = sorted(label for label in class_counts(data) if not is_absence(label))
        if not labels:
            raise FormatError("the labels name no call, only its absence")
        self._like = [label if label in self.base.labels else self.base.labels[-1] for label in labels]
        self.description["labels"] = labels
        self.description["scorers"] = {
            new: self.base.metadata["scorers"][old] for new, old in zip(labels, self._like, strict=True)
        }
        if set(labels) - set(self.base.labels):
            self.description["thresholds"]["region"] = -100  # the shipped gate knows only broadband calls
            self._lower_bands((labelled_band_hz(data) or (0, self._rates[0] / 2))[1])

    def _lower_bands(self, high_hz: float) -> None:
        """Low calls get narrower bands and longer frames, so that they too span many bands."""
        front_end = self.description["front_end"]
        factor = float(np.clip(front_end["edges_hz"][15] / high_hz, 1, 8))
        front_end["edges_hz"] = [round(edge_hz / factor) for edge_hz in front_end["edges_hz"]]
        front_end["frame_s"] *= factor

    def _network(self) -> torch.nn.Module:
        """Each class's part of the head starts as that of the shipped class most like it."""
        network: Any = super()._network()
        network.relabel([self.base.labels.index(label) for label in self._like])
        return network

    def _probe(self) -> tuple[np.ndarray, dict[int, str]]:
        front_end = self._front_end(48_000)
        shape = front_end.image(next(tiles_of(np.zeros(48_000, np.float32), front_end))).shape
        return np.random.default_rng(0).random((2, *shape), np.float32), {0: "batch"}

    def _examples(self, samples: np.ndarray, sample_rate: float, labels: Detections, complete: bool) -> Iterator:
        band = {"low_hz": np.nan_to_num(labels.low_hz), "high_hz": np.nan_to_num(labels.high_hz, nan=np.inf)}
        labels, names = labels.assign(**band, grade=grades(labels)), self.description["labels"]
        for example in call_examples.call_examples(samples, labels, self._front_end(sample_rate), names):
            if not complete:
                example.heard[example.heard[:, :, 0] == 0] = -1
            yield example

    def _balanced(self, examples: list) -> list:
        """In short parts, repeated so that every class is met about as often, and silence no less."""
        parts = [
            call_examples.CallExample(*arrays)
            for example in examples
            for arrays in zip(*(np.array_split(a, 1 + len(a) // _PART_FRAMES) for a in example), strict=True)
        ]
        holds = np.array([(part.heard[:, :, 0] == 1).any(0) for part in parts]).reshape(-1, len(self._like))
        most = max(holds.sum(0).max(), (~holds.any(1)).sum())
        repeats = np.rint((holds * most / holds.sum(0).clip(1)).max(1)).clip(1).astype(int)
        return [part for part, count in zip(parts, repeats, strict=True) for _ in range(count)]

    def _loss(self, examples: list, network: torch.nn.Module, rng: np.random.Generator) -> torch.Tensor:
        return call_examples.call_loss(examples, network, rng)
