"""What the whistle network learns from: tiles, and the ridges that it should mark on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn
from torch.nn import functional

from fastpam.detection.front_ends import STRIDE, BinLevels
from fastpam.detections import Detections
from fastpam.training.tiles import tiles_of
from fastpam_kernels.excess import DB_PER_UNIT
from fastpam_kernels.ridges import CELL, FOLDS_FROM

_IMAGE_OFFSET, _IMAGE_SCALE = 0.8, 45.0  # images are kept as bytes
_FULL, _IGNORED = 250, 255
_CROP = (128, 144)
_BATCH = 12
_RIDGE_WEIGHT = 2.0


class WhistleExample(NamedTuple):
    image: np.ndarray
    ridges: np.ndarray
    slopes: np.ndarray  # a cell: the inverse hyperbolic sine of bins a frame, or NaN
    busy: np.ndarray  # (frame, bin) of places worth looking at


def whistle_examples(samples: np.ndarray, labels: Detections, front_end: BinLevels) -> Iterator[WhistleExample]:
    grid = front_end.grid
    contours = [
        (grid.frames(time_s), freq_hz / grid.bin_hz)
        for time_s, freq_hz in labels[labels.label == "whistle"].contours()
        if len(time_s) > 1
    ]
    for tile in tiles_of(samples, front_end):
        image = front_end.image(tile)[0]
        ridges, ignored = np.zeros(image.shape, np.float32), np.zeros(image.shape, bool)
        slopes = np.full((len(image) // CELL, image.shape[1] // CELL), np.nan, np.float16)
        for frames, bins in contours:
            frames = frames - (tile.start - front_end.margin)
            rows = np.arange(max(0, np.ceil(frames[0])), min(len(image), frames[-1])).astype(int)
            if len(rows) > 1:
                _draw(image, rows, np.interp(rows, frames, bins), front_end, ridges, ignored, slopes)
        busy = np.argwhere(ridges[::CELL] > 0.5) * (CELL, 1)
        ridges = np.where(ignored & (ridges < 0.05), _IGNORED, np.round(ridges * _FULL))
        image = np.clip(np.round((image + _IMAGE_OFFSET) * _IMAGE_SCALE), 0, 255)
        yield WhistleExample(image.astype(np.uint8), ridges.astype(np.uint8), slopes, busy.astype(np.int16))


def _draw(
    image: np.ndarray,
    rows: np.ndarray,
    bins: np.ndarray,
    front_end: BinLevels,
    ridges: np.ndarray,
    ignored: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """A ridge about a bin wide that fades with the whistle. Its harmonics count neither way."""
    first_bin, n_fft = front_end.bins.start, front_end.grid.n_fft
    sweep, columns = np.gradient(bins), np.arange(image.shape[1]) + first_bin
    pitch = bins[:, None]
    for heard in (columns, np.where(columns > FOLDS_FROM * n_fft, n_fft - columns, 0)):  # as sounded, and folded back
        number = np.round(heard / pitch)
        ignored[rows] |= (number > 1) & (np.abs(heard - number * pitch) < 2.5 + 0.7 * number * np.abs(sweep)[:, None])
    nearest = np.round(bins).astype(int) - first_bin
    inside = (nearest >= 0) & (nearest < image.shape[1])
    power = 10 ** (np.minimum(image[rows, np.where(inside, nearest, 0)] * DB_PER_UNIT, 14) / 10)
    visible = np.clip((10 * np.log10(uniform_filter1d(power, 15)) - 2) / 3.5, 0, 1) * inside
    width = 0.75 * np.hypot(1, sweep / 2.5)[:, None]
    ridges[rows] = np.maximum(ridges[rows], visible[:, None] * np.exp(-0.5 * ((columns - pitch) / width) ** 2))
    shown = visible > 0.5
    slopes[rows[shown] // CELL, nearest[shown] // CELL] = np.arcsinh(uniform_filter1d(sweep, 3))[shown]


def whistle_loss(examples: Sequence[WhistleExample], network: nn.Module, rng: np.random.Generator) -> Tensor:
    """On a batch of crops, most of them round a whistle."""
    images = np.full((_BATCH, 1, *_CROP), round(_IMAGE_OFFSET * _IMAGE_SCALE), np.uint8)
    ridges = np.zeros((_BATCH, *_CROP), np.uint8)
    slopes = np.full((_BATCH, _CROP[0] // CELL, _CROP[1] // CELL), np.nan, np.float32)
    for item, index in enumerate(rng.integers(len(examples), size=_BATCH)):
        example = examples[index]
        room = np.maximum(np.subtract(example.image.shape, _CROP), 0)
        corner = rng.uniform(-0.3, 1.1, 2) * room
        if len(example.busy) and rng.random() < 0.75:
            corner = example.busy[rng.integers(len(example.busy))] - rng.uniform(0.1, 0.9, 2) * _CROP
        top, left = np.clip(corner, 0, room).astype(int) // CELL
        for batch, whole, scale in (
            (images[:, 0], example.image, CELL),
            (ridges, example.ridges, CELL),
            (slopes, example.slopes, 1),
        ):
            crop = whole[top * scale :, left * scale :][: batch.shape[1], : batch.shape[2]]
            batch[item, : len(crop), : crop.shape[1]] = crop

    output = network(torch.from_numpy(images / np.float32(_IMAGE_SCALE) - np.float32(_IMAGE_OFFSET)))
    coded = functional.pixel_unshuffle(torch.from_numpy(ridges)[:, None], STRIDE)
    coded = coded.contiguous(memory_format=torch.channels_last)
    logits, sweeps = output.split(STRIDE**2, 1)
    target = (coded / _FULL).clamp_(max=1)
    weight = (coded != _IGNORED) * (1 + (_RIDGE_WEIGHT - 1) * target.amax(1, keepdim=True))
    marking = functional.binary_cross_entropy_with_logits(logits, target, weight)
    true_sweeps = functional.pixel_unshuffle(torch.from_numpy(slopes)[:, None], STRIDE // CELL)
    known = true_sweeps.isfinite()
    sloping = functional.smooth_l1_loss(sweeps[known], true_sweeps[known], reduction="sum", beta=0.2)
    return 100 * (marking + sloping / target.numel())
