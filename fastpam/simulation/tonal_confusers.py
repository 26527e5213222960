"""Tonal sounds that are not the whistles of toothed whales."""

import numpy as np

from fastpam.simulation.canvas import Canvas
from fastpam.simulation.contours import spline_shape
from fastpam.simulation.propagation import echoes
from fastpam.simulation.synthesis import CONTROL_S, control_times, swell_db, tone

_SOUNDER_HZ = (3_500, 8_000, 10_000, 12_000, 18_000, 24_000, 28_000, 38_000, 50_000, 70_000, 120_000, 200_000)


def machinery(canvas: Canvas) -> None:
    """Engine and electrical tones: steady in pitch, but swelling, fading and switching on and off."""
    for _ in range(canvas.rng.integers(1, 4)):
        times = control_times(canvas.seconds if canvas.chance(0.6) else canvas.log_between(0.3, canvas.seconds + 0.3))
        pitch_hz = canvas.log_between(300, canvas.top_hz)
        freq_hz = pitch_hz + canvas.log_between(0.5, 12) * canvas.wander(times, canvas.log_between(0.05, 2))
        level_db = canvas.between(2, 28) + swell_db(canvas, times, (0.005, 0.5), canvas.between(0, 7))
        overtones = list(canvas.rng.uniform(-20, 3, canvas.rng.integers(0, 7) if pitch_hz < 4_000 else 0))
        canvas.add(tone(canvas, freq_hz, level_db, overtones), canvas.between(0, max(0, canvas.seconds - times[-1])))


def singing_propeller(canvas: Canvas) -> None:
    times = control_times(canvas.seconds)
    turning = np.sin(2 * np.pi * canvas.between(1.5, 9) * times)
    freq_hz = canvas.log_between(400, 3_000) + canvas.between(0, 25) * turning
    level_db = canvas.between(0, 20) + canvas.between(3, 14) * turning + 2 * canvas.wander(times, 0.3)
    canvas.add(tone(canvas, freq_hz, level_db, list(canvas.rng.uniform(-25, -3, 3))), 0)


def pings(canvas: Canvas) -> None:
    """Echosounders, pingers and calibration tones: dead level, and on the clock."""
    pitch_hz = canvas.rng.choice([hz for hz in _SOUNDER_HZ if hz < canvas.top_hz])
    if canvas.chance(0.5):
        pitch_hz = canvas.log_between(900, min(canvas.top_hz, 100_000))
    times = control_times(canvas.log_between(0.003, 1.2))
    sweep_hz = canvas.between(0, 0.3) * pitch_hz if times[-1] < 0.04 and canvas.chance(0.3) else 0
    freq_hz = pitch_hz + sweep_hz * times / times[-1]
    ping = tone(canvas, freq_hz, np.full(len(times), canvas.between(8, 55)), list(canvas.rng.uniform(-50, -15, 2)))
    ping = canvas.filtered(ping, response=echoes(canvas, canvas.between(-20, 8), canvas.log_between(0.01, 0.4), 0.2))
    interval_s = times[-1] + canvas.log_between(0.08, 3)
    for start_s in np.arange(-canvas.between(0, interval_s), canvas.seconds, interval_s):
        canvas.add(ping * np.float32(canvas.log_between(0.7, 1.4)), start_s)


def sonar(canvas: Canvas) -> None:
    """Slow, ruler-straight sweeps and steps, arriving by many paths."""
    base_hz, level_db = canvas.log_between(1_200, 7_500), canvas.log_between(5, 45)
    segments = []
    for _ in range(canvas.rng.integers(1, 4)):
        times = control_times(canvas.log_between(0.3, 2.5))
        slope = canvas.log_between(80, 1_500) * canvas.rng.choice([-1, 0, 1, 1])
        bend = 1 + canvas.between(0, 0.15) * times / times[-1]
        segments.append(np.maximum(base_hz * canvas.between(0.9, 1.15) + slope * times * bend, 600))
    freq_hz = np.concatenate(segments)
    sound = tone(canvas, freq_hz, np.full(len(freq_hz), level_db), list(canvas.rng.uniform(-35, -8, 3)))
    sound = canvas.filtered(sound, response=echoes(canvas, canvas.between(-12, 8), canvas.log_between(0.03, 0.5), 0.3))
    start_s = canvas.start_for(len(freq_hz) * CONTROL_S)
    for arrival in range(canvas.rng.integers(1, 4)):
        canvas.add(sound * np.float32(canvas.between(0.4, 1) ** arrival), start_s + arrival * canvas.between(0.1, 0.6))


