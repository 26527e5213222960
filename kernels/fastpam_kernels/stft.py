"""The power spectrogram.

A real frame of n samples is transformed as n/2 complex numbers, which FFTW does over twice as fast as its own real
transform. Numba applies the window before it and unpacks to power after it, a few frames at a time, in cache.
"""

import functools
import importlib.machinery
import importlib.util
import math
import sys
import threading
from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastpam_kernels.jit import filler, part

FULL_SCALE = {np.dtype(np.int16): 2.0**15, np.dtype(np.int32): 2.0**31, np.dtype(np.float32): 1.0}
_BATCH_SAMPLES = 40_960  # 160 kB in and 160 kB out stay in a 512 kB cache
_EXTENSION, _IMPORTING = "pyfftw.pyfftw", threading.Lock()


def frame_count(samples: int, n_fft: int, hop: int) -> int:
    return max(0, (samples - n_fft) // hop + 1)


def hann(n_fft: int, dtype: np.dtype) -> np.ndarray:
    """The periodic Hann window, which also brings samples of this type to full scale 1."""
    return ((0.5 - 0.5 * np.cos(2 * np.pi * np.arange(n_fft) / n_fft)) / FULL_SCALE[dtype]).astype(np.float32)


class Stft:
    """A plan for one FFT size, hop and band. It owns its buffers, so each thread needs its own."""

    def __init__(self, n_fft: int, hop: int, bins: range | None = None, usual_frames: int = 0) -> None:
        self.n_fft, self.hop = n_fft, hop
        self.bins = range(n_fft // 2 + 1) if bins is None else bins
        self.batch = max(1, _BATCH_SAMPLES // n_fft)
        if usual_frames:  # a batch is always transformed whole, so equal ones waste least
            self.batch = math.ceil(usual_frames / math.ceil(usual_frames / self.batch))
        # An odd frame cannot be folded in half: it goes through whole, with zeros for imaginary parts.
        self._folded = n_fft % 2 == 0
        width = n_fft if self._folded else 2 * n_fft
        self._frames, self._spectra = _aligned(self.batch, width), _aligned(self.batch, width)
        self._transform = _plan(self._frames.view(np.complex64), self._spectra.view(np.complex64))

    def __call__(self, samples: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Fill ``out``, C-ordered float32 ``(frames, bins)``, from the start of 1-D int16, int32 or float32 samples."""
        if len(out) > frame_count(len(samples), self.n_fft, self.hop) or out.shape[1] != len(self.bins):
            raise ValueError(f"{len(samples)} samples do not fill an output of shape {out.shape}")
        samples = samples.view()
        samples.flags.writeable = False  # so that writable and read-only arrays share one compiled kernel
        window, (cos, sin) = _window(self.n_fft, samples.dtype), _twiddles(self.n_fft)
        if not self._folded:
            return self._of_odd_frames(samples, window, out)
        given = samples, self.hop, window, self._frames, self._spectra, cos, sin, self.bins.start, out
        for first in range(0, len(out), self.batch):
            _between_transforms(first, *given)
            self._transform()
        _between_transforms(-(-len(out) // self.batch) * self.batch, *given)
        return out

    def _of_odd_frames(self, samples: np.ndarray, window: np.ndarray, out: np.ndarray) -> np.ndarray:
        for first in range(0, len(out), self.batch):
            power = out[first : first + self.batch]
            frames = sliding_window_view(samples[first * self.hop :], self.n_fft)[:: self.hop][: len(power)]
            self._frames.view(np.complex64)[: len(power)] = frames * window
            self._transform()
            power[:] = np.abs(self._spectra.view(np.complex64)[: len(power), self.bins.start : self.bins.stop]) ** 2
        return out


_window = functools.lru_cache(maxsize=32)(hann)


@functools.lru_cache(maxsize=32)
def _twiddles(n_fft: int) -> tuple[np.ndarray, np.ndarray]:
    angles = 2 * np.pi * np.arange(n_fft // 2 + 1) / n_fft
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def _aligned(rows: int, columns: int) -> np.ndarray:
    """Zeros on a 64-byte boundary: FFTW's plan, and so the last bits of its result, depend on alignment."""
    memory = np.zeros(rows * columns + 16, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


def _plan(frames: np.ndarray, spectra: np.ndarray) -> Callable[[], None]:
    if (pyfftw := _fftw()) is None:  # FFTW is GPL, so embedders may leave it out
        import scipy.fft

        return lambda: np.copyto(spectra, scipy.fft.fft(frames))
    # A measured plan is a little faster, but differs from run to run.
    return pyfftw.FFTW(frames, spectra, flags=("FFTW_ESTIMATE",), threads=1).execute


@functools.cache
def _fftw() -> ModuleType | None:
    """pyFFTW's extension module alone. Its package also imports SciPy and Dask, which takes most of a second."""
    package = importlib.util.find_spec("pyfftw")
    if package is None:
        return None
    with _IMPORTING:
        if _EXTENSION not in sys.modules:
            spec = importlib.machinery.PathFinder.find_spec(_EXTENSION, package.submodule_search_locations)
            assert spec and spec.loader
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[_EXTENSION] = module
        return importlib.import_module(_EXTENSION)


@filler
def _between_transforms(
    first: int,
    samples: np.ndarray,
    hop: int,
    window: np.ndarray,
    frames: np.ndarray,
    spectra: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    low: int,
    out: np.ndarray,
) -> None:
    """Unpack the batch that ends at frame ``first``, and window the next. In one call, threads meet less at the GIL."""
    if first:
        _unfold_power(spectra, cos, sin, low, out[first - len(frames) : first])
    for row in range(min(len(frames), len(out) - first)):
        source, frame = samples[(first + row) * hop :], frames[row]
        for i in range(len(window)):
            frame[i] = np.float32(source[i]) * window[i]


@part
def _unfold_power(spectra: np.ndarray, cos: np.ndarray, sin: np.ndarray, low: int, out: np.ndarray) -> None:
    """Bin k of the real transform comes from bins k and n/2 - k of the folded one."""
    half, high = spectra.shape[1] // 2, low + out.shape[1]
    start, stop = max(low, 1), min(high, half)
    one, two, last = np.uint64(1), np.uint64(2), np.uint64(half)  # unsigned indices need no wrap-around check
    for row in range(len(out)):
        z, power = spectra[row], out[row]
        inner = power[start - low :]
        for i in range(stop - start):
            k = np.uint64(start + i)
            a, b = z[two * k], z[two * k + one]
            c, d = z[two * (last - k)], z[two * (last - k) + one]
            real = (a + c) + cos[k] * (b + d) - sin[k] * (a - c)
            imaginary = (b - d) - cos[k] * (a - c) - sin[k] * (b + d)
            inner[i] = np.float32(0.25) * (real * real + imaginary * imaginary)
        if low == 0:
            power[0] = (z[0] + z[1]) ** 2
        if high > half:
            power[half - low] = (z[0] - z[1]) ** 2
