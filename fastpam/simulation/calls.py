"""Click trains and pulsed calls, with their labels."""

import numpy as np
from scipy.special import expit

from fastpam.simulation.canvas import FRAME_S, Canvas
from fastpam.simulation.contours import random_shape, spline_shape
from fastpam.simulation.propagation import Hump, echoes
from fastpam.simulation.synthesis import CONTROL_S, control_times, pulse_times, pulses, swell_db
from fastpam.simulation.whistles import add_whistle

BUZZ_HZ = 100.0  # clicks that come faster are a buzz
VISIBLE_DB, CLEAR_DB = -3.0, 2.0
Placed = tuple[np.ndarray, float]  # samples, and when they start


def add_click_train(canvas: Canvas, buzz_label: str = "pulsed_call", porpoises: float = 0.3) -> None:
    """A dolphin's, beluga's or porpoise's train, which may speed up into a buzz and slow down again."""
    times = control_times(canvas.log_between(0.25, 5.0))
    typical_hz = max(canvas.log_between(4, 85), 5 / times[-1])
    drift = canvas.log_between(0.03, 0.4) * canvas.wander(times, canvas.log_between(0.4, 2))
    rate_hz = np.minimum(typical_hz * np.exp(drift), 0.9 * BUZZ_HZ)
    if canvas.chance(0.35) and times[-1] > 0.8:
        from_s, ramp_s = canvas.between(0.1, 0.8) * times[-1], canvas.log_between(0.02, 0.2)
        closing = expit((times - from_s) / ramp_s) * expit((from_s + canvas.log_between(0.4, 4) - times) / ramp_s)
        rate_hz *= (canvas.log_between(160, 700) / typical_hz) ** closing
    porpoise = canvas.top_hz > 135_000 and canvas.chance(porpoises)
    if porpoise:
        centre_hz = canvas.between(118_000, 135_000)
        spectrum = Hump.random(canvas, centre_hz - 4_000, centre_hz + 4_000, (70, 130))
    else:
        spectrum = _broadband(canvas, canvas.log_between(8_000, 70_000))
    clicks = pulse_times(rate_hz)
    clicks_hz = np.interp(clicks, times, rate_hz)
    clicks += canvas.rng.normal(0, canvas.log_between(0.003, 0.08), len(clicks)) / clicks_hz
    scanning_db = swell_db(canvas, times, (0.01, 0.6), canvas.between(0.5, 5))
    level_db = -6 + canvas.log_between(7, 45) + np.interp(clicks, times, scanning_db)
    level_db += canvas.rng.normal(0, canvas.between(0.3, 2.5), len(clicks))
    level_db -= canvas.between(0, 12) * np.log10(np.maximum(clicks_hz / BUZZ_HZ, 1))
    start_s = canvas.start_for(times[-1])
    sound = _render(canvas, clicks, level_db, spectrum, start_s)
    labels, shown_db = np.where(clicks_hz > BUZZ_HZ, buzz_label, "echolocation"), level_db + _crowding_db(clicks_hz)
    for part in np.split(np.arange(len(clicks)), np.flatnonzero(labels[1:] != labels[:-1]) + 1):
        _label(canvas, str(labels[part[0]]), start_s + clicks[part], shown_db[part], spectrum, sound)


def add_sperm_whale(canvas: Canvas) -> None:
    """Slow, low clicks, each with a few pulses milliseconds apart."""
    interval_s = canvas.between(0.35, 1.1)
    clicks = np.cumsum(interval_s * canvas.rng.normal(1, 0.05, int(canvas.between(5, 12) / interval_s)))
    clicks -= clicks[0]
    level_db = canvas.between(6, 32) + canvas.rng.normal(0, 1.5, len(clicks))
    spectrum = Hump.random(canvas, canvas.log_between(2_500, 8_000), canvas.log_between(8_000, 18_000), (12, 30))
    inner = np.arange(3)
    inner_s, inner_db = inner * canvas.between(0.002, 0.008), inner * -canvas.between(4, 14)
    start_s = canvas.start_for(clicks[-1])
    times_s, levels_db = np.add.outer(clicks, inner_s).ravel(), np.add.outer(level_db, inner_db).ravel()
    sound = _render(canvas, times_s, levels_db, spectrum, start_s)
    _label(canvas, "echolocation", start_s + clicks, level_db, spectrum, sound)


