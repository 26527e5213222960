"""Puts a scene together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import SettingsError, unknown
from fastpam.simulation import broadband_confusers, calls, tonal_confusers
from fastpam.simulation.canvas import Canvas
from fastpam.simulation.contours import Contour
from fastpam.simulation.masking import grade_covered_faint
from fastpam.simulation.sea import Background, lay_background, record
from fastpam.simulation.whistles import add_whistles

RATE_LIMITS_HZ = (16_000, 1_000_000)
LENGTH_LIMITS_S = (0.5, 600.0)
_TYPICAL_S = 5.0  # the counts and chances below are for a scene of this length

Sound = Callable[[Canvas], None]
_CONFUSERS: dict[Sound, float] = {
    broadband_confusers.shrimp: 0.35,
    broadband_confusers.rain: 0.05,
    broadband_confusers.cavitation: 0.16,
    broadband_confusers.knocks: 0.15,
    broadband_confusers.lone_clicks: 0.15,
    broadband_confusers.rushes: 0.18,
    tonal_confusers.machinery: 0.2,
    tonal_confusers.singing_propeller: 0.04,
    tonal_confusers.pings: 0.14,
    tonal_confusers.sonar: 0.11,
    tonal_confusers.boing: 0.03,
    tonal_confusers.resonances: 0.07,
    tonal_confusers.song: 0.12,
    tonal_confusers.squeaks: 0.07,
}


@dataclass(frozen=True)
class Cast:
    """Who is heard: chances of whistling and of calling, the share of low voices, and the mean counts of calls."""

    whistling: float
    low_voiced: float
    calling: float
    calls: dict[Sound, float]
    most_whistles: int = 22


_DOLPHIN_CALLS: dict[Sound, float] = {
    calls.add_click_train: 1.4,
    calls.add_burst_pulse: 1.0,
    calls.add_buzzing_whistle: 0.25,
    calls.add_sperm_whale: 0.06,
    partial(calls.add_contact_call, label="pulsed_call"): 0.1,
    partial(calls.add_hfpc, label="pulsed_call"): 0.1,
}
_BELUGA_CALLS: dict[Sound, float] = {
    partial(calls.add_click_train, buzz_label="echolocation", porpoises=0): 0.6,
    calls.add_contact_call: 0.55,
    calls.add_hfpc: 0.65,
}
CASTS = {
    "dolphins": Cast(0.6, 0.25, 0.65, _DOLPHIN_CALLS),
    "whistlers": Cast(0.9, 0.25, 0.4, _DOLPHIN_CALLS),
    "soloists": Cast(0.95, 0, 0.3, _DOLPHIN_CALLS, most_whistles=5),
    "clickers": Cast(0.3, 0.3, 0.95, _DOLPHIN_CALLS, most_whistles=6),
    "belugas": Cast(0.3, 0.8, 0.9, _BELUGA_CALLS, most_whistles=6),
    "storm": Cast(0, 0, 0.9, {broadband_confusers.crackle: 1.0, broadband_confusers.hiss: 0.5}),
    "nobody": Cast(0, 0, 0, {}),
}


@dataclass(frozen=True)
class Materials:
    """Outside data to build scenes from. Without any, seas and contours are synthetic."""

    backgrounds: Sequence[Background] = ()
    contours: Sequence[Contour] = ()


@dataclass(frozen=True)
class Scene:
    samples: np.ndarray
    sample_rate: int
    labels: Detections  # with a `grade`: a "clear" call must be found, a "faint" one counts neither way


def simulate(
    seed: int | Sequence[int] = 0,
    *,
    seconds: float = 10.0,
    sample_rate: int = 96_000,
    cast: str = "dolphins",
    materials: Materials | None = None,
    grade_covered: bool = True,
) -> Scene:
    """A scene with exact labels. The same arguments give the same scene.

    Without ``grade_covered``, a call that a louder sound covers keeps its grade; training judges that frame by frame.
    """
    if cast not in CASTS:
        raise unknown("cast", cast, CASTS)
    for name, value, (low, high) in (("rate", sample_rate, RATE_LIMITS_HZ), ("length", seconds, LENGTH_LIMITS_S)):
        if not low <= value <= high:
            raise SettingsError(f"a scene's {name} must be from {low:g} to {high:g}, not {value:g}")
    materials, players = materials or Materials(), CASTS[cast]
    canvas = Canvas(np.random.default_rng(seed), sample_rate, np.zeros(round(seconds * sample_rate), np.float32))
    if canvas.chance(0.08) and cast != "belugas":
        canvas.cutoff_hz = canvas.between(0.35, 0.9) * sample_rate / 2
    if canvas.chance(0.5):
        canvas.folding = canvas.between(0.5, 0.58)
    lay_background(canvas, materials.backgrounds)
    for confuser, chance in _CONFUSERS.items():
        if canvas.chance(chance):
            confuser(canvas)
    for _ in range(max(1, round(seconds / _TYPICAL_S))):
        if canvas.chance(players.whistling):
            count = round(canvas.log_between(1, players.most_whistles))
            add_whistles(canvas, count, materials.contours, canvas.chance(players.low_voiced))
        if canvas.chance(players.calling):
            for call, mean in players.calls.items():
                for _ in range(canvas.rng.poisson(mean)):
                    call(canvas)
    if grade_covered:
        grade_covered_faint(canvas)
    return Scene(record(canvas), sample_rate, labels_of(canvas))


def labels_of(canvas: Canvas) -> Detections:
    rows = canvas.labels
    names = ("start_s", "end_s", "low_hz", "high_hz", "label", "snr_db")
    columns = {name: [row[name] for row in rows] for name in names}
    grades = np.array([row["grade"] for row in rows], object)
    return Detections.build(**columns, grade=grades, contours=[row["contour"] for row in rows]).sorted()
