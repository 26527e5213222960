"""The functions of ``fastpam.images`` for arrays on a card, once their arguments have been checked."""

import functools
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

from fastpam.detection.cuda.card import using
from fastpam.detection.devices import checked_device, device_of
from fastpam_kernels.cuda import images, stft, tiles
from fastpam_kernels.cuda.launch import Array


def _on_its_card(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(array: Array, *arguments: Any) -> Any:
        with using(checked_device(device_of(array))):
            return function(array, *arguments)

    return run


decibels, amplify = _on_its_card(images.decibels), _on_its_card(images.amplify)
gamma, min_max = _on_its_card(images.gamma), _on_its_card(images.min_max)


@_on_its_card
def as_image(image: Array) -> Array:
    return cupy.ascontiguousarray(image, np.float32)


@_on_its_card
def empty(beside: Array, shape: tuple[int, ...]) -> Array:
    return cupy.empty(shape, np.float32)


@_on_its_card
def spectrogram(samples: Array, n_fft: int, hop: int, bins: range, out: Array) -> Array:
    if not out.size:
        return out
    samples = samples.astype(np.float32) if samples.dtype == np.float16 else samples
    offsets = np.zeros(1, np.int64)
    for size, stride in zip(samples.shape[:-1], samples.strides[:-1], strict=True):
        offsets = np.add.outer(offsets, np.arange(size) * stride).ravel()
    frames = out.shape[-2]
    runs = np.stack([samples.data.ptr + offsets, np.full_like(offsets, frames)], 1)
    signals = stft.Signals(runs, frames, samples.dtype, samples.strides[-1] // samples.dtype.itemsize)
    stft.transform(signals, n_fft, hop, [stft.Band(out.reshape(-1, len(bins)), bins.start)])
    return out


@_on_its_card
def peak_scaled(power: Array, range_db: float, gain: float) -> Array:
    whole = tiles.Tiles(images.decibels(power, -np.inf), None, tiles.whole(len(power)))
    return images.peak_scaled(whole, range_db, gain).levels


@_on_its_card
def resize(image: Array, shape: tuple[int, int]) -> Array:
    return images.crop_resize(image, np.array([[0, image.shape[0], 0, image.shape[1]]]), shape)[0]


@_on_its_card
def noise_floor(levels: Array, cell_frames: int) -> Array:
    return tiles.noise_floors(levels, tiles.whole(len(levels), -(-len(levels) // cell_frames)), cell_frames)[0]


@_on_its_card
def blur(image: Array, taps: np.ndarray) -> Array:
    return tiles.blurred(tiles.Tiles(image, None, tiles.whole(len(image))), taps)[0]


@_on_its_card
def find_runs(image: Array, threshold: float) -> np.ndarray:
    return tiles.find_runs(image[None], tiles.whole(len(image)), threshold)[0]
