"""The two shipped architectures. Channel counts are multiples of 8, which ONNX Runtime's convolutions work in."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastpam.detection.front_ends import STRIDE
from fastpam_kernels.bands import MEASURES
from fastpam_kernels.ridges import CELL


def _layer(inputs: int, outputs: int, size: tuple, stride: tuple = (1, 1), dilation: tuple = (1, 1)) -> nn.Module:
    padding = tuple((d * (k - 1) + 2 - s) // 2 for k, s, d in zip(size, stride, dilation, strict=True))
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False), nn.BatchNorm2d(outputs)
    )


class WhistleNet(nn.Module):
    """``(batch, 1, frames, bins)`` in; for each block of 8 x 8 pixels, their 64 ridge logits and a slope a quarter."""

    def __init__(self, fine: int = 16, coarse: int = 24, mixed: int = 48, dilations: tuple = (1, 2, 4)) -> None:
        super().__init__()
        self.stem = _layer(1, fine, (8, 8), (4, 4))
        self.down = _layer(fine, mixed, (2, 2), (2, 2))
        self.narrow = _layer(mixed, coarse, (1, 1))
        self.context = nn.ModuleList(_layer(coarse, coarse, (3, 3), dilation=(d, d)) for d in dilations)
        self.widen = _layer(coarse, mixed, (1, 1))
        self.head = nn.Conv2d(mixed, STRIDE**2 + (STRIDE // CELL) ** 2, 1)
        self.head.get_parameter("bias").data[: STRIDE**2] = -5.0

    def forward(self, image: Tensor) -> Tensor:
        detail = self.down(self.stem(image).relu()).relu()
        coarse = self.narrow(detail).relu()
        for layer in self.context:
            coarse = (coarse + layer(coarse)).relu()
        return self.head((detail + self.widen(coarse)).relu())


class CallNet(nn.Module):
    """``(batch, measures, frames, bands)`` in; for every 8 frames and each label, a logit and one for each band.

    A click train has a rhythm and a steady spectrum, and shrimp have neither. So besides the spectrum, the network is
    given each frame's likeness to those before it. A beat is a line in that map of lag and time, at whatever lag.
    """

    LAGS = 48

    def __init__(self, labels: int, bands: int, widening: int = 1) -> None:
        super().__init__()
        self.outputs = (labels, 1 + bands)
        local, lines, width, self.embedding = (widening * channels for channels in (32, 16, 48, 8))
        self.stem = _layer(MEASURES, local, (2, 4), (2, 4))
        self.down = _layer(local, local, (2, 2), (2, 2))
        self.spectrum = _layer(local, width, (bands // 4, 1), (bands // 4, 1))
        self.onsets = _layer(bands, 2 * self.embedding, (1, 5))
        self.embed = _layer(2 * self.embedding, self.embedding, (1, 1))
        self.rhythm = _layer(self.LAGS, width, (1, 1))
        self.lines = _layer(1, lines, (5, 7))
        self.longer_lines = _layer(lines, lines, (3, 3), (3, 1), (1, 5))
        self.beat = _layer(lines, width, (1, 1))
        self.context = nn.ModuleList(_layer(width, width, (1, 3), dilation=(1, d)) for d in (1, 2, 4, 8))
        self.dropout = nn.Dropout(0.05)
        self.head = nn.Conv2d(width, labels * (1 + bands), 1)

    def forward(self, image: Tensor) -> Tensor:
        # A faint call lifts a wide band by only a decibel. Time goes last, where convolutions vectorise.
        image = functional.softsign(image).transpose(2, 3)
        spectrum = self.spectrum(self.down(self.stem(image).relu()).relu())
        bands, steps = int(image.shape[2]), int(image.shape[3]) // STRIDE  # as numbers, they are not worked out in ONNX
        likeness = self._likeness(image[:, 0].reshape(-1, bands, 1, steps * STRIDE), steps)
        lines = self.longer_lines(self.lines(likeness.reshape(-1, 1, self.LAGS, steps)).relu()).relu()
        strongest = functional.max_pool2d(lines, (self.LAGS // 3, 1))
        state = (spectrum + self.rhythm(likeness) + self.beat(strongest)).relu()
        for layer in self.context:
            state = (state + layer(self.dropout(state))).relu()
        return (
            self.head(state)
            .reshape(-1, math.prod(self.outputs), steps)
            .transpose(1, 2)
            .reshape(-1, steps, *self.outputs)
        )

    def relabel(self, like: list[int]) -> None:
        """Give it new classes, each of which starts as the old one of that number."""
        for weight in self.head.parameters():
            weight.data = weight.data.unflatten(0, self.outputs)[like].flatten(0, 1)
        self.outputs = (len(like), self.outputs[1])

    def _likeness(self, levels: Tensor, steps: int) -> Tensor:
        """``(batch, lags, 1, steps)``: in each step, the mean product of a frame's embedding and an earlier one's."""
        embedded = (
            torch.tanh(self.embed(self.onsets(levels).relu()))
            .reshape(-1, self.embedding, steps * STRIDE)
            .transpose(1, 2)
        )
        now, behind = embedded.reshape(-1, steps, STRIDE, self.embedding), self.LAGS // STRIDE
        places = torch.from_numpy(np.add.outer(range(steps), range(behind + 1)).ravel()).to(levels.device)
        recent = functional.pad(now, (0, 0, 0, 0, behind, 0)).index_select(1, places)
        products = now @ recent.reshape(-1, steps, self.LAGS + STRIDE, self.embedding).transpose(2, 3)
        # Padding each row by one more makes the diagonals, which are the lags, into columns.
        skewed = functional.pad(products.reshape(-1, steps, STRIDE * (self.LAGS + STRIDE)), (0, STRIDE))
        lags = skewed.reshape(-1, steps, STRIDE, self.LAGS + STRIDE + 1).mean(2)[..., : self.LAGS]
        return lags.transpose(1, 2).reshape(-1, self.LAGS, 1, steps)
