import numpy as np
import pytest

from fastpam.simulation.canvas import Canvas, amplitude
from fastpam.simulation.synthesis import control_times, pulses, tone


class Sea(Canvas):
    """White noise to put known sounds into. Levels are in dB over it."""

    def whistle(self, start_s, duration_s, freq_of, level_db=20, overtones_db=None):
        times = control_times(duration_s)
        self.add(tone(self, freq_of(times), np.zeros(len(times)) + level_db, overtones_db), start_s)

    def clicks(self, start_s, duration_s, rate_hz, level_db, low_hz=12_000):
        times = np.arange(0, duration_s, 1 / rate_hz)
        train = pulses(self, times, np.full(len(times), level_db))
        self.add(self.filtered(train, lambda hz: np.minimum(hz / low_hz, 1) ** 4), start_s)

    def rush(self, start_s, duration_s, low_hz, high_hz, level_db=20):
        noise = self.noise(round(duration_s * self.sample_rate)) * amplitude(level_db)
        self.add(self.filtered(noise, lambda hz: (hz > low_hz) & (hz < high_hz)), start_s)


@pytest.fixture(scope="session")
def sea():
    def make(seconds, rate=96_000, seed=0):
        random = np.random.default_rng(seed)
        return Sea(random, rate, random.standard_normal(round(seconds * rate), np.float32))

    return make
