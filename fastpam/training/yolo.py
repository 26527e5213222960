"""The whistle paper's YOLOv8. Only this module uses Ultralytics, which is AGPL: its network and its loss."""

import os
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from fastpam.detection.boxes.foreign import WHISTLE_PICTURE
from fastpam.errors import ModelError, SettingsError, require, unknown
from fastpam.evaluation.vocabulary import is_absence
from fastpam.training import excerpts
from fastpam.training.augmentation import disturbed
from fastpam.training.box_detectors import BoxTrainer
from fastpam.training.data import class_counts, common_top_hz
from fastpam.training.epochs import Schedule, run_epochs
from fastpam.training.export import exported
from fastpam.training.muon import Muon
from fastpam.training.plan import Plan, Recordings
from fastpam.training.pretrained import NO_WEIGHTS, loading, picture_view, unpacked

_VARIANTS = ("n", "s", "m", "l", "x")


class YoloTrainer(BoxTrainer):
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "epochs": 100,
        "batch": 16,
        "rate": 2e-3,
        "bfloat16": False,
        "muon": False,  # in place of AdamW; from random weights it needs far fewer epochs
        "flips": True,  # upside down, a fundamental is harder to tell from its harmonics
        "variant": "m",
        "size": [640, 640],
        "window_s": 6.0,
        "band_hz": [0.0, 48_000.0],
        "scale": "floor",
        "examples": 8_000,
    }

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        settings = self.settings
        if settings["variant"] not in _VARIANTS:
            raise unknown("variant", settings["variant"], _VARIANTS)
        if any(side % 32 for side in settings["size"]):
            raise SettingsError("YOLO needs a size whose sides are multiples of 32")
        changes = {name: settings[name] for name in ("size", "scale")}
        changes |= {"shortest_s": settings["window_s"], "longest_s": settings["window_s"]}
        changes["band_hz"] = settings["band_hz"][0], min(settings["band_hz"][1], common_top_hz(data))
        view = picture_view(**{name: value for name, value in WHISTLE_PICTURE.items() if name != "kind"} | changes)
        self.learn(data, view, sorted(label for label in class_counts(data) if not is_absence(label)), overlap=0.25)

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        settings, device = self.settings, self.plan.device
        network = self._network().to(device, memory_format=torch.channels_last)

        def loss_of(batch: np.ndarray, rng: np.random.Generator) -> Tensor:
            pictures, rows = [], []
            for item, (index, plain) in enumerate(zip(batch, self.pictures[batch], strict=True)):
                picture, scale, shift = disturbed(plain, rng, flips=settings["flips"])
                boxes = self.boxes[index]
                moved = boxes[:, 1:3] * scale + shift, boxes[:, 3:] * np.abs(scale)
                pictures.append(picture)
                rows.append(np.column_stack([np.full(len(boxes), item), boxes[:, 0], *moved]))
            table = torch.from_numpy(np.concatenate(rows)).float().to(device)
            photos = unpacked(pictures, device).expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
            given = {"batch_idx": table[:, 0], "cls": table[:, 1], "bboxes": table[:, 2:]}
            output = network(photos)
            output |= {name: output[name].float() for name in ("boxes", "scores")}
            output["feats"] = [level.float() for level in output["feats"]]
            with torch.autocast(device, enabled=False):  # bfloat16 would move the edges of boxes by pixels
                return network.loss(given, output)[0].sum() / len(batch)

        # What Ultralytics chooses for a small data set: AdamW, a warm-up, and a straight fall to a hundredth.
        epochs, indices = settings["epochs"], excerpts.within(self.windows, training)
        warm_up = min(3, epochs / 10)
        schedule = Schedule(epochs, settings["batch"], lambda at: min(at / warm_up, 1 - 0.99 * at / epochs), clip=10)
        optimiser = torch.optim.AdamW(network.parameters(), settings["rate"], weight_decay=5e-4, fused=True)
        if settings["muon"]:
            optimiser = Muon(network, settings["rate"], head=".2.weight")  # the last layer of each branch of the head
        self.history = run_epochs(self, network, optimiser, loss_of, indices, schedule, checkpoint)
        return exported(_Candidates(network), self.seen(indices[0])[None], {}, self.description)

    def _network(self) -> Any:
        os.environ.setdefault("YOLO_OFFLINE", "true")  # or importing it calls out to the internet
        os.environ.setdefault("YOLO_VERBOSE", "false")  # or it prints among the results
        tasks, cfg = (require(f"ultralytics.{name}", "yolo") for name in ("nn.tasks", "cfg"))
        torch.manual_seed(self.plan.seed)
        classes = len(self.description["labels"])
        network = tasks.DetectionModel(f"yolov8{self.settings['variant']}.yaml", nc=classes, verbose=False)
        network.args = cfg.get_cfg()
        if (weights := self.plan.weights or NO_WEIGHTS) != NO_WEIGHTS:
            with loading(weights):
                given, own = require("safetensors.torch", "yolo").load_file(weights), network.state_dict()
            fitting = {
                name: weight for name, weight in given.items() if name in own and own[name].shape == weight.shape
            }
            if 2 * len(fitting) < len(own):
                raise ModelError(f"{weights}: these are not weights of YOLOv8{self.settings['variant']}")
            network.load_state_dict(fitting, strict=False)
        return network


class _Candidates(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> Tensor:
        return self.network(picture)[0]
