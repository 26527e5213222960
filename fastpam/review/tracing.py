"""Contours from a person's hints: a box round a whistle, or a few clicks along it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fastpam.detection.pipeline import Pipeline
from fastpam.pictures import picture
from fastpam.review.calls import NO_CONTOUR, ReviewError
from fastpam.source import Source

LONGEST_S = 30
STEP_S = 0.00533  # between a contour's points, as the whistle network spaces them
_CONTEXT_S = 4  # for the noise floor
_LEAST_SHARE = 0.15  # of the best piece's evidence, for another piece in the same box
_REACH_HZ, _CLICK_REACH_HZ = 3000, 300
_SAME_HZ, _SAME_SHARE = 200, 0.85
_LOUDEST_DB = 25
# In dB: for a step of one bin off the clicks' slope, for each bin away from their curve, and for a change of one bin in
# the step.
_STEP_COST, _STRAY_COST, _BEND_COST = 0.4, 0.3, 1.5
_STEEPEST_BINS = 6


def traced(
    source: Source,
    channel: int,
    span_s: tuple[float, float],
    band_hz: tuple[float, float],
    models: Sequence[Path] = (),
) -> np.ndarray:
    """The model's contour of the one whistle in a box, however faint; empty if it sees none."""
    _refuse_long(span_s)
    settings = {"whistles.min_duration_s": 0.02}
    pipeline = Pipeline("whistles", models=models, band_hz=band_hz, min_score=0, settings=settings)
    first = max(round((span_s[0] - _CONTEXT_S) * source.sample_rate), 0)
    stop = min(round((span_s[1] + _CONTEXT_S) * source.sample_rate), source.frames)
    stream = pipeline.stream(source.sample_rate, first_sample=first)
    pieces = []
    for found in (stream.push(source.read(first, stop)[:, channel - 1]), stream.flush()):
        for score, contour in zip(found.score, found.contours(), strict=True):
            points = within(np.column_stack(contour), span_s, band_hz)
            if len(points) > 1:
                pieces.append(((score + 0.1) * len(points), points))
    pieces.sort(key=lambda piece: -piece[0])
    chosen: list[np.ndarray] = []
    for evidence, points in pieces:
        apart = all(points[-1, 0] < other[0, 0] or points[0, 0] > other[-1, 0] for other in chosen)
        if apart and evidence >= _LEAST_SHARE * pieces[0][0]:
            chosen.append(points)
    return joined(source, channel, chosen)


def within(contour: np.ndarray, span_s: tuple[float, float], band_hz: tuple[float, float]) -> np.ndarray:
    return contour[((contour >= [span_s[0], band_hz[0]]) & (contour <= [span_s[1], band_hz[1]])).all(axis=1)]


def lies_along(piece: np.ndarray, whole: np.ndarray) -> bool:
    if not (len(piece) and len(whole)):
        return False
    errors_hz = np.interp(piece[:, 0], whole[:, 0], whole[:, 1], np.inf, np.inf) - piece[:, 1]
    return bool(np.mean(np.abs(errors_hz) < _SAME_HZ) >= _SAME_SHARE)


def joined(source: Source, channel: int, contours: Sequence[np.ndarray]) -> np.ndarray:
    """One contour, which follows the ridge across the gaps. Where two overlap, the one that starts first holds."""
    whole = NO_CONTOUR
    for contour in sorted(contours, key=lambda contour: contour[0, 0]):
        if len(whole):
            contour = contour[contour[:, 0] > whole[-1, 0] + STEP_S / 2]
            if len(contour) and contour[0, 0] - whole[-1, 0] > 3 * STEP_S:
                whole = np.r_[whole, snapped(source, channel, np.array([whole[-1], contour[0]]))[1:-1]]
        whole = np.r_[whole, contour]
    return whole


def spliced(source: Source, channel: int, contour: np.ndarray, clicks: np.ndarray) -> np.ndarray:
    """The contour, drawn again between the first click and the last. One click beyond an end draws it out to there."""
    if len(clicks) == 1 and len(contour) and not contour[0, 0] <= clicks[0, 0] <= contour[-1, 0]:
        clicks = np.r_[clicks, contour[[0 if clicks[0, 0] < contour[0, 0] else -1]]]
    new = snapped(source, channel, clicks)
    parts = (contour[contour[:, 0] < new[0, 0] - 2 * STEP_S], new, contour[contour[:, 0] > new[-1, 0] + 2 * STEP_S])
    return joined(source, channel, [part for part in parts if len(part)])


