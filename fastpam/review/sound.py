"""An excerpt made fit to listen to."""

import io

import numpy as np
import soundfile
import soxr

from fastpam.review.calls import ReviewError
from fastpam.source import Source, full_scale

PLAYED_RATE = 48_000
LONGEST_PLAYED_S = 60
_PEAK, _FADE_S, _SKIRT_HZ = 0.5, 0.01, 300


def playable(
    source: Source, channel: int, span_s: tuple[float, float], band_hz: tuple[float, float], slowed: float
) -> bytes:
    """A WAV file of the band alone, ``slowed`` times as long and as low, at an even loudness."""
    rate = source.sample_rate
    start, stop = (
        round(seconds * rate) for seconds in (span_s[0], min(span_s[1], span_s[0] + LONGEST_PLAYED_S / slowed))
    )
    samples = full_scale(source.read(max(start, 0), max(min(stop, source.frames), 0))[:, channel - 1])
    if len(samples) < 2:
        raise ReviewError("there is no audio there to play")
    length = 1 << (len(samples) - 1).bit_length()
    freq_hz = np.fft.rfftfreq(length, 1 / rate)
    gain = (np.minimum(freq_hz - band_hz[0], band_hz[1] - freq_hz) / _SKIRT_HZ).clip(0, 1).astype(np.float32)
    samples = np.fft.irfft(np.fft.rfft(_faded(samples - samples.mean(), rate / slowed), length) * gain)[: len(samples)]
    played = soxr.resample(samples, rate / slowed, PLAYED_RATE)
    # Clicks can stand 40 dB over a whistle, so the rarest peaks are clipped rather than let them set the level.
    level = max(np.quantile(np.abs(played), 0.999), 1e-9) if len(played) else 1
    wav = io.BytesIO()
    soundfile.write(wav, (played * _PEAK / 2 / level).clip(-_PEAK, _PEAK), PLAYED_RATE, "PCM_16", format="WAV")
    return wav.getvalue()


def _faded(samples: np.ndarray, rate: float) -> np.ndarray:
    from_end = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    return samples * np.minimum(from_end / (_FADE_S * rate), 1).astype(np.float32)
