"""The recent samples of a stream."""

import numpy as np

from fastpam.source import full_scale


class Tape:
    def __init__(self, sample_rate: float, first_sample: int) -> None:
        self.sample_rate = sample_rate
        self._samples = np.empty(0, np.float32)
        self._origin = self._first = self._stop = first_sample  # of the buffer, of what is kept, and after that

    @property
    def end_s(self) -> float:
        return self._stop / self.sample_rate

    def add(self, samples: np.ndarray) -> None:
        if self._stop + len(samples) > self._origin + len(self._samples):
            kept = self._samples[self._first - self._origin : self._stop - self._origin]
            self._samples, self._origin = np.empty(2 * len(kept) + len(samples), np.float32), self._first
            self._samples[: len(kept)] = kept
        self._samples[self._stop - self._origin :][: len(samples)] = full_scale(samples)
        self._stop += len(samples)

    def read(self, start_s: float, end_s: float) -> np.ndarray:
        """As much of the span as exists."""
        start, stop = (self._nearest(time_s) - self._origin for time_s in (start_s, end_s))
        return self._samples[start:stop]

    def forget(self, before_s: float) -> None:
        self._first = self._nearest(before_s)

    def _nearest(self, time_s: float) -> int:
        return round(min(max(time_s * self.sample_rate, self._first), self._stop))