def snapped(source: Source, channel: int, clicks: np.ndarray) -> np.ndarray:
    """The loudest smooth path that passes near every click, from the first in time to the last."""
    from scipy.interpolate import PchipInterpolator

    clicks = clicks[np.unique(clicks[:, 0].round(4), return_index=True)[1]]
    span_s = (clicks[0, 0], clicks[-1, 0])
    if span_s[1] - span_s[0] < STEP_S:
        raise ReviewError("click twice or more along the whistle")
    _refuse_long(span_s)
    band_hz = (max(clicks[:, 1].min() - _REACH_HZ, 0), clicks[:, 1].max() + _REACH_HZ)
    steps = round((span_s[1] - span_s[0]) / STEP_S)
    shown = picture(source, channel, span_s, band_hz, columns=2 * steps)
    times_s = np.linspace(*span_s, steps + 1)
    guide_hz = PchipInterpolator(*clicks.T)(times_s)
    if min(shown.levels_db.shape) < 2:
        return np.column_stack([times_s, guide_hz])

    # The spectrogram is sheared so that the clicks' curve runs straight through its middle.
    freqs_hz = shown.freqs_hz()
    bin_hz = freqs_hz[1] - freqs_hz[0]
    offsets = np.arange(-round(_REACH_HZ / bin_hz), round(_REACH_HZ / bin_hz) + 1)
    columns = shown.times_s().searchsorted(times_s - STEP_S / 4).clip(0, len(shown.levels_db) - 1)
    levels_db = np.array(
        [
            np.interp(centre_hz + offsets * bin_hz, freqs_hz, shown.levels_db[column], -np.inf, -np.inf)
            for column, centre_hz in zip(columns, guide_hz, strict=True)
        ]
    )
    merit = levels_db.clip(0, _LOUDEST_DB) - _STRAY_COST * np.abs(offsets) - 1e3 * np.isinf(levels_db)
    clicked = np.rint((clicks[:, 0] - span_s[0]) / (span_s[1] - span_s[0]) * steps).astype(int)
    merit[clicked] -= 20 * (offsets * bin_hz / _CLICK_REACH_HZ) ** 4
    path = _best_path(merit)
    freq_hz = guide_hz + bin_hz * _smoothed(offsets[path] + _peak_shifts(levels_db, path))
    return np.column_stack([times_s, freq_hz.clip(0, source.sample_rate / 2)])


def _best_path(merit: np.ndarray) -> np.ndarray:
    """Viterbi's search over position and step, so that a path keeps its course where another whistle crosses it."""
    frames, width = merit.shape
    moves = np.arange(-_STEEPEST_BINS, _STEEPEST_BINS + 1)
    costs = _BEND_COST * (moves[:, None] - moves) ** 2 + _STEP_COST * moves[:, None] ** 2  # [move, earlier move]
    origins = np.arange(width)[:, None] - moves
    outside = 1e9 * ((origins < 0) | (origins >= width))
    origins = origins.clip(0, width - 1)
    totals = np.repeat(merit[0][:, None], len(moves), axis=1)
    earlier_moves = np.zeros((frames, width, len(moves)), np.int8)
    for frame in range(1, frames):
        options = totals[origins] - costs
        earlier_moves[frame] = options.argmax(axis=2)
        totals = options.max(axis=2) - outside + merit[frame][:, None]
    position, move = np.unravel_index(totals.argmax(), totals.shape)
    path = np.empty(frames, int)
    for frame in reversed(range(frames)):
        path[frame] = position
        position, move = origins[position, move], earlier_moves[frame, position, move]
    return path


def _peak_shifts(levels_db: np.ndarray, path: np.ndarray) -> np.ndarray:
    """From the path to the centre of the power round it, in bins."""
    near = np.arange(-2, 3)
    power = 10 ** (np.take_along_axis(levels_db, (path[:, None] + near).clip(0, levels_db.shape[1] - 1), 1) / 10)
    return power @ near / (power.sum(axis=1) + 10)  # the constant keeps noise from moving it


def _smoothed(values: np.ndarray) -> np.ndarray:
    return np.convolve(np.pad(values, 1, mode="edge"), [0.25, 0.5, 0.25], "valid")


def _refuse_long(span_s: tuple[float, float]) -> None:
    if span_s[1] - span_s[0] > LONGEST_S:
        raise ReviewError(f"a whistle of over {LONGEST_S} s cannot be traced at once")
