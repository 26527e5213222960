"""The scene while it is being made: samples, labels and the seeded random numbers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal

FRAME_S = 0.0102  # levels are those that a Hann frame of this length shows
_RINGING_S = 0.005


@dataclass
class Canvas:
    rng: np.random.Generator
    sample_rate: int
    samples: np.ndarray
    labels: list[dict[str, Any]] = field(default_factory=list)
    cutoff_hz: float = np.inf  # where the recorder stops passing sound
    folding: float = 0.49  # the share of the sample rate up to which tones get in; past a half they fold back

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    @property
    def top_hz(self) -> float:
        return min(0.48 * self.sample_rate, self.cutoff_hz)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def log_between(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def noise(self, size: int) -> np.ndarray:
        return self.rng.standard_normal(size, np.float32)

    def wander(self, times: np.ndarray, knot_s: float) -> np.ndarray:
        """A smooth random curve of about unit size that turns every ``knot_s``."""
        position = (times - times[0]) / knot_s + self.rng.random()
        knots = self.rng.standard_normal(int(position[-1]) + 2)
        index = position.astype(np.int64)
        blend = (1 - np.cos(np.pi * (position - index))) / 2
        return knots[index] * (1 - blend) + knots[index + 1] * blend

    def start_for(self, duration_s: float) -> float:
        """A random start; the sound may run over either end of the scene."""
        return self.between(-0.3 * duration_s, max(0.0, self.seconds - 0.6 * duration_s))

    def add(self, sound: np.ndarray, start_s: float) -> None:
        first = round(start_s * self.sample_rate)
        part = sound[max(0, -first) : max(0, len(self.samples) - first)]
        self.samples[max(0, first) : max(0, first) + len(part)] += part

    def filtered(self, sound: np.ndarray, gain: Any = None, response: np.ndarray | None = None) -> np.ndarray:
        """Through a gain, given as a function of frequency, and an impulse response."""
        response, lead = np.ones(1, np.float32) if response is None else response, 0
        length = len(sound) + len(response) - 1
        if gain is not None:
            lead = round(_RINGING_S * self.sample_rate)  # a gain without phase rings before as well as after
            size = scipy.fft.next_fast_len(len(response) + 2 * lead, real=True)
            gains = gain(np.maximum(scipy.fft.rfftfreq(size, 1 / self.sample_rate), 1)).astype(np.float32)
            response = np.roll(scipy.fft.irfft(scipy.fft.rfft(response, size) * gains, size), lead)
        return scipy.signal.oaconvolve(sound.astype(np.float32, copy=False), response)[lead : lead + length]


def amplitude(level_db: Any) -> Any:
    return 10 ** (level_db / 20)
