"""Whistles, with their labels."""

from collections.abc import Sequence

import numpy as np

from fastpam.simulation.canvas import Canvas, amplitude
from fastpam.simulation.contours import Contour, random_shape
from fastpam.simulation.propagation import echoes
from fastpam.simulation.synthesis import CONTROL_S, swell_db, tone

LOWEST_HZ, HIGHEST_HZ = 500.0, 35_500.0
VISIBLE_DB, CLEAR_DB, CLEAR_S = 2.0, 7.0, 0.15
_LABEL_STEP = 5  # control points


def add_whistles(canvas: Canvas, count: int, real: Sequence[Contour], low_voiced: bool) -> None:
    """A group of animals that share a band, a loudness and a place."""
    voice_hz = canvas.log_between(1_200, 6_500) if low_voiced else canvas.log_between(7_000, 15_000)
    if not low_voiced and canvas.top_hz > 30_000 and canvas.chance(0.15):
        voice_hz = canvas.between(15_000, 30_000)
    voice_hz = min(voice_hz, 0.7 * canvas.top_hz)
    loudness_db = 4 + canvas.log_between(5, 45 if count > 3 else 75)
    tail_db, tail_s = canvas.between(-32, 2), canvas.log_between(0.003, 0.15)
    freq_hz = None
    for _ in range(count):
        if freq_hz is None or canvas.chance(0.85):  # otherwise the animal repeats itself
            freq_hz = random_shape(canvas, voice_hz * canvas.log_between(0.72, 1.4), real)
        level_db = max(1.0, canvas.between(0.35, 1) * loudness_db + canvas.between(-2, 5))
        response = echoes(canvas, tail_db + canvas.between(-3, 3), tail_s)
        start_s = canvas.start_for(len(freq_hz) * CONTROL_S)
        add_whistle(canvas, freq_hz * canvas.between(0.95, 1.05), start_s, level_db, response)


def add_whistle(canvas: Canvas, freq_hz: np.ndarray, start_s: float, level_db: float, response: np.ndarray) -> None:
    freq_hz = freq_hz * min(1, HIGHEST_HZ / freq_hz.max())
    freq_hz = freq_hz + max(0, LOWEST_HZ - freq_hz.min())
    times = np.arange(len(freq_hz)) * CONTROL_S
    level = level_db + swell_db(canvas, times, (0.004, 0.12), canvas.between(0.5, 5))
    level += canvas.between(-14, 5) * np.log2(freq_hz / np.median(freq_hz))
    level -= canvas.between(0, 6) * np.minimum(np.abs(np.gradient(freq_hz, CONTROL_S)) / 100_000, 1.5)
    if canvas.chance(0.25):
        for _ in range(canvas.rng.integers(1, 4)):
            dip = (times - canvas.between(0, times[-1])) / canvas.log_between(0.006, 0.04)
            level -= canvas.between(6, 25) * np.exp(-(dip**2))

    sounded_hz, spread_db = freq_hz, 0.0
    if canvas.chance(0.1):  # hoarse
        width_hz = canvas.log_between(60, 450)
        sounded_hz = freq_hz + min(width_hz, 0.08 * freq_hz.min()) * canvas.wander(times, canvas.between(0.001, 0.004))
        spread_db = 10 * np.log10(1 + width_hz / 150)
    sound = tone(canvas, sounded_hz, level + spread_db, _overtones_db(canvas, times, np.median(freq_hz)))
    if canvas.chance(0.06):  # pulsed as well, which gives it sidebands
        angle = 2 * np.pi * canvas.log_between(60, 600) / canvas.sample_rate * np.arange(len(sound), dtype=np.float32)
        sound *= 1 + np.float32(canvas.between(0.2, 0.8)) * np.sin(angle)
    if level_db > 35 and canvas.chance(0.3):  # a loud voice is rough, and has a weak subharmonic
        sound += tone(canvas, sounded_hz / 2, level - canvas.between(25, 45) + 5 * canvas.wander(times, 0.1))
        sound *= 1 + np.float32(amplitude(canvas.between(-35, -12))) * canvas.noise(len(sound))
    canvas.add(canvas.filtered(sound, response=response), start_s)

    # A sweep spreads over several bins, and leaves its reverberation behind.
    sweep = np.gradient(freq_hz, CONTROL_S)
    direct = np.sum(response[: int(0.006 * canvas.sample_rate)] ** 2)
    shown_db = level + 10 * np.log10(direct) - 5 * np.log10(1 + (sweep / 38_000) ** 2)
    _label(canvas, times + start_s, freq_hz, shown_db)


def _overtones_db(canvas: Canvas, times: np.ndarray, freq_hz: float) -> list[np.ndarray]:
    if canvas.chance(0.15):
        return []
    rich = canvas.chance(0.45 if freq_hz < 5_000 else 0.2)
    first_db, step_db = (canvas.between(-8, 8), canvas.between(1, 5)) if rich else (canvas.between(-28, -4), 7)
    count = min(12 if rich else 3, int(70_000 / freq_hz))
    return [
        first_db - number * step_db + canvas.between(-4, 4) + 2.5 * canvas.wander(times, 0.25)
        for number in range(count)
    ]


def _label(canvas: Canvas, times: np.ndarray, freq_hz: np.ndarray, shown_db: np.ndarray) -> None:
    """One label for each stretch inside the recording's time and band, without the ends that cannot be seen."""
    times, freq_hz, shown_db = times[::_LABEL_STEP], freq_hz[::_LABEL_STEP], shown_db[::_LABEL_STEP]
    inside = np.flatnonzero((times >= 0) & (times <= canvas.seconds) & (freq_hz < canvas.top_hz))
    for stretch in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1):
        visible = stretch[shown_db[stretch] > VISIBLE_DB]
        if len(visible) < 4:
            continue
        span = slice(visible[0], visible[-1] + 1)
        clear = np.median(shown_db[span]) >= CLEAR_DB and np.ptp(times[span]) >= CLEAR_S
        canvas.labels.append(
            {
                "label": "whistle",
                "start_s": times[span][0],
                "end_s": times[span][-1],
                "low_hz": freq_hz[span].min(),
                "high_hz": freq_hz[span].max(),
                "snr_db": 20 * np.log10(np.median(amplitude(shown_db[span]))),
                "grade": "clear" if clear else "faint",
                "contour": (times[span], freq_hz[span]),
            }
        )
