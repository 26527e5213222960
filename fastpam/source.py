"""What detection reads samples from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Source(Protocol):
    """Continuous audio of known length: a file, a run of contiguous files or an array."""

    @property
    def sample_rate(self) -> float: ...

    @property
    def channels(self) -> int: ...

    @property
    def frames(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray:
        """``(stop - start, channels)`` int16, int32 or float32 samples. Several threads may call it at once."""
        ...


@dataclass(frozen=True)
class ArraySource:
    """Samples in memory, ``(frames, channels)``. Reading gives views."""

    samples: np.ndarray
    sample_rate: float

    @property
    def channels(self) -> int:
        return self.samples.shape[1]

    @property
    def frames(self) -> int:
        return len(self.samples)

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[start:stop]


def full_scale(samples: np.ndarray) -> np.ndarray:
    """A float32 copy with full scale 1, and silence for NaN and infinity."""
    if samples.dtype.kind == "i":
        return samples.astype(np.float32) / np.float32(-np.iinfo(samples.dtype).min)
    return np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
