"""Clicks and rushes that are not the calls of toothed whales."""

import numpy as np

from fastpam.simulation.canvas import FRAME_S, Canvas, amplitude
from fastpam.simulation.propagation import Hump, echoes
from fastpam.simulation.synthesis import CONTROL_S, control_times, pulses, swell_db

Range = tuple[float, float]


def shrimp(canvas: Canvas) -> None:
    """Snaps at random times, each with a spectrum of its own."""
    low_hz, high_hz = canvas.log_between(1_500, 16_000), canvas.log_between(15_000, 200_000)
    height = np.sqrt(0.375 * FRAME_S * canvas.sample_rate)
    snaps, variety = [], canvas.between(1.1, 2.2)
    for _ in range(16):
        spectrum = Hump.random(
            canvas, low_hz * variety ** canvas.between(-1, 1), high_hz * canvas.log_between(0.6, 2), (3, 14)
        )
        response = echoes(canvas, canvas.between(-20, 3), canvas.log_between(0.0002, 0.003), 0.008)
        snaps.append(canvas.filtered(np.pad(response, 32), spectrum))
    count = canvas.rng.poisson(canvas.log_between(1, 200) * canvas.seconds)
    levels_db = canvas.between(-8, 3) + np.minimum(canvas.rng.exponential(canvas.between(3, 7), count), 40)
    for level_db, start_s in zip(levels_db, canvas.rng.uniform(0, canvas.seconds, count), strict=True):
        canvas.add(snaps[canvas.rng.integers(len(snaps))] * np.float32(height * amplitude(level_db)), start_s)


def rain(canvas: Canvas) -> None:
    """Drops that tick, and bubbles that ring."""
    count = canvas.rng.poisson(canvas.log_between(10, 200) * canvas.seconds)
    times = np.arange(int(0.012 * canvas.sample_rate), dtype=np.float32) / canvas.sample_rate
    for start_s in canvas.rng.uniform(0, canvas.seconds, count):
        pitch_hz = min(
            canvas.top_hz, canvas.between(12_000, 22_000) if canvas.chance(0.6) else canvas.log_between(1e3, 1e4)
        )
        ring = np.sin(2 * np.pi * pitch_hz * times) * np.exp(-times * pitch_hz / canvas.between(8, 25))
        canvas.add(ring * np.float32(canvas.log_between(0.5, 6)), start_s)


def cavitation(canvas: Canvas) -> None:
    """A propeller's crackle, in time with its blades."""
    blades_hz = canvas.log_between(2, 20)
    turns = np.arange(0, canvas.seconds, 1 / blades_hz)
    pattern_db = np.resize(canvas.rng.normal(0, 2, canvas.rng.integers(1, 6)), len(turns))
    strength_db = pattern_db + canvas.rng.normal(0, canvas.between(1, 4), len(turns)) + 3 * canvas.wander(turns, 1)
    shape, spread_s = (len(turns), int(canvas.log_between(3, 80))), canvas.log_between(0.04, 0.3) / blades_hz
    times = turns[:, None] + spread_s * canvas.rng.gamma(canvas.between(1, 3), 0.7, shape)
    level_db = canvas.between(-8, 14) - 5 * np.log10(shape[1]) + strength_db[:, None] + canvas.rng.normal(0, 4, shape)
    low_hz = canvas.log_between(300, 12_000)
    spectrum = Hump.random(canvas, low_hz, max(3_000, low_hz) * canvas.log_between(1, 30), (3, 15))
    response = echoes(canvas, canvas.between(-12, 6), canvas.log_between(0.002, 0.05))
    canvas.add(canvas.filtered(pulses(canvas, times.ravel(), level_db.ravel()), spectrum, response), 0)


