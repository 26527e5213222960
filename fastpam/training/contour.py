"""The whistle paper's ResNet-18, which gives 112 points of the contour in a box. It learns from true boxes."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastpam.detection.boxes.foreign import WHISTLE_PICTURE
from fastpam.detection.boxes.network import BoxTracer
from fastpam.detection.boxes.views import LONGEST_S
from fastpam.detection.model import load_model
from fastpam.detections import Detections
from fastpam.labels import LabelledRecording
from fastpam.training.augmentation import POINTS, disturbed, synthetic_whistle
from fastpam.training.data import calls_of, rate_of, samples_of
from fastpam.training.epochs import Schedule, run_epochs
from fastpam.training.export import exported
from fastpam.training.finding import FinderTrainer
from fastpam.training.plan import Plan, Recordings
from fastpam.training.pretrained import AsPhoto, packed, picture_view, timm_network, unpacked
from fastpam.training.whistle_tuning import traced_label, with_traced_label

WEIGHTS = "timm/resnet18.a1_in1k"


class ContourTrainer(FinderTrainer):
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "epochs": 50,
        "batch": 32,
        "rate": 1e-3,
        "bfloat16": False,
        "size": [224, 224],
        "examples": 8_000,
    }

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        shared = {name: WHISTLE_PICTURE[name] for name in ("band_hz", "frame_s", "range_db", "gamma", "dark_is_loud")}
        self.view = picture_view(
            shortest_s=0.02, longest_s=LONGEST_S, scale="box", size=self.settings["size"], **shared
        )
        self.description |= {"labels": [traced_label(data)], "front_end": self.view.described(), "min_rate_hz": 8_000}

    def as_learnt(self, recording: LabelledRecording) -> LabelledRecording:
        return with_traced_label(recording, self.description["labels"][0])

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        settings, device = self.settings, self.plan.device
        real = self._examples(training)
        torch.manual_seed(self.plan.seed)
        network = nn.Sequential(AsPhoto(), timm_network("resnet18", self.plan.weights or WEIGHTS, POINTS), nn.Sigmoid())
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

        def loss_of(batch: np.ndarray, rng: np.random.Generator) -> Tensor:
            pictures, wanted = [], []
            for index in batch:
                picture, heights = real[index] if index < len(real) else self._synthetic(rng)
                picture, scale, shift = disturbed(picture, rng, pad_time=False)
                pictures.append(picture)
                wanted.append(1 - ((1 - heights[:: int(scale[0])]) * scale[1] + shift[1]))
            given = network(unpacked(pictures, device))
            return functional.mse_loss(given, torch.from_numpy(np.array(wanted, np.float32)).to(device)).sqrt()

        epochs, examples = settings["epochs"], np.arange(len(real) + max(len(real) // 2, 4 * settings["batch"]))
        schedule = Schedule(epochs, settings["batch"], lambda at: min(20 * at / epochs, 1 - at / epochs))
        optimiser = torch.optim.AdamW(network.parameters(), settings["rate"], fused=True)
        self.history = run_epochs(self, network, optimiser, loss_of, examples, schedule, checkpoint)
        return exported(network, unpacked([real[0][0]], "cpu").numpy(), {}, self.description)

    def _synthetic(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        picture, heights = synthetic_whistle(self.view.size, rng)
        return packed(self.view.finished(picture)), heights

    def _examples(self, data: Recordings) -> list[tuple[np.ndarray, np.ndarray]]:
        rows = [
            (recording, calls, row)
            for recording in data
            for calls in [_traced(calls_of(recording))]
            for row in range(len(calls))
        ]
        examples = []
        for index in np.random.default_rng(self.plan.seed).permutation(len(rows))[: self.settings["examples"]]:
            recording, calls, row = rows[index]
            (time_s, freq_hz), rate = calls.contour(row), rate_of(recording)
            view, span = self.view.round_box(freq_hz.min(), freq_hz.max(), rate), self.view.excerpt(*time_s[[0, -1]])
            heights = np.interp(np.interp(np.linspace(*span, POINTS), time_s, freq_hz), view.band_hz, [0, 1])
            examples.append((packed(view(samples_of(recording, calls.channel[row], *span), rate)), heights))
        return examples

    def find(self, model: Path, held_out: Recordings) -> list[Detections]:
        """In the true boxes, as the paper scores it, so only the figures of contours mean anything."""
        tracer, found = BoxTracer(load_model(model)), []
        for recording in held_out:
            calls = _traced(calls_of(recording))
            spans = [self.view.excerpt(*span) for span in zip(calls.start_s, calls.end_s, strict=True)]
            freq_hz = [
                tracer.freq_hz(samples_of(recording, channel, *span), rate_of(recording), low_hz, high_hz)
                for span, channel, low_hz, high_hz in zip(
                    spans, calls.channel, calls.low_hz, calls.high_hz, strict=True
                )
            ]
            contours = {
                "contour_offsets": np.arange(len(calls) + 1) * POINTS,
                "contour_time_s": np.ravel([np.linspace(*span, POINTS) for span in spans]),
                "contour_freq_hz": np.ravel(freq_hz),
            }
            found.append(replace(calls.assign(score=1), **contours, extra={}))
        return found

    def evaluation(self) -> Any:
        result = super().evaluation()
        result.summary.update({name: np.nan for name in result.summary if name.startswith(("map50", "box_"))})
        return result


def _traced(calls: Detections) -> Detections:
    return calls[calls.contour_points > 1]