def add_burst_pulse(canvas: Canvas) -> None:
    times = control_times(canvas.log_between(0.08, 2.5))
    if canvas.chance(0.2):  # the low, tuneful kind of pilot and killer whales
        shape = spline_shape(canvas) ** canvas.between(0.3, 1)
        rate_hz = canvas.log_between(350, 1_000) * shape
        spectrum = Hump.random(canvas, canvas.log_between(1_800, 9_000), canvas.log_between(9_000, 30_000), (4, 15))
    else:
        drift = canvas.log_between(0.02, 0.4) * canvas.wander(times, canvas.log_between(0.1, 1))
        rate_hz = np.clip(canvas.log_between(130, 1_100) * np.exp(drift), 1.1 * BUZZ_HZ, 1_600)
        spectrum = _broadband(canvas, canvas.log_between(7_000, 60_000))
    _add_pulsed(canvas, "pulsed_call", rate_hz, spectrum)


def add_buzzing_whistle(canvas: Canvas) -> None:
    """An animal close by that buzzes as it whistles."""
    freq_hz = random_shape(canvas, min(canvas.log_between(6_000, 14_000), 0.6 * canvas.top_hz), ())
    whistle_s, level_db = len(freq_hz) * CONTROL_S, canvas.between(25, 75)
    start_s = canvas.start_for(whistle_s)
    add_whistle(
        canvas, freq_hz, start_s, level_db, echoes(canvas, canvas.between(-25, 0), canvas.log_between(0.002, 0.03))
    )
    for _ in range(canvas.rng.integers(1, 3)):
        times = control_times(canvas.log_between(0.1, 0.6))
        rate_hz = np.maximum(canvas.log_between(110, 600) * np.exp(0.3 * canvas.wander(times, 0.3)), 1.05 * BUZZ_HZ)
        spectrum, buzz_s = (
            _broadband(canvas, canvas.log_between(4_000, 20_000)),
            start_s + canvas.between(-0.1, whistle_s),
        )
        _add_pulsed(canvas, "pulsed_call", rate_hz, spectrum, at=(buzz_s, level_db - canvas.between(3, 25)))


def add_contact_call(canvas: Canvas, label: str = "contact_call") -> None:
    """A long, fast, broadband pulse train; a complex one has a low whistle too."""
    times = control_times(canvas.log_between(0.6, 3.0))
    drift = canvas.log_between(0.05, 0.4) * canvas.wander(times, canvas.log_between(0.3, 1.5))
    spectrum = Hump.random(canvas, canvas.log_between(3_000, 20_000), canvas.log_between(70_000, 150_000), (5, 20))
    rate_hz = np.maximum(canvas.log_between(130, 1_200) * np.exp(drift), 1.1 * BUZZ_HZ)
    _add_pulsed(canvas, label, rate_hz, spectrum, voiced=canvas.chance(0.6))


def add_hfpc(canvas: Canvas, label: str = "hfpc") -> None:
    """A high-frequency pulsed call: from about 40 kHz up, at a high and steady pulse rate."""
    times = control_times(canvas.log_between(0.3, 2.0))
    rate_hz = canvas.log_between(400, 2_000) * (1 + canvas.log_between(0.003, 0.04) * canvas.wander(times, 0.5))
    spectrum = Hump.random(canvas, canvas.between(35_000, 60_000), canvas.between(70_000, 140_000), (25, 60))
    _add_pulsed(canvas, label, rate_hz, spectrum, voiced=canvas.chance(0.3))


