"""The way from a source to the hydrophone, and the spectra of broadband sources."""

from dataclasses import dataclass

import numpy as np

from fastpam.simulation.canvas import Canvas, amplitude


def echoes(canvas: Canvas, tail_db: float, tail_s: float, latest_s: float = 0.02) -> np.ndarray:
    """An impulse response of unit energy: the direct path, a few reflections, and a tail ``tail_db`` over them."""
    rate = canvas.sample_rate
    response = np.zeros(int(max(latest_s, 3.5 * tail_s) * rate) + 2, np.float32)
    response[0] = 1
    for _ in range(canvas.rng.integers(0, 5)):
        delay_s = canvas.log_between(1e-4, latest_s)
        response[1 + int(delay_s * rate)] += canvas.between(-1, 1) * (0.9 if delay_s < 0.006 else 0.5)
    tail = canvas.noise(len(response)) * np.exp(np.arange(len(response), dtype=np.float32) / -(tail_s * rate))
    response += tail * np.float32(amplitude(tail_db) * np.linalg.norm(response) / np.linalg.norm(tail))
    return response / np.linalg.norm(response)


@dataclass(frozen=True)
class Hump:
    """A spectrum that is level between two corners and falls away outside them, with broad ripples."""

    low_hz: float
    high_hz: float
    rise_db: float  # an octave
    fall_db: float
    ripple_db: np.ndarray
    top_hz: float

    @classmethod
    def random(cls, canvas: Canvas, low_hz: float, high_hz: float, slopes: tuple[float, float] = (6, 30)) -> "Hump":
        ripple = canvas.rng.normal(0, canvas.between(0, 3), 24)
        return cls(low_hz, high_hz, canvas.log_between(*slopes), canvas.log_between(*slopes), ripple, canvas.top_hz)

    def __call__(self, freq_hz: np.ndarray) -> np.ndarray:
        """The gain, 1 at the highest point within the recording's band."""
        return amplitude(np.minimum(self._level_db(freq_hz) - self._level_db(self._probes()).max(), 0))

    def band_hz(self, within_db: float) -> tuple[float, float]:
        probes = self._probes()
        inside = probes[self(probes) >= amplitude(-within_db)]
        return inside[0], inside[-1]

    def _probes(self) -> np.ndarray:
        return np.geomspace(200, self.top_hz, 300)

    def _level_db(self, freq_hz: np.ndarray) -> np.ndarray:
        octaves = np.log2(freq_hz)
        below, above = np.maximum(np.log2(self.low_hz) - octaves, 0), np.maximum(octaves - np.log2(self.high_hz), 0)
        ripple = np.interp(octaves, np.linspace(8, 18, len(self.ripple_db)), self.ripple_db)
        return ripple - self.rise_db * below - self.fall_db * above