def knocks(canvas: Canvas) -> None:
    """Hulls, fish, pile drivers and air guns: thumps that reach down to the lowest frequencies, some in rhythm."""
    rate_hz = canvas.log_between(0.5, 150)
    regular = canvas.chance(0.6)
    count = max(1, int(rate_hz * canvas.log_between(0.2, 6)))
    gaps = canvas.rng.normal(1, 0.04, count) if regular else canvas.rng.exponential(1, count)
    times = np.cumsum(gaps) / rate_hz
    high_hz = canvas.log_between(500, 3_000 if rate_hz > 25 else 12_000)
    spectrum = Hump.random(canvas, canvas.log_between(100, min(high_hz, 1_200)), high_hz)
    level_db = canvas.between(3, 35) + canvas.rng.normal(0, 3, count)
    response = echoes(canvas, canvas.between(-15, 10), canvas.log_between(0.002, 0.25), 0.1)
    canvas.add(
        canvas.filtered(pulses(canvas, times - times[0], level_db), spectrum, response), canvas.start_for(times[-1])
    )


def lone_clicks(canvas: Canvas) -> None:
    for _ in range(canvas.rng.integers(1, 4)):
        low_hz = canvas.log_between(500, 40_000)
        response = echoes(canvas, canvas.between(-15, 10), canvas.log_between(0.002, 0.2), 0.05)
        click = pulses(canvas, np.array([0.001]), np.array([canvas.between(8, 45)]))
        spectrum = Hump.random(canvas, low_hz, low_hz * canvas.log_between(2, 30))
        canvas.add(canvas.filtered(click, spectrum, response), canvas.between(0, canvas.seconds))


def rushes(canvas: Canvas) -> None:
    """Breaking waves, divers' breaths and passing boats: noise that swells and has no pulse."""
    for _ in range(canvas.rng.integers(1, 3)):
        _rush(canvas, (0.15, 6), (2, 25), (200, 6_000))


def _rush(canvas: Canvas, lengths_s: Range, levels_db: Range, corners_hz: Range) -> None:
    times = control_times(canvas.log_between(*lengths_s))
    level_db = canvas.between(*levels_db) + swell_db(canvas, times, (0.01, 1.5), canvas.between(0, 4))
    noise = canvas.noise(int(times[-1] * canvas.sample_rate))
    noise *= np.interp(np.arange(len(noise)) / canvas.sample_rate, times, amplitude(level_db))
    low_hz = canvas.log_between(*corners_hz)
    spectrum = Hump.random(canvas, low_hz, low_hz * canvas.log_between(1.5, 100), (3, 20))
    response = echoes(canvas, -20, 0.002, 0.004)
    canvas.add(canvas.filtered(noise, spectrum, response), canvas.start_for(times[-1]))


def crackle(canvas: Canvas) -> None:
    """Spray and bubbles: a swell of clicks that have one spectrum, but no rhythm."""
    times = control_times(canvas.log_between(0.3, 5))
    swell = swell_db(canvas, times, (0.05, 1.5), canvas.between(1, 4))
    rate_hz = canvas.log_between(15, 1_500) * amplitude(swell)
    clicks = np.repeat(times, canvas.rng.poisson(rate_hz * CONTROL_S))
    clicks = np.append(clicks + canvas.rng.uniform(0, CONTROL_S, len(clicks)), 0)
    level_db = canvas.between(-12, 6) + canvas.rng.normal(0, canvas.between(3, 7), len(clicks))
    low_hz = canvas.log_between(1_500, 20_000)
    spectrum = Hump.random(canvas, low_hz, low_hz * canvas.log_between(2, 20), (3, 15))
    sound = pulses(canvas, clicks, level_db + np.interp(clicks, times, swell) / 2)
    response = echoes(canvas, canvas.between(-15, 3), canvas.log_between(0.0005, 0.01), 0.005)
    canvas.add(canvas.filtered(sound, spectrum, response), canvas.start_for(times[-1]))


def hiss(canvas: Canvas) -> None:
    """A faint, smooth swell of noise high in the band."""
    _rush(canvas, (0.3, 4), (-4, 8), (3_000, 25_000))