def _add_pulsed(
    canvas: Canvas,
    label: str,
    rate_hz: np.ndarray,
    spectrum: Hump,
    voiced: bool = False,
    at: tuple[float, float] | None = None,
) -> None:
    """``at`` is a start and a level, which are otherwise random."""
    times, beats = np.arange(len(rate_hz)) * CONTROL_S, pulse_times(rate_hz)
    beats_hz = np.interp(beats, times, rate_hz)
    start_s, loudness_db = at or (canvas.start_for(times[-1]), -7 + canvas.log_between(6, 48))
    shown_db = loudness_db + np.interp(beats, times, swell_db(canvas, times, (0.005, 0.25), canvas.between(0.5, 4)))
    beats += canvas.rng.normal(0, canvas.log_between(0.0002, 0.012), len(beats)) / beats_hz
    level_db = shown_db - _crowding_db(beats_hz) + canvas.rng.normal(0, canvas.between(0, 1.5), len(beats))
    sound = _render(canvas, beats, level_db, spectrum, start_s)
    _label(canvas, label, start_s + beats, shown_db, spectrum, sound)
    if voiced:
        shape = random_shape(canvas, canvas.log_between(2_000, 12_000), ())
        if len(shape) < len(times):
            shape = np.interp(np.linspace(0, len(shape) - 1, len(times)), np.arange(len(shape)), shape)
        response = echoes(canvas, canvas.between(-25, 0), 0.03)
        add_whistle(canvas, shape[: len(times)], start_s, loudness_db + canvas.between(6, 20), response)


def _broadband(canvas: Canvas, low_hz: float) -> Hump:
    return Hump.random(canvas, low_hz, low_hz * canvas.log_between(1.2, 6))


def _crowding_db(rate_hz: np.ndarray) -> np.ndarray:
    """How much higher a frame stands for holding several pulses."""
    return 10 * np.log10(np.maximum(0.375 * FRAME_S * rate_hz, 1))


def _render(canvas: Canvas, times_s: np.ndarray, level_db: np.ndarray, spectrum: Hump, start_s: float) -> Placed:
    slow = len(times_s) < 30 * times_s.max()
    tail_db = canvas.between(-25, -2 if slow else 8)
    for _ in range(canvas.rng.choice([0, 0, 1, 1, 2])):  # reflections whose delays change as the animal swims
        swimming = canvas.log_between(0.02, 0.4) * np.sin(times_s * canvas.between(0.5, 4))
        times_s = np.append(times_s, times_s + canvas.log_between(0.0001, 0.03) * np.exp(swimming))
        level_db = np.append(level_db, level_db - canvas.between(0, 8)) - 1.5
    response = echoes(canvas, tail_db, canvas.log_between(0.0005, 0.05), canvas.log_between(0.001, 0.03))
    sound = canvas.filtered(pulses(canvas, times_s, level_db), spectrum, response), start_s
    canvas.add(*sound)
    return sound


def _label(
    canvas: Canvas, label: str, times_s: np.ndarray, shown_db: np.ndarray, spectrum: Hump, sound: Placed
) -> None:
    visible = (shown_db > VISIBLE_DB) & (times_s >= 0) & (times_s <= canvas.seconds)
    if not visible.any():
        return
    first, last = np.flatnonzero(visible)[[0, -1]]
    snr_db = np.median(shown_db[first : last + 1])
    low_hz, high_hz = spectrum.band_hz(float(np.clip(snr_db + 3, 6, 20)))
    clear = snr_db >= CLEAR_DB and visible.sum() >= 4 and times_s[last] - times_s[first] >= 0.08
    canvas.labels.append(
        {
            "label": label,
            "start_s": times_s[first],
            "end_s": min(times_s[last] + 0.005, canvas.seconds),
            "low_hz": low_hz,
            "high_hz": high_hz,
            "snr_db": snr_db,
            "grade": "clear" if clear else "faint",
            "contour": (np.empty(0), np.empty(0)),
            "pulses_s": times_s[visible],
            "sound": sound,
        }
    )
