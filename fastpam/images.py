"""Spectrograms, and the steps of the two papers on them. Images are ``(frames, bins)`` and come back as float32.

An array on a GPU is worked on there, and gives a CuPy array.
"""

from numbers import Integral
from types import ModuleType
from typing import Any

import numpy as np

from fastpam.detection.devices import as_cupy, device_of, import_cupy, is_on_card
from fastpam.detection.samples import as_samples, working_type
from fastpam.errors import SettingsError
from fastpam_kernels import blur as blurring
from fastpam_kernels import floor, levels, regions
from fastpam_kernels import resize as resizing
from fastpam_kernels.stft import Stft, frame_count

LARGEST_FFT = 1 << 24
_BLOCK_SAMPLES = 1 << 18  # converted at a time, where samples are not as the kernel takes them


def spectrogram(
    samples: Any, *, n_fft: int = 1024, hop: int | None = None, bins: range | None = None, out: np.ndarray | None = None
) -> np.ndarray:
    """The squared magnitude of ``(..., samples)`` under a periodic Hann window, as ``(..., frames, bins)``.

    Nothing is padded, and integers are scaled to full scale 1. ``hop`` is half of ``n_fft`` by default, and ``bins``
    chooses a band: bin k is at ``k * sample_rate / n_fft`` Hz.
    """
    samples = as_samples(samples)
    if not (isinstance(n_fft, Integral) and 2 <= n_fft <= LARGEST_FFT):
        raise SettingsError(f"n_fft must be a whole number from 2 to {LARGEST_FFT:,}, not {n_fft}")
    hop, bins = n_fft // 2 if hop is None else hop, range(n_fft // 2 + 1) if bins is None else bins
    if not (isinstance(hop, Integral) and hop >= 1):
        raise SettingsError(f"hop must be a whole number, 1 or more, not {hop}")
    if not (isinstance(bins, range) and bins.step == 1 and 0 <= bins.start < bins.stop <= n_fft // 2 + 1):
        raise SettingsError(f"bins must be a part of range({n_fft // 2 + 1}), not {bins}")
    shape = (*samples.shape[:-1], frame_count(samples.shape[-1], n_fft, hop), len(bins))
    card = _card(samples)
    if out is None:
        out = card.empty(samples, shape) if card else np.empty(shape, np.float32)
    if device_of(out) != device_of(samples):
        raise SettingsError(f"out is on the device {device_of(out)}, and the samples on {device_of(samples)}")
    fits = out.shape == shape and out.dtype == np.float32 and out.flags.c_contiguous
    if not (fits and (card or out.flags.writeable)):
        raise SettingsError(f"out must be a writable C-ordered float32 array of shape {shape}")
    if card:
        return card.spectrogram(samples, n_fft, hop, bins, out)
    stft, dtype, frames = Stft(n_fft, hop, bins), working_type(samples.dtype), max(1, _BLOCK_SAMPLES // hop)
    frames = -(-frames // stft.batch) * stft.batch
    for index in np.ndindex(shape[:-2]):
        for first in range(0, shape[-2], frames):
            block = samples[index][first * hop : (first + frames - 1) * hop + n_fft]
            stft(np.require(block, dtype, "CA"), out[index][first : first + frames])
    return out


def decibels(power: Any, *, floor_db: float = levels.SILENT_DB) -> np.ndarray:
    """10 log10 of power, within 0.001 dB. What is under the floor, NaN or infinite becomes the floor."""
    power = _image(power)
    if card := _card(power):
        return card.decibels(power, float(floor_db))
    out = np.empty_like(power)
    levels.decibels(power, 0, float(floor_db), out)
    return out


def amplify(image: Any, *, gain: float) -> np.ndarray:
    """log(1 + gain x)."""
    image = _image(image)
    if card := _card(image):
        return card.amplify(image, float(gain))
    return levels.amplify(image, float(gain), np.empty_like(image))


def gamma(image: Any, *, exponent: float = 0.5) -> np.ndarray:
    image = _image(image)
    if card := _card(image):
        return card.gamma(image, float(exponent))
    return levels.gamma(image, float(exponent), np.empty_like(image))


def min_max(image: Any) -> np.ndarray:
    """Scale to 0..1. NaN, infinity and all of a constant image become 0."""
    image = _image(image)
    if card := _card(image):
        return card.min_max(image)
    return levels.min_max(image, np.empty_like(image))


def peak_scaled(power: Any, *, range_db: float = 60.0, gain: float = 1.0) -> np.ndarray:
    """The beluga paper's image: dB down to ``range_db`` under the peak, scaled to 0..1, amplified, and scaled again."""
    power = _image(power)
    if not (power.size and range_db > 0 and gain > 0):
        raise SettingsError("the image must not be empty, and the range and the gain must be over 0")
    return (_card(power) or levels).peak_scaled(power, float(range_db), float(gain))


def resize(image: Any, *, shape: tuple[int, int]) -> np.ndarray:
    """Bilinear; shrinking averages over the source."""
    image = _image(image)
    if not (image.size and min(shape) > 0):
        raise SettingsError(f"an image of shape {image.shape} cannot be resized to {shape}")
    if card := _card(image):
        return card.resize(image, shape)
    return resizing.resize(image, np.empty(shape, np.float32))


def noise_floor(levels_db: Any, *, cell_frames: int = 32) -> np.ndarray:
    """Each bin's lower quartile of the mean dB of runs of frames. Detection takes it over the nearest 8 s."""
    image = _image(levels_db)
    if not (image.size and cell_frames > 0):
        raise SettingsError(f"an image of shape {image.shape} has no cell of {cell_frames} frames")
    if card := _card(image):
        return card.noise_floor(image, min(cell_frames, len(image)))
    cells = np.empty((-(-len(image) // cell_frames), image.shape[1]), np.float32)
    floor.cell_levels(image, min(cell_frames, len(image)), cells)
    return floor.lower_quartile(cells)


def blur(image: Any, *, sigma: float = blurring.SIGMA) -> np.ndarray:
    """The 9 x 9 Gaussian blur, with edge pixels repeated."""
    image = _image(image)
    if not sigma > 0:
        raise SettingsError(f"sigma must be over 0, not {sigma}")
    if card := _card(image):
        return card.blur(image, blurring.gaussian_taps(sigma))
    no_floor, out = np.zeros(image.shape[1], np.float32), np.empty_like(image)
    return blurring.blur(image, no_floor, blurring.gaussian_taps(sigma), 0, out) if image.size else out


def grow_regions(image: Any, *, seed: float, grow: float, min_area: int = 1) -> np.ndarray:
    """Regions of touching pixels over ``grow`` that hold one over ``seed``.

    Each row is a region's first frame, the frame after its last, the same two for bins, its area and its peak.
    They are a NumPy array, wherever the image is.
    """
    image = _image(image)
    runs = card.find_runs(image, float(grow)) if (card := _card(image)) else regions.find_runs(image, float(grow), 0)
    return regions.RegionGrower(seed, min_area).push(runs, len(image) + 1)


def _card(array: Any) -> ModuleType | None:
    """The twins of these functions, if the array is on a GPU."""
    if not is_on_card(array):
        return None
    import_cupy()
    from fastpam.detection.cuda import arrays

    return arrays


def _image(image: Any) -> np.ndarray:
    image = card.as_image(as_cupy(image)) if (card := _card(image)) else np.ascontiguousarray(image, np.float32)
    if image.ndim != 2:
        raise SettingsError(f"an image must have the shape (frames, bins), not {image.shape}")
    return image
