"""Where frames, bins and the 30 s marks fall. All are fixed to the sample count, never to the blocks that arrive."""

import math
from dataclasses import dataclass

import numpy as np

MARK_S = 30
LONG_EVENT_S = 10  # an event that is already this old when it reaches a mark is cut there

# FFTW's unmeasured plans take half as long for these sizes as for any between them; the others only fill the gaps.
_FAST_SIZES = [factor << power for factor in (4, 5) for power in range(2, 14)]
_OTHER_SIZES = [6 << power for power in range(2, 14)]
_FRAME_TOLERANCE = 1.16


@dataclass(frozen=True)
class FrameGrid:
    sample_rate: float
    n_fft: int
    hop: int

    @classmethod
    def choose(cls, sample_rate: float, frame_s: float, step_s: float) -> "FrameGrid":
        """The grid with a fast FFT size near ``frame_s``, which costs far less than resampling."""

        def misfit(size: int) -> float:
            return abs(math.log(size / (frame_s * sample_rate)))

        n_fft = min(_FAST_SIZES, key=misfit)
        if misfit(n_fft) > math.log(_FRAME_TOLERANCE):
            n_fft = min(n_fft, *_OTHER_SIZES, key=misfit)
        return cls(sample_rate, n_fft, max(1, min(n_fft, round(step_s * sample_rate))))

    @property
    def step_s(self) -> float:
        return self.hop / self.sample_rate

    @property
    def bin_hz(self) -> float:
        return self.sample_rate / self.n_fft

    def time_s(self, frames: np.ndarray | float) -> np.ndarray:
        """The times of the frames' centres, to the microsecond."""
        return np.rint((np.asarray(frames) * self.hop + self.n_fft / 2) * (1e6 / self.sample_rate)) / 1e6

    def frames(self, time_s: np.ndarray | float) -> np.ndarray:
        """The inverse of ``time_s``, not rounded."""
        return (np.asarray(time_s) * self.sample_rate - self.n_fft / 2) / self.hop

    def bins(self, low_hz: float, high_hz: float) -> range:
        """The bins whose centres lie in the band, without the one at half the sample rate."""
        stop = math.floor(min(high_hz / self.bin_hz + 1, self.n_fft // 2))
        return range(min(math.ceil(low_hz / self.bin_hz), stop), stop)
