"""Received levels, and the tones with which a recorder checks its own."""

import numpy as np

from fastpam.audio.runs import Run
from fastpam.audio.soundtrap import is_soundtrap
from fastpam.detection.devices import on_host
from fastpam.detections import Detections
from fastpam.source import Source, full_scale

_BLOCK_FRAMES = 2**15
_TAPERED_SHARE = 0.05
_TONES_END_S = 10
_STEADY_HZ, _STEADY_OVER_S, _STEADY_SHARE = 20, 0.05, 0.6


def received_levels(source: Source, found: Detections, full_scale_db: float) -> np.ndarray:
    """The RMS level within each row's box of time and frequency, in dB re 1 uPa."""
    boxes = zip(found.channel, found.start_s, found.end_s, found.low_hz, found.high_hz, strict=True)
    power = np.array([_mean_square(source, *box) for box in boxes])
    return np.round(full_scale_db + 10 * np.log10(np.where(power > 0, power, np.nan)), 1)


def without_calibration_tones(run: Run, found: Detections) -> Detections:
    """A SoundTrap opens each recording with a series of tones, steadier than any whistle."""
    first = run.pieces[0]
    early = np.flatnonzero(found.start_s + first.start_s < _TONES_END_S)
    if first.offset or not len(early) or not is_soundtrap(first.recording.path):
        return found
    return found[np.delete(np.arange(len(found)), [row for row in map(int, early) if _is_steady(*found.contour(row))])]


def _is_steady(time_s: np.ndarray, freq_hz: np.ndarray) -> bool:
    """Judged piecewise, because the tracker may link the steps of the series."""
    if len(time_s) < 2:
        return False
    later_hz = np.interp(time_s + _STEADY_OVER_S, time_s, freq_hz)
    return bool(np.mean(np.abs(later_hz - freq_hz) < _STEADY_HZ) > _STEADY_SHARE)


def _mean_square(source: Source, channel: int, start_s: float, end_s: float, low_hz: float, high_hz: float) -> float:
    rate = source.sample_rate
    start, stop = max(round(start_s * rate), 0), min(round(end_s * rate), source.frames)
    if stop - start < 2:
        return np.nan
    count = -(-(stop - start) // _BLOCK_FRAMES)
    length = (stop - start) // count
    # A short taper keeps loud low noise out of the band, and weighs nearly all of the call alike.
    ramp = np.minimum(np.arange(length) + 0.5, length - 0.5 - np.arange(length)) / (_TAPERED_SHARE * length)
    window = (np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2).astype(np.float32)
    n_fft = 1 << (length - 1).bit_length()
    band = slice(max(int(low_hz * n_fft / rate), 1), int(np.ceil(high_hz * n_fft / rate)) + 1)
    energy = 0.0
    for first in range(start, start + count * length, length):
        samples = full_scale(on_host(source.read(first, first + length)[:, channel - 1]))
        energy += np.square(np.abs(np.fft.rfft((samples - samples.mean()) * window, n_fft)[band])).sum(dtype=float)
    return 2 * energy / (n_fft * count * np.square(window).sum(dtype=float))
