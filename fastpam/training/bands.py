"""Chooses a band for clips whose labels state none."""

import numpy as np

from fastpam import images
from fastpam.training.data import common_top_hz, rate_of, samples_of
from fastpam.training.excerpts import Excerpt
from fastpam.training.plan import Recordings

_STEPS = 256
_HEARD_DB = 6.0  # between a band's loud moments and its usual level; noise alone gives about half


def heard_band_hz(data: Recordings, calls: list[Excerpt]) -> tuple[float, float]:
    """Up to where the calls stand out of their clips, or as high as most recordings go."""
    top_hz, tops = 0.91 * common_top_hz(data), []
    for call in calls:
        rate = rate_of(call.recording)
        n_fft = 2 * round(_STEPS * rate / 2 / top_hz)
        samples = samples_of(call.recording, call.channel, call.start_s, min(call.end_s, call.start_s + 10))
        power = images.spectrogram(samples, n_fft=n_fft)[:, :_STEPS]
        power = power[: len(power) // 4 * 4, : power.shape[1] // 4 * 4]
        if len(power) >= 16:
            levels = images.decibels(power.reshape(len(power) // 4, 4, -1, 4).mean((1, 3)))
            usual, loud = np.quantile(levels, [0.25, 0.98], 0)
            lift = np.maximum(loud - usual - _HEARD_DB, 0) * (loud > loud.max() - 60)
            if lift.any():
                tops.append(4 * (1 + np.searchsorted(np.cumsum(lift), 0.95 * lift.sum())) * rate / n_fft)
    high_hz = min(top_hz, 1.2 * np.quantile(tops, 0.85)) if 2 * len(tops) > len(calls) else top_hz
    return round(high_hz / 50), round(high_hz)