def song(canvas: Canvas) -> None:
    """Baleen whales, seals and fish: a low voice under a tall stack of overtones that fade out by 10 kHz."""
    response = echoes(canvas, canvas.between(-15, 5), canvas.log_between(0.03, 0.4), 0.1)
    for _ in range(canvas.rng.integers(1, 4)):
        pitch_hz = canvas.log_between(100, 650)
        freq_hz = pitch_hz * spline_shape(canvas) ** canvas.log_between(0.05, 1)
        times = np.arange(len(freq_hz)) * CONTROL_S
        overtone_hz = pitch_hz * np.arange(2, min(22, 8_000 / pitch_hz))
        formant_db = canvas.between(0, 18) * np.exp(-(np.log2(overtone_hz / canvas.log_between(700, 3_500)) ** 2) * 4)
        overtones = formant_db - overtone_hz / canvas.log_between(100, 450) + canvas.rng.normal(0, 4, len(overtone_hz))
        level_db = canvas.between(10, 38) + swell_db(canvas, times, (0.02, 0.3), 3)
        sound = canvas.filtered(tone(canvas, freq_hz, level_db, list(overtones)), response=response)
        canvas.add(sound, canvas.start_for(times[-1]))


def boing(canvas: Canvas) -> None:
    """A minke whale's: a brief upsweep, then seconds of one pitch that flutters."""
    times = control_times(canvas.between(0.8, 3.5))
    freq_hz = canvas.between(1_200, 1_600) * (1 - canvas.between(0, 0.4) * np.exp(-times / canvas.between(0.01, 0.05)))
    level_db = (
        canvas.between(8, 35) - canvas.between(3, 12) * times - 25 * (np.abs(times - 0.14) < canvas.between(0, 0.06))
    )
    sound = tone(canvas, freq_hz + 30 * canvas.wander(times, 0.3), level_db, list(canvas.rng.uniform(-30, -12, 4)))
    sound *= 1 + np.sin(
        2 * np.pi * canvas.between(90, 140) / canvas.sample_rate * np.arange(len(sound), dtype=np.float32)
    )
    canvas.add(
        canvas.filtered(sound, response=echoes(canvas, canvas.between(-10, 5), 0.1)), canvas.start_for(times[-1])
    )


def resonances(canvas: Canvas) -> None:
    """A hull or a hydrophone's housing that rings faintly in a few narrow bands whenever the noise swells."""
    times = control_times(canvas.seconds)
    for _ in range(canvas.rng.integers(2, 8)):
        freq_hz = canvas.log_between(1_000, canvas.top_hz) + canvas.log_between(20, 150) * canvas.wander(times, 0.004)
        level_db = canvas.between(-3, 6) + canvas.between(2, 5) * canvas.wander(times, canvas.log_between(0.05, 0.6))
        canvas.add(tone(canvas, freq_hz, level_db), 0)


def squeaks(canvas: Canvas) -> None:
    """Chains and moorings: metal that rings or rubs at a few fixed, unrelated pitches."""
    modes_hz = [canvas.log_between(600, min(canvas.top_hz, 16_000)) for _ in range(canvas.rng.integers(1, 7))]
    for _ in range(canvas.rng.integers(1, 7)):
        times, start_s = control_times(canvas.log_between(0.03, 0.5)), canvas.between(0, canvas.seconds)
        struck = canvas.chance(0.6)
        envelope_db = -35 * times / times[-1] if struck else swell_db(canvas, times, (0.005, 0.05), 4)
        level_db = canvas.between(8, 35 if struck else 22) + envelope_db
        for mode_hz in modes_hz:
            freq_hz = mode_hz + (0 if struck else 12) * canvas.wander(times, 0.01)
            canvas.add(tone(canvas, freq_hz, level_db + canvas.between(-12, 0)), start_s)
