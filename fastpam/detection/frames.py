"""Turns blocks of samples of any size into steps of frames of one size."""

from collections.abc import Iterator

import numpy as np

from fastpam.detection.grid import FrameGrid
from fastpam.detection.samples import working_type
from fastpam_kernels.stft import Stft, frame_count


class FrameFeed:
    """Gives power in steps of ``step`` frames, up to ``most_steps`` at a time, after skipping ``skip`` samples."""

    def __init__(self, grid: FrameGrid, bins: range, step: int, skip: int = 0, most_steps: int = 1) -> None:
        self._grid, self._step, self._skip = grid, step, skip
        self._stft = Stft(grid.n_fft, grid.hop, bins, step)
        self._power = np.empty((most_steps * step, len(bins)), np.float32)
        self._samples = np.empty(0, np.float32)
        self._filled = 0

    def push(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        """Each array is valid until the next one is asked for."""
        if not len(self._samples):
            size = (self._step - 1) * self._grid.hop + self._grid.n_fft
            self._samples = np.empty(size, working_type(samples.dtype))
        position = min(self._skip, len(samples))
        self._skip -= position
        size, overlap = len(self._samples), self._grid.n_fft - self._grid.hop
        while position < len(samples):
            if not self._filled and len(samples) - position >= size and self._usable_in_place(samples):
                power = self._power[: (len(samples) - position - overlap) // (size - overlap) * self._step]
                yield self._stft(samples[position:], power)
                position += len(power) * self._grid.hop
                continue
            count = min(size - self._filled, len(samples) - position)
            self._samples[self._filled : self._filled + count] = samples[position : position + count]
            self._filled, position = self._filled + count, position + count
            if self._filled == size:
                yield self._stft(self._samples, self._power[: self._step])
                if position >= overlap and len(samples) - position >= size:
                    self._filled, position = 0, position - overlap
                else:
                    self._samples[:overlap] = self._samples[size - overlap :]
                    self._filled = overlap

    def flush(self) -> np.ndarray:
        """The frames of the last, incomplete step."""
        frames = frame_count(self._filled, self._grid.n_fft, self._grid.hop)
        return self._stft(self._samples, self._power[:frames]) if frames else self._power[:0]

    def _usable_in_place(self, samples: np.ndarray) -> bool:
        return samples.flags.c_contiguous and samples.flags.aligned and samples.dtype == self._samples.dtype
