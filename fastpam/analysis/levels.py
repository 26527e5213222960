"""A whistle's level and signal-to-noise ratio, measured along its contour in the recording."""

import numpy as np

import fastpam
from fastpam.analysis.recordings import Recordings
from fastpam.detections import Detections
from fastpam.errors import AudioError
from fastpam.source import Source

FRAME_S = 1024 / 96_000  # the paper's, kept at every sample rate so that an SNR means the same at each
_RIDGE = np.array([-1, 0, 1])
_FLANK = np.arange(4, 16)  # bins beyond the sweep; a Hann window leaks into the nearer ones


def level_and_snr(source: Source, channel: int, time_s: np.ndarray, freq_hz: np.ndarray) -> tuple[float, float]:
    """In dB re a full-scale sine, and in dB over the noise beside it. NaN if the contour lies outside the audio."""
    rate = source.sample_rate
    hop = max(round(FRAME_S * rate / 2), 2)
    n_fft = 2 * hop
    start = max(round(time_s[0] * rate) - hop, 0)
    stop = min(max(round(time_s[-1] * rate) + hop, start + n_fft), source.frames)
    if stop - start < n_fft or time_s[-1] < 0 or not 1 <= channel <= source.channels:
        return np.nan, np.nan
    power = fastpam.spectrogram(source.read(start, stop)[:, channel - 1], n_fft=n_fft, hop=hop)
    centres = (start + hop * np.arange(1, len(power) + 1)) / rate
    before, bins, after = (
        np.interp(centres + side * hop / rate, time_s, freq_hz) * n_fft / rate for side in (-1, 0, 1)
    )
    ridge = np.round(bins).astype(int)[:, None]
    reach = _FLANK + np.round(np.abs(after - before) / 2).astype(int)[:, None]
    # At the edge of the spectrum, the other flank stands in.
    below = np.where(ridge - reach > 1, ridge - reach, ridge + reach)
    above = np.where(ridge + reach < hop, ridge + reach, ridge - reach)
    signal = np.take_along_axis(power, (ridge + _RIDGE).clip(0, hop), 1).max(axis=1)
    # The median passes over other whistles; that of noise's power is ln 2 of its mean.
    noise = np.median(np.take_along_axis(power, np.hstack([below, above]).clip(0, hop), 1), axis=1) / np.log(2)
    usable = (bins > 0) & (bins < hop) & (signal > 0) & (noise > 0) & np.isfinite(signal + noise)
    if not usable.any():
        return np.nan, np.nan
    signal_db, noise_db = (10 * np.log10(values[usable], dtype=float).mean() for values in (signal, noise))
    return signal_db - 20 * np.log10(n_fft / 4), signal_db - noise_db


def measured_levels(whistles: Detections, recordings: Recordings, notes: list[str]) -> np.ndarray:
    """``(2, whistles)``: levels and SNRs, unknown where there is no sound to measure."""
    results = np.full((len(whistles), 2), np.nan)
    if faults := recordings.faults:
        total = len(faults) + len(recordings.found)
        notes.append(f"no level or SNR in {len(faults):,} of {total:,} recordings ({faults[0]})")
    for recording, rows in recordings.found:
        try:
            results[rows] = [level_and_snr(recording, whistles.channel[row], *whistles.contour(row)) for row in rows]
        except AudioError as error:
            notes.append(f"no level or SNR for {len(rows):,} whistles ({error})")
        else:
            if outside := np.isnan(results[rows, 0]).sum():
                notes.append(f"no level or SNR for {outside:,} whistles that lie outside the sound of {recording.path}")
    return results.T
