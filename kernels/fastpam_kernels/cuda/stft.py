"""The power spectrogram of samples that lie anywhere on the card: window, cuFFT, then power and dB in one pass."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import cupy
import numpy as np

from fastpam_kernels.cuda.launch import Array, Kernel
from fastpam_kernels.stft import hann

# Every transform has this many, however few are wanted: one plan serves, and a frame's last bits never vary.
FFT_SAMPLES = 1 << 24

_window_frames, _band_power = Kernel("stft", "window_frames"), Kernel("stft", "band_power")


class Signals(NamedTuple):
    """Runs of frames. Each has ``run_rows`` rows of the result; the rows that it does not fill are silent."""

    runs: np.ndarray  # (runs, 2): the address of the first sample, and the number of frames
    run_rows: int
    dtype: np.dtype
    stride: int = 1  # in samples


class Band(NamedTuple):
    """``out`` is ``(rows, bins)`` from ``first_bin`` on. With ``floor_db`` it gets decibels, and not power."""

    out: Array
    first_bin: int
    floor_db: float | None = None


def transform(signals: Signals, n_fft: int, hop: int, bands: Sequence[Band]) -> None:
    rows, batch = len(signals.runs) * signals.run_rows, max(1, FFT_SAMPLES // n_fft)
    runs, window = cupy.asarray(signals.runs), cupy.asarray(_window(n_fft, signals.dtype))
    frames = cupy.zeros((batch, n_fft), np.float32)
    for first in range(0, rows, batch):
        count = min(batch, rows - first)
        arguments = (frames, first, runs, signals.run_rows, signals.stride, hop, window, n_fft)
        _window_frames(count * n_fft, *arguments, element=signals.dtype)
        # CuPy leaves the order of the result to cuFFT.
        spectra = cupy.ascontiguousarray(cupy.fft.rfft(frames), np.complex64).view(np.float32)
        for out, first_bin, floor_db in bands:
            width, scale = out.shape[1], (floor_db is not None, floor_db or 0)
            _band_power(count * width, out[first : first + count], spectra, n_fft // 2 + 1, first_bin, width, *scale)


@functools.lru_cache(maxsize=32)
def _window(n_fft: int, dtype: np.dtype) -> np.ndarray:
    return hann(n_fft, np.dtype(np.float32) if dtype.kind == "f" else dtype)
