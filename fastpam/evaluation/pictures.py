"""An evaluation's curves and its worst errors, as pictures."""

import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fastpam import formats
from fastpam.detections import Detections
from fastpam.evaluation.result import Evaluation
from fastpam.formats.cells import plain
from fastpam.formats.destination import opened, refuse_existing
from fastpam.formats.rows import shown
from fastpam.labels import LabelledRecording, required
from fastpam.plotting import draw, draw_detections
from fastpam.source import full_scale

FILES = ("errors.csv", "curves.png", "worst_errors.png")
_PANELS, _COLUMNS = 20, 4
_MARGIN_S, _LONGEST_S = 0.3, 10
_MOST_CLASSES_NAMED = 12
_LEAST_BAND_HZ = 16_000


def refuse_used_folder(folder: str | os.PathLike[str], overwrite: bool) -> None:
    for name in FILES:
        refuse_existing(Path(folder, name), overwrite)


def save(result: Evaluation, folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Write every error as a table, the curves, and a sheet of the worst errors if there is audio."""
    refuse_used_folder(folder, overwrite)
    table, *pictures = (Path(folder, name) for name in FILES)
    formats.write(result.errors, "csv", table, overwrite=overwrite)
    for path, figure in zip(pictures, (curves(result), worst_errors(result)), strict=True):
        with opened(path, binary=True, overwrite=overwrite) as stream:
            figure.savefig(stream, format="png")
    return [table, *pictures]


def curves(result: Evaluation) -> Figure:
    panels = {"class": _precision_recall, "snr": _recall_by_snr, "calibration": _calibration, "noise": _against_noise}
    painters = [paint for table, paint in panels.items() if result.tables.get(table)]
    if any(np.isfinite(row.get("contour_rmse_hz", np.nan)) for row in result.tables.get("noise", ())):
        painters.append(_error_against_noise)
    figure, axes = _sheet(len(painters), 3, (4.4, 3.8))
    for axis, paint in zip(axes, painters, strict=True):
        paint(axis, result)
        axis.grid(alpha=0.3)
        lines = [line for line in axis.lines if line.get_gid()]
        if 0 < len(lines) <= _MOST_CLASSES_NAMED:
            for text in axis.legend(lines, [str(line.get_gid()) for line in lines], fontsize="small").get_texts():
                text.set_parse_math(False)
    return figure


def worst_errors(result: Evaluation) -> Figure:
    """The kinds of error by turns."""
    audible = {one.file: (one, found) for one, found in zip(result.recordings, result.found, strict=True) if one.audio}
    errors = list(itertools.islice((row for row in _by_turns(result.errors) if row.file[0] in audible), _PANELS))
    figure, axes = _sheet(len(errors), _COLUMNS, (4.4, 3.0))
    for axis, error in zip(axes, errors, strict=True):
        _paint_error(axis, error, *audible[error.file[0]])
    key = "Red: the error. Cyan: labels, dotted if they count neither way. Other colours: detections"
    figure.suptitle(key if errors else "There is no audio to draw" if len(result.errors) else "No errors")
    return figure


def _sheet(panels: int, columns: int, inches: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = max(min(panels, columns), 1)
    rows = max(math.ceil(panels / columns), 1)
    figure = Figure(figsize=(max(inches[0] * columns, 8), inches[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, panel + 1) for panel in range(panels)]


def _by_turns(errors: Detections) -> Iterator[Detections]:
    kinds = errors.extra.get("error", np.empty(0, object))
    for turn in itertools.zip_longest(*(np.flatnonzero(kinds == kind) for kind in dict.fromkeys(kinds))):
        yield from (errors[row : row + 1] for row in turn if row is not None)


def _paint_error(axis: Axes, error: Detections, recording: LabelledRecording, found: Detections) -> None:
    audio, channel = recording.audio, error.channel[0]
    assert audio
    start_s = max(min(error.start_s[0], audio.duration_s) - _MARGIN_S, 0)
    end_s = min(error.end_s[0] + _MARGIN_S, start_s + _LONGEST_S, audio.duration_s)
    samples = audio.read(round(start_s * audio.sample_rate), round(end_s * audio.sample_rate))[:, channel - 1]
    high_hz = np.fmin(np.maximum(1.5 * error.high_hz[0], _LEAST_BAND_HZ), audio.sample_rate / 2)
    draw(
        axis, full_scale(samples), audio.sample_rate, found[found.channel == channel], high_hz=high_hz, first_s=start_s
    )

    labels = recording.labels[:0] if recording.is_clip else recording.labels
    labels = labels[(labels.channel == channel) & (labels.end_s >= start_s) & (labels.start_s <= end_s)]
    for line in axis.lines:  # shows where a contour breaks
        line.set(marker="o", markersize=3, markevery=[0, -1], zorder=3)
    first = len(axis.lines)
    draw_detections(axis, labels)
    for line, needed in zip(axis.lines[first:], required(labels), strict=True):
        line.set(color="cyan", linewidth=4 if needed else 2, linestyle="-" if needed else ":", alpha=0.55)
    low_khz, top_khz = np.nan_to_num(error.low_hz[0]) / 1e3, np.fmin(error.high_hz[0], high_hz) / 1e3
    pad_s, pad_khz = 0.015 * (end_s - start_s), 0.02 * high_hz / 1e3
    size = error.end_s[0] - error.start_s[0] + 2 * pad_s, top_khz - low_khz + 2 * pad_khz
    axis.add_patch(
        Rectangle((error.start_s[0] - pad_s, low_khz - pad_khz), *size, fill=False, color="red", linestyle="--")
    )

    kind = error.extra["error"][0]
    what = f"{kind} {error.label[0]}" if kind in ("false", "missed", "surplus") else f"{error.label[0]} {kind}"
    name, value = ("SNR (dB)", error.snr_db[0]) if kind == "missed" else ("score", error.score[0])
    title = f"{shown(what)[:40]}, {name} {shown(plain(round(value, 2)))}\n{shown(Path(recording.file).name)[-48:]}"
    axis.set_title(title, fontsize="small", parse_math=False)


def _precision_recall(axis: Axes, result: Evaluation) -> None:
    for label, curve in result.curves.items():
        axis.plot(curve.recall, curve.precision, marker="o", markevery=[-1] if len(curve.recall) else None, gid=label)
    axis.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02), title="As the threshold falls")


def _recall_by_snr(axis: Axes, result: Evaluation) -> None:
    for label in result.curves:  # keeps each class's colour
        rows = [row for row in result.tables["snr"] if row["label"] == label]
        middles = [(row["snr_from_db"] + row["snr_to_db"]) / 2 for row in rows]
        axis.plot(middles, [row["recall"] for row in rows], marker="o", gid=label)
    axis.set(xlabel="SNR (dB)", ylabel="Recall", ylim=(-0.02, 1.02), title="Recall by SNR")


def _calibration(axis: Axes, result: Evaluation) -> None:
    points = [(row["mean_score"], row["share_right"]) for row in result.tables["calibration"]]
    axis.plot([0, 1], [0, 1], ":", color="grey")
    axis.plot(*zip(*points, strict=True), marker="o", color="black")
    for point, row in zip(points, result.tables["calibration"], strict=True):
        axis.annotate(str(row["detections"]), point, (4, -10), textcoords="offset points", fontsize="small")
    axis.set(xlabel="Score", ylabel="Share right", title="Calibration, with counts")


def _against_noise(axis: Axes, result: Evaluation) -> None:
    rows = result.tables["noise"]
    for name in ("precision", "recall", "map50", "map50_95") if "map50" in rows[0] else ("balanced_accuracy",):
        axis.plot([row["added_noise_db"] for row in rows], [row[name] for row in rows], marker="o", gid=name)
    axis.set(xlabel="Noise floor raised by (dB)", ylim=(-0.02, 1.02), title="Against added noise")


def _error_against_noise(axis: Axes, result: Evaluation) -> None:
    points = [(row["added_noise_db"], row["contour_rmse_hz"]) for row in result.tables["noise"]]
    axis.plot(*zip(*points, strict=True), marker="o", color="black")
    axis.set(
        xlabel="Noise floor raised by (dB)", ylabel="Contour RMSE (Hz)", ylim=(0, None), title="Against added noise"
    )
