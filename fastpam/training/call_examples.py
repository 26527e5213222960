"""What the call network learns from: tiles, and when and in which bands each kind of call is heard."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastpam.detection.front_ends import STRIDE, BandLevels
from fastpam.detections import Detections
from fastpam.training.tiles import tiles_of

_BATCH = 16
_IGNORED = -1


class CallExample(NamedTuple):
    image: np.ndarray
    heard: np.ndarray  # (steps, labels, 1 + bands): 1, 0 or ignored


def call_examples(
    samples: np.ndarray, labels: Detections, front_end: BandLevels, names: Sequence[str]
) -> Iterator[CallExample]:
    calls = labels[np.isin(labels.label, names)]
    faint = calls.extra["grade"] == "faint" if "grade" in calls.extra else np.zeros(len(calls), bool)
    centres_hz, half_step_s = (front_end.edges_hz[1:] + front_end.edges_hz[:-1]) / 2, front_end.grid.step_s * STRIDE / 2
    for tile in tiles_of(samples, front_end):
        image = front_end.image(tile)
        frames = tile.start - front_end.margin + np.arange(STRIDE / 2, image.shape[1], STRIDE)
        times = front_end.grid.time_s(frames - 0.5)
        heard = np.full((len(times), len(names), 1 + image.shape[2]), _IGNORED, np.int8)
        heard[:, :, 0] = 0
        for row in np.argsort(~faint):  # clear calls are drawn last, over the faint ones
            during = (times > calls.start_s[row] - half_step_s) & (times < calls.end_s[row] + half_step_s)
            kind = heard[:, names.index(calls.label[row])]
            kind[during, 0] = _IGNORED if faint[row] else 1
            within = (centres_hz >= calls.low_hz[row]) & (centres_hz <= calls.high_hz[row])
            bands = kind[:, 1:][:, front_end.present]
            bands[during] = np.maximum(bands[during], within)
        heard[(frames < tile.first) | (frames > tile.first + len(tile.levels))] = _IGNORED
        yield CallExample(image.astype(np.float16), heard)


def call_loss(examples: Sequence[CallExample], network: nn.Module, rng: np.random.Generator) -> Tensor:
    chosen = [examples[index] for index in rng.integers(len(examples), size=_BATCH)]
    images = torch.from_numpy(np.stack([example.image for example in chosen])).float()
    heard = torch.from_numpy(np.stack([example.heard for example in chosen]))
    output = network(images.contiguous(memory_format=torch.channels_last))
    losses = functional.binary_cross_entropy_with_logits(
        output, (heard == 1).float(), heard != _IGNORED, reduction="none"
    )
    return 10 * (losses[..., 0].mean() + 0.5 * losses[..., 1:].mean())
