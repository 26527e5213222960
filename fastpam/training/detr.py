"""The beluga paper's DETR: a detector of any call, fine-tuned in two stages."""

import functools
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from fastpam.detection.calls import CLICK_TRAIN
from fastpam.errors import require
from fastpam.evaluation.vocabulary import ANY_CALL, NOT_CALLS, is_absence
from fastpam.labels import LabelledRecording
from fastpam.training import excerpts
from fastpam.training.box_detectors import BoxTrainer
from fastpam.training.data import calls_of, common_top_hz
from fastpam.training.epochs import Schedule, run_epochs
from fastpam.training.export import exported
from fastpam.training.plan import Plan, Recordings
from fastpam.training.pretrained import AsPhoto, loading, picture_view, unpacked

WEIGHTS = "facebook/detr-resnet-50"
_SECOND_WINDOWS, _SECOND_RARE = 250, 145


class DetrTrainer(BoxTrainer):
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "epochs": 20,
        "second_epochs": 80,
        "decay_every": [5, 40],  # epochs after which the rates are divided by 10, in each stage
        "batch": 4,
        "rate": 1e-4,
        "backbone_rate": 1e-5,
        "second_share": 1.0,  # of those rates, in the second stage; a short one undoes the first unless this is small
        "bfloat16": False,
        "frozen": False,  # the backbone; its features are then computed once
        "layers": 6,
        "queries": 100,
        "size": [256, 768],
        "window_s": 3.0,
        "frame_s": 0.00356,
        "scale": "peak",
        "whole_band": True,  # boxes say only when
        "examples": 8_000,
    }

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        self._top_hz, settings = min(144_000, common_top_hz(data)), self.settings
        view = picture_view(
            band_hz=(0, self._top_hz),
            shortest_s=settings["window_s"],
            longest_s=settings["window_s"],
            **{name: settings[name] for name in ("size", "frame_s", "scale")},
        )
        # DETR knows where in a window it looks, and would learn that a call always starts early.
        self.learn(data, view, [ANY_CALL], overlap=0.5, thirds_anywhere=6)
        self._features: dict[int, np.ndarray] = {}

    def as_learnt(self, recording: LabelledRecording) -> LabelledRecording:
        labels = recording.labels
        labels = labels.assign(
            label=[name if name in NOT_CALLS or is_absence(name) else ANY_CALL for name in labels.label]
        )
        if self.settings["whole_band"]:
            labels = labels.assign(low_hz=0, high_hz=self._top_hz)
        return replace(recording, labels=labels)

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        settings, device = self.settings, self.plan.device
        torch.manual_seed(self.plan.seed)
        detr = self._pretrained().to(device)
        backbone = detr.model.backbone
        if settings["frozen"]:
            detr.model.backbone = _Given()

        def loss_of(batch: np.ndarray, _: np.random.Generator) -> Tensor:
            boxes = [torch.from_numpy(self.boxes[index]).to(device) for index in batch]
            wanted = [{"class_labels": rows[:, 0].long(), "boxes": rows[:, 1:]} for rows in boxes]
            given = self._cached(batch, backbone) if settings["frozen"] else self._photos(batch)
            return detr(pixel_values=given, labels=wanted).loss

        indices, self.history = excerpts.within(self.windows, training), []
        stages = (settings["epochs"], indices), (settings["second_epochs"], self._second_stage(indices))
        for stage, (epochs, examples) in enumerate(stages):
            groups: list[dict[str, Any]] = [{"params": []}, {"params": [], "lr": settings["backbone_rate"]}]
            for name, weight in detr.named_parameters():
                groups["backbone" in name]["params"].append(weight)
            optimiser = torch.optim.AdamW(groups, settings["rate"], weight_decay=1e-4, fused=True)
            share, every = settings["second_share"] if stage else 1, max(1, settings["decay_every"][stage])
            schedule = Schedule(epochs, settings["batch"], functools.partial(_stepped, share, every), clip=0.1)
            place = checkpoint.with_name(f"{checkpoint.stem}-{stage}.checkpoint")
            self.history += run_epochs(self, detr, optimiser, loss_of, examples, schedule, place)
        detr.model.backbone = backbone
        return exported(_Boxes(detr, self.view.size), self.seen(indices[0])[None], {}, self.description)

    def _pretrained(self) -> Any:
        require("timm", "papers")
        weights, settings = self.plan.weights or WEIGHTS, self.settings
        with loading(weights):
            detr = require("transformers", "papers").DetrForObjectDetection.from_pretrained(
                weights, use_safetensors=True, attn_implementation="eager"
            )
        config, model = detr.config, detr.model
        config.num_labels, config.auxiliary_loss = 1, True
        detr.class_labels_classifier = nn.Linear(config.d_model, 2)
        for half in (model.encoder, model.decoder):
            half.layers = half.layers[: settings["layers"]]
        config.encoder_layers, config.decoder_layers = len(model.encoder.layers), len(model.decoder.layers)
        queries = model.query_position_embeddings.weight.detach()[: settings["queries"]].clone()
        model.query_position_embeddings = nn.Embedding.from_pretrained(queries, freeze=False)
        # With fewer queries, each that finds nothing must weigh more, or all would claim a call.
        config.eos_coefficient = min(1.0, config.eos_coefficient * config.num_queries / len(queries))
        config.num_queries = len(queries)
        return detr

    def _photos(self, batch: np.ndarray) -> Tensor:
        return AsPhoto()(unpacked(self.pictures[batch], self.plan.device))

    @torch.no_grad()
    def _cached(self, batch: np.ndarray, backbone: nn.Module) -> Tensor:
        if fresh := [index for index in batch if index not in self._features]:
            photos = self._photos(np.array(fresh)).contiguous(memory_format=torch.channels_last)
            features = backbone.eval()(photos, torch.ones_like(photos[:, 0]))[-1][0]
            self._features |= zip(fresh, features.half().cpu().numpy(), strict=True)
        return torch.from_numpy(np.stack([self._features[index] for index in batch])).to(self.plan.device).float()

    def _second_stage(self, indices: np.ndarray) -> np.ndarray:
        """A few windows that are rich in click trains or, without those, in the rarest class."""
        windows = [self.windows[index] for index in indices]
        heard = [set(window.heard(calls_of(window.recording), self.view).label) for window in windows]
        counts = Counter(label for labels in heard for label in sorted(labels))
        rare = CLICK_TRAIN if CLICK_TRAIN in counts else min(counts, key=counts.__getitem__, default=None)
        rich, rng = np.array([rare in labels for labels in heard]), np.random.default_rng(self.plan.seed)
        chosen = rng.permutation(indices[rich])[:_SECOND_RARE]
        return np.r_[chosen, rng.permutation(np.setdiff1d(indices, chosen))[: _SECOND_WINDOWS - len(chosen)]]


def _stepped(share: float, every: int, epoch: float) -> float:
    return share * 0.1 ** (epoch // every)


class _Given(nn.Module):
    """Stands in for a frozen backbone, when it is handed that backbone's features."""

    def forward(self, features: Tensor, mask: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [(features, mask.bool())]


class _Boxes(nn.Module):
    """A picture in; a column a query, as YOLO gives them: centre and size in pixels, and score."""

    def __init__(self, detr: nn.Module, size: tuple[int, int]) -> None:
        super().__init__()
        self.detr, self.photo = detr, AsPhoto()
        self.pixels = torch.tensor([size[1], size[0]] * 2, dtype=torch.float32)

    def forward(self, picture: Tensor) -> Tensor:
        output = self.detr(pixel_values=self.photo(picture))
        return torch.cat([output.pred_boxes * self.pixels, output.logits.softmax(2)[..., :1]], 2).transpose(1, 2)
