"""The beluga paper's ResNet-18, for call type or for presence, and its multi-label Inception v3."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastpam.detection.boxes.views import Picture
from fastpam.errors import SettingsError
from fastpam.evaluation.classes import Confusion, multilabel_figures
from fastpam.evaluation.vocabulary import is_absence
from fastpam.training import excerpts
from fastpam.training.classifying import ClassifierTrainer
from fastpam.training.data import class_counts, common_top_hz
from fastpam.training.epochs import Schedule, run_epochs
from fastpam.training.export import exported
from fastpam.training.plan import Plan, Recordings
from fastpam.training.pretrained import Album, AsPhoto, picture_view, timm_network, unpacked

_SHIFT_S, _MASKED_SHARE = 0.3, 0.25
_WHISTLE_BAND_HZ, _WHISTLE_FRAME_S = [100.0, 20_000.0], 0.0128


class ResNetTrainer(ClassifierTrainer):
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "epochs": 200,
        "batch": 32,
        "rate": 1e-3,
        "weight_decay": 0.01,
        "bfloat16": False,
        "frozen": False,  # only the head learns, from features that are computed once, without augmentation
        "size": [224, 224],
        "window_s": 1.5,
        "band_hz": [100.0, 70_000.0],
        "frame_s": 0.00356,
        "scale": "peak",
        "examples": 20_000,
    }
    OPTIONS: ClassVar[tuple[str, ...]] = ("weights", "presence")
    NETWORK, WEIGHTS, SMALLEST = "resnet18", "timm/resnet18.a1_in1k", 32

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        settings, presences = self.settings, self._presences(data)
        if plan.presence:
            settings |= {"band_hz": _WHISTLE_BAND_HZ, "frame_s": _WHISTLE_FRAME_S} | dict(plan.settings)
        if min(settings["size"]) < self.SMALLEST:
            raise SettingsError(f"{plan.architecture} needs a size of at least {self.SMALLEST} pixels a side")
        view = picture_view(
            band_hz=(settings["band_hz"][0], min(settings["band_hz"][1], common_top_hz(data))),
            shortest_s=settings["window_s"],
            longest_s=settings["window_s"],
            **{name: settings[name] for name in ("size", "frame_s", "scale")},
        )
        if presences:
            self.learn(excerpts.windows(data, view.longest_s, settings["examples"], self.rng), view, False, presences)
        else:
            self.learn(self.paper_examples(data, view), view, True, [])
        self._pictures = Album(self.seen)

    def _presences(self, data: Recordings) -> list[str]:
        return [self.plan.presence] if self.plan.presence else []

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        settings, device = self.settings, self.plan.device
        torch.manual_seed(self.plan.seed)
        frozen, outputs = settings["frozen"], self.wanted.shape[1]
        backbone = timm_network(self.NETWORK, self.plan.weights or self.WEIGHTS, 0 if frozen else outputs)
        whole = network = nn.Sequential(AsPhoto(), backbone).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        indices = excerpts.within(self.excerpts, training)
        watched = self.inner_folds(indices, 4) == 0  # with a fifth held out, this gives the paper's 60/20/20
        learnt = indices[~watched] if (~watched).sum() > 1 else indices
        given: Callable[..., Tensor] = self._batch
        if frozen:
            features = self._frozen_features(whole, indices)
            network = nn.Sequential(
                nn.BatchNorm1d(features.shape[1]), nn.Dropout(0.5), nn.Linear(features.shape[1], outputs)
            )
            network.to(device)

            def given(batch: np.ndarray) -> Tensor:
                return features[np.searchsorted(indices, batch)]

        weights = torch.from_numpy(self._class_weights(self.wanted[learnt])).to(device)

        def loss_of(batch: np.ndarray, rng: np.random.Generator) -> Tensor:
            pictures, wanted = given(batch), torch.from_numpy(self.wanted[batch]).to(device)
            logits = network(pictures if self.plan.presence or frozen else self._augmented(pictures, rng))
            if self.classes:
                return functional.cross_entropy(logits, wanted.argmax(1), weights)
            known = wanted.isfinite().float()
            return functional.binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), known, pos_weight=weights)

        def validate() -> float:
            batches = np.array_split(indices[watched], 1 + watched.sum() // 64)
            logits = torch.cat([network(given(batch)) for batch in batches]).float().cpu().numpy()
            wanted = self.wanted[indices[watched]]
            if self.classes:
                return Confusion.count(map(str, wanted.argmax(1)), map(str, logits.argmax(1))).balanced_accuracy
            known = np.isfinite(wanted).all(1)
            return multilabel_figures(wanted[known] == 1, logits[known] > 0)["mean_balanced_accuracy"]

        optimiser = torch.optim.AdamW(
            network.parameters(), settings["rate"], weight_decay=settings["weight_decay"], fused=True
        )
        # A run that reaches its last epochs has met few plateaus, so its rate must fall all the same.
        epochs = settings["epochs"]
        schedule = Schedule(epochs, settings["batch"], lambda at: min(1, 2 - 2 * at / epochs), validate)
        self.history = run_epochs(self, network, optimiser, loss_of, learnt, schedule, checkpoint)
        whole.extend([network] * frozen + [nn.Softmax(1) if self.classes else nn.Sigmoid()])
        return exported(whole, self.seen(indices[0])[None], {}, self.description)

    @torch.no_grad()
    def _frozen_features(self, backbone: nn.Module, indices: np.ndarray) -> Tensor:
        self.plan.report(f"computing the features of {len(indices)} examples")
        return torch.cat(
            [backbone.eval()(self._batch(batch)) for batch in np.array_split(indices, 1 + len(indices) // 16)]
        )

    def _class_weights(self, wanted: np.ndarray) -> np.ndarray:
        counts = np.nansum(wanted, 0).clip(1)
        return ((counts.max() if self.classes else (wanted == 0).sum(0)) / counts).astype(np.float32)

    def _batch(self, batch: np.ndarray) -> Tensor:
        return unpacked(self._pictures[batch], self.plan.device)

    def _augmented(self, pictures: Tensor, rng: np.random.Generator) -> Tensor:
        """Each is shifted in time, and loses a run of frequencies and a run of time."""
        assert isinstance(self.view, Picture)
        for picture in pictures[:, 0]:
            shift = round(rng.uniform(0, min(_SHIFT_S / self.view.longest_s, 0.2)) * picture.shape[1])
            picture.copy_(picture.roll(shift, 1))
            for axis in (picture, picture.T):
                length = round(rng.uniform(0, _MASKED_SHARE) * len(axis))
                axis[rng.integers(len(axis) - length + 1) :][:length] = 0
        return pictures


class InceptionTrainer(ResNetTrainer):
    DEFAULTS: ClassVar[dict[str, Any]] = ResNetTrainer.DEFAULTS | {"size": [299, 299], "window_s": 3.0}
    OPTIONS: ClassVar[tuple[str, ...]] = ("weights",)
    NETWORK, WEIGHTS, SMALLEST = "inception_v3", "timm/inception_v3.tv_in1k", 75

    def _presences(self, data: Recordings) -> list[str]:
        return sorted(label for label in class_counts(data) if not is_absence(label))
