"""Waveforms of tones and pulse trains at stated levels over the floor."""

import numpy as np

from fastpam.simulation.canvas import FRAME_S, Canvas, amplitude

CONTROL_S = 0.001  # the step of the curves that steer a sound


def control_times(duration_s: float) -> np.ndarray:
    return np.arange(max(3, round(duration_s / CONTROL_S))) * CONTROL_S


def tone(canvas: Canvas, freq_hz: np.ndarray, level_db: np.ndarray, overtones_db: list | None = None) -> np.ndarray:
    """A tone that follows two control curves. Overtones are in dB over it, each a number or a curve."""
    edges = np.round(np.arange(len(freq_hz)) * CONTROL_S * canvas.sample_rate).astype(np.int64)
    counts = np.diff(edges)
    since = (np.arange(edges[-1]) - edges[:-1].repeat(counts)).astype(np.float32)

    def upsampled(curve: np.ndarray) -> np.ndarray:
        """Straight lines between the control points, a value a sample."""
        starts, slopes = curve[:-1].astype(np.float32), (np.diff(curve) / counts).astype(np.float32)
        return starts.repeat(counts) + slopes.repeat(counts) * since

    cycles = np.cumsum(upsampled(freq_hz), dtype=float) / canvas.sample_rate
    phase = (2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)
    unit = np.sqrt(6 / (FRAME_S * canvas.sample_rate))  # the amplitude whose bin holds as much as the noise
    sound = np.zeros(len(phase), np.float32)
    for number, relative_db in enumerate([0, *(overtones_db or [])], 1):
        audible = np.clip((canvas.folding - number * freq_hz / canvas.sample_rate) / 0.01, 0, 1)
        if not audible.any():
            break
        envelope = unit * amplitude(level_db + relative_db) * audible
        envelope[[0, -1]] = 0
        offset = np.float32(canvas.between(0, 2 * np.pi))
        sound += upsampled(envelope) * np.sin(number * phase + offset)
    return sound


def pulse_times(rate_hz: np.ndarray) -> np.ndarray:
    """When pulses fall if their rate follows a control curve."""
    count = np.concatenate([[0], np.cumsum(rate_hz[:-1])]) * CONTROL_S
    return np.interp(np.arange(int(count[-1]) + 1), count, np.arange(len(count)) * CONTROL_S)


def pulses(canvas: Canvas, times_s: np.ndarray, level_db: np.ndarray) -> np.ndarray:
    """Impulses between samples, each of which alone lifts a frame by ``level_db`` over the noise."""
    position = np.maximum(times_s, 0) * canvas.sample_rate + 4
    taps = position.astype(np.int64)[:, None] + np.arange(-3, 5)
    distance = taps - position[:, None]
    height = amplitude(level_db) * np.sqrt(0.375 * FRAME_S * canvas.sample_rate)
    weights = np.sinc(distance) * np.cos(np.pi * distance / 8) * height[:, None]
    return np.bincount(taps.ravel(), weights.ravel()).astype(np.float32)


def swell_db(canvas: Canvas, times: np.ndarray, edge_s: tuple[float, float], fading_db: float) -> np.ndarray:
    """A level curve with a median of 0 dB that rises, fades in and out on the way, and dies away."""
    rise, fall = (min(canvas.log_between(*edge_s), 0.4 * times[-1]) for _ in range(2))
    edges = np.minimum(1, (times + CONTROL_S) / rise) * np.minimum(1, (times[-1] - times + CONTROL_S) / fall)
    level = 20 * np.log10(edges) + fading_db * canvas.wander(times, canvas.log_between(0.06, 0.6))
    return level - np.median(level)
