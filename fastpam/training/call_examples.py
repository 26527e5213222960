"""What the call network learns from: whole clips, and when and in which bands each kind of call is heard."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import median_filter
from torch import Tensor, nn
from torch.nn import functional

from fastpam.detection.front_ends import STRIDE, BandLevels
from fastpam.detections import Detections
from fastpam.training.tiles import tiles_of
from fastpam_kernels.excess import DB_PER_UNIT, KNEE_DB

_BATCH, _CROP = 16, 320
_IGNORED = -1
_MASKING_DB = 4.0
_UNSEEN_CHANCE = 0.05


class CallExample(NamedTuple):
    image: np.ndarray  # (frames, bands, measures)
    heard: np.ndarray  # (frames, labels, 1 + bands): 1, 0 or ignored


def call_examples(
    samples: np.ndarray, labels: Detections, front_end: BandLevels, names: Sequence[str]
) -> Iterator[CallExample]:
    margin = front_end.margin
    parts = [front_end.image(tile)[:, margin:][:, : tile.stop - tile.start] for tile in tiles_of(samples, front_end)]
    if not parts:
        return
    image = np.concatenate(parts, 1).transpose(1, 2, 0)
    calls = labels[np.isin(labels.label, names)]
    faint = calls.extra["grade"] == "faint" if "grade" in calls.extra else np.zeros(len(calls), bool)
    centres_hz = (front_end.edges_hz[1:] + front_end.edges_hz[:-1]) / 2
    times, slack_s = front_end.grid.time_s(np.arange(len(image))), front_end.grid.step_s * STRIDE / 2
    heard = np.full((len(times), len(names), 1 + image.shape[1]), _IGNORED, np.int8)
    heard[:, :, 0] = 0
    for row in range(len(calls)):
        during = (times > calls.start_s[row] - slack_s) & (times < calls.end_s[row] + slack_s)
        within = (centres_hz >= calls.low_hz[row]) & (centres_hz <= calls.high_hz[row])
        plain = during & ~faint[row] & ~_masked(image[:, front_end.present, 0][:, within], calls.snr_db[row])
        kind = heard[:, names.index(calls.label[row])]
        kind[during & (kind[:, 0] == 0), 0] = _IGNORED
        kind[plain, 0] = 1
        bands = kind[:, 1:][:, front_end.present]
        bands[plain] = np.maximum(bands[plain], within)
    yield CallExample(image.astype(np.float16, order="C"), heard)


def _masked(levels: np.ndarray, snr_db: float) -> np.ndarray:
    """The frames in which something louder covers a call. To be asked to find it there teaches only guessing."""
    if not levels.size or not snr_db < KNEE_DB - _MASKING_DB:
        return np.zeros(len(levels), bool)
    return median_filter(levels.min(1), 2 * STRIDE + 1) * DB_PER_UNIT > max(snr_db, 0) + _MASKING_DB


def call_loss(examples: Sequence[CallExample], network: nn.Module, rng: np.random.Generator) -> Tensor:
    """On crops that are shifted in time and in frequency, reversed and tilted, so that no clip is learnt by heart."""
    images = np.zeros((_BATCH, _CROP, *examples[0].image.shape[1:]), np.float32)
    heard = np.full((_BATCH, _CROP // STRIDE, *examples[0].heard.shape[1:]), _IGNORED, np.int8)
    for item, index in enumerate(rng.integers(len(examples), size=_BATCH)):
        example = examples[index]
        frames = np.arange(_CROP) + rng.integers(-_CROP // 4, max(1, len(example.image) - 3 * _CROP // 4))
        frames = frames[::-1] if rng.random() < 0.25 else frames
        inside = (frames >= 0) & (frames < len(example.image))
        images[item, inside] = example.image[frames[inside]]
        middles = np.s_[STRIDE // 2 :: STRIDE]
        heard[item, inside[middles]] = example.heard[frames[middles][inside[middles]]]
        tilt = np.linspace(rng.uniform(0.8, 1.25), rng.uniform(0.8, 1.25), images.shape[2], dtype=np.float32)
        images[item, :, :, 0] *= tilt
        moved = np.clip(np.arange(len(tilt)) + rng.integers(-1, 2), 0, len(tilt) - 1)
        images[item], heard[item, :, :, 1:] = images[item][:, moved], heard[item, :, :, 1:][..., moved]
    batch = torch.from_numpy(images.swapaxes(1, 2).copy()).permute(0, 3, 2, 1)  # in memory, as the first layer takes it
    output, wanted = network(batch), torch.from_numpy(heard)
    # Some labelled calls cannot be seen at all. With a chance of that beside the network's own, it need not guess.
    log_absent = functional.logsigmoid(-output) + math.log(1 - _UNSEEN_CHANCE)
    losses = -torch.where(wanted == 1, torch.log1p(-log_absent.exp()), log_absent) * (wanted != _IGNORED)
    return 10 * (losses[..., 0].mean() + losses[..., 1:].mean())
