"""What the default detector and tracer share: a shipped network, fitted further to a user's labels."""

import copy
import functools
import itertools
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

import fastpam_models
from fastpam.detection.boxes.placing import stages_of
from fastpam.detection.front_ends import front_end_for
from fastpam.detection.model import load_model
from fastpam.detections import Detections
from fastpam.errors import FormatError, ModelError
from fastpam.evaluation.subjects import channels_of
from fastpam.intervals import lengths, spans_of, union, without
from fastpam.simulation.scene import RATE_LIMITS_HZ, simulate
from fastpam.training.classifying import NEEDS_COMPLETE
from fastpam.training.data import calls_of, rate_of, samples_of
from fastpam.training.export import exported
from fastpam.training.finding import FinderTrainer
from fastpam.training.loop import fit
from fastpam.training.plan import Plan, Recordings
from fastpam.training.recipe import network_for
from fastpam.training.restoring import restored

_PIECE_S, _CONTEXT_S = 20.0, 2.0
_MOST_AUDIO_S = 3_600  # of a longer set, those pieces are learnt that hold the most calls, and some that hold none
_SCENE_S = 4.1


class Tuner(FinderTrainer):
    """Simulated scenes are mixed in, so that the network keeps what it knows of ships, shrimp and sonar."""

    SHIPPED: ClassVar[str]
    CAST: ClassVar[str]

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        shipped = fastpam_models.FOLDER / f"{plan.weights or self.SHIPPED}.onnx"
        self._base_path = shipped if shipped.is_file() else Path(plan.weights or shipped)
        self.base = load_model(self._base_path)
        if stages_of(self.base) != [self.SHIPPED]:
            raise ModelError(f"{self.base.name}: does not have the architecture {plan.architecture}")
        self._rates = sorted({rate_of(recording) for recording in data})
        self.description = copy.deepcopy(self.base.metadata) | self.description
        self.description["min_rate_hz"] = min(self._rates[0], self.description["min_rate_hz"])
        self._simulated: list[Any] = []

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        own = self._balanced([example for piece in self._pieces(training) for example in self._examples(*piece)])
        if not own:
            raise FormatError(f"no labelled audio is left to learn from: {NEEDS_COMPLETE}")
        rates = itertools.cycle(np.clip(self._rates, *RATE_LIMITS_HZ).astype(int).tolist())
        for number, rate in zip(range(0 if self._simulated else self.settings["scenes"]), rates, strict=False):
            scene = simulate([self.plan.seed, 3, number], seconds=_SCENE_S, sample_rate=rate, cast=self.CAST)
            self._simulated += self._examples(scene.samples, rate, scene.labels, True)
        examples = own * max(1, round(2 * len(self._simulated) / len(own))) + self._simulated
        torch.manual_seed(self.plan.seed)
        network = self._network()
        loss = functools.partial(self._loss, examples)
        steps, rate = self.settings["steps"], self.settings["rate"]
        self.history = fit(network, loss, steps, self.plan.seed, checkpoint, self.plan.report, rate, self.plan.device)
        return exported(network, *self._probe(), self.description)

    def _pieces(self, data: Recordings) -> Iterator[tuple[np.ndarray, float, Detections, bool]]:
        """Samples with their rate and labels, and whether those are complete."""
        pieces = []
        for recording in map(self.as_learnt, data):
            for channel in channels_of(recording):
                labels = recording.labels[recording.labels.channel == channel]
                near = union(spans_of(calls_of(recording)) + np.array([-_CONTEXT_S, _CONTEXT_S]))
                partial = without(near.clip(0, recording.duration_s), recording.complete_s)
                for spans, complete in ((recording.complete_s, True), (partial, False)):
                    for first_s, last_s in spans[lengths(spans) > 0.1]:
                        edges = np.linspace(first_s, last_s, 2 + int((last_s - first_s) / _PIECE_S))
                        for start_s, end_s in itertools.pairwise(edges):
                            inside = labels[(labels.start_s < end_s) & (labels.end_s > start_s)]
                            pieces.append((recording, channel, start_s, end_s, inside, complete))
        rng, total_s = np.random.default_rng(self.plan.seed), 0.0
        for index in np.argsort([rng.random() / (1 + 10 * bool(len(piece[4]))) for piece in pieces]):
            recording, channel, start_s, end_s, inside, complete = pieces[index]
            if (total_s := total_s + end_s - start_s) > _MOST_AUDIO_S:
                self.plan.report("learning from an hour of the audio, chosen mostly where the calls are")
                return
            yield samples_of(recording, channel, start_s, end_s), rate_of(recording), inside.shifted(-start_s), complete

    def _balanced(self, examples: list) -> list:
        return examples

    def _front_end(self, sample_rate: float) -> Any:
        return front_end_for(self.description["front_end"], sample_rate)

    def _network(self) -> torch.nn.Module:
        return restored(network_for(self.base.metadata), self._base_path, self._probe()[0])

    @abstractmethod
    def _probe(self) -> tuple[np.ndarray, dict[int, str]]:
        """An input, and which of its axes may have any length."""

    @abstractmethod
    def _examples(self, samples: np.ndarray, sample_rate: float, labels: Detections, complete: bool) -> Iterator: ...

    @abstractmethod
    def _loss(self, examples: list, network: torch.nn.Module, rng: np.random.Generator) -> torch.Tensor: ...
