"""How ``Detections`` show themselves: as a plot, for which their audio is found, and as a table."""

import html
import os
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.audio import find_recordings, open_recording
from fastpam.detection.samples import as_samples
from fastpam.detections import Detections
from fastpam.errors import AudioError, SettingsError
from fastpam.formats.terminal import column_texts
from fastpam.labels.index import RecordingIndex
from fastpam.plotting import draw_source
from fastpam.source import ArraySource, Source
from fastpam.survey import Survey, is_survey

_WHOLE_FILE_S, _MARGIN_S = 30, 0.5


def plot(
    detections: Detections,
    audio: Any = None,
    *,
    ax: Any = None,
    sample_rate: float | None = None,
    file: str | None = None,
    channel: int | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    high_hz: float | None = None,
) -> Any:
    """What ``Detections.plot`` does."""
    name = _chosen_file(detections, audio, file)
    detections = detections[np.array([own == name for own in detections.file], bool)]
    source = _source(audio, name, sample_rate)
    channel = channel or (int(detections.channel.min()) if len(detections) else 1)
    if not 1 <= channel <= source.channels:
        raise SettingsError(f"there is no channel {channel}: the audio has {source.channels}")
    detections, duration_s = detections[detections.channel == channel], source.frames / source.sample_rate
    span_s = (0.0, duration_s)
    if len(detections) and duration_s > _WHOLE_FILE_S and start_s is None and end_s is None:
        span_s = (detections.start_s.min() - _MARGIN_S, np.fmax(detections.start_s, detections.end_s).max() + _MARGIN_S)
    start_s, end_s = span_s[0] if start_s is None else start_s, span_s[1] if end_s is None else end_s
    if not max(start_s, 0) < min(end_s, duration_s):
        raise SettingsError(f"nothing lies from {start_s:g} to {end_s:g} s: the audio lasts {duration_s:g} s")
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(11, 4), layout="constrained")
    draw_source(ax, source, detections, channel=channel, start_s=start_s, end_s=end_s, high_hz=high_hz)
    if name:
        ax.set_title(Path(name).name + f", channel {channel}" * (source.channels > 1), parse_math=False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper right")
    return ax


def notebook_table(detections: Detections, ends: int = 10) -> str:
    """The first and last rows as HTML, without the columns in which nothing is known."""

    count = len(detections)
    numbers = np.arange(count) if count <= 3 * ends else np.r_[:ends, count - ends : count]
    rows = detections[numbers]
    columns = {name: column_texts(values, name) for name, values in rows.columns().items()}
    columns = {name: cells for name, cells in columns.items() if not count or set(cells) != {"-"}}
    if len(rows.contour_time_s):
        columns["contour"] = [f"{points} points" if points else "-" for points in rows.contour_points]

    def line(tag: str, number: object, cells: Any) -> str:
        return f"<tr><th>{number}</th>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    lines = [line("td", number, cells) for number, *cells in zip(numbers, *columns.values(), strict=True)]
    if len(lines) < count:
        lines.insert(ends, line("td", "…", "…" * len(columns)))
    # The class keeps a notebook from typesetting text between dollar signs.
    table = f'<table class="dataframe"><thead>{line("th", "", columns)}</thead><tbody>{"".join(lines)}</tbody></table>'
    summary = html.escape(repr(detections)[1:-1])
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{summary}</p></div>'


def _chosen_file(detections: Detections, audio: Any, file: str | None) -> str | None:
    """One of the rows' own names for a recording, if they have any."""

    names = list(dict.fromkeys(detections.file))
    if file is None and len(names) > 1 and _is_recording(audio):
        file = os.fspath(audio)
    if file is None and len(names) > 1:
        raise SettingsError(f"these detections lie in {len(names):,} files: choose one, as in file={names[0]!r}")
    if file is None or names in ([], [None]):
        return names[0] if names else file
    own_names = {Path(name): name for name in names if name}
    if (path := Path(file) if file in names else RecordingIndex(own_names).named(os.fspath(file))) is None:
        raise SettingsError(f"{file}: none of these detections lies in it; their files are such as {names[0]!r}")
    return own_names[path]


def _is_recording(audio: Any) -> bool:

    return isinstance(audio, str | os.PathLike) and Path(audio).is_file() and not is_survey(audio)


def _source(audio: Any, name: str | None, sample_rate: float | None) -> Source:

    if audio is None:
        if not (name and Path(name).is_file()):
            where = f"{name}: is not there" if name else "these detections name no file"
            raise AudioError(f"{where}: give plot() the recording, its folder, its survey, or samples")
        return open_recording(name)
    if isinstance(audio, Survey):
        return audio.recording(name or "")
    if not isinstance(audio, str | os.PathLike):
        if sample_rate is None:
            raise SettingsError("samples need their sample_rate, in Hz")
        samples = as_samples(audio)
        return ArraySource(samples[:, None] if samples.ndim == 1 else samples, sample_rate)
    if is_survey(audio):
        with Survey(audio) as survey:
            return survey.recording(name or "")
    path = RecordingIndex(find_recordings(audio)).named(name or "") if Path(audio).is_dir() else audio
    if path is None:
        raise AudioError(f"{audio}: holds no recording {name or 'that these detections name'}")
    return open_recording(path)
