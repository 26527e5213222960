"""From contours to a table of measurements."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.analysis.conditions import joined
from fastpam.analysis.contours import TurnRule, inflections, shape_class
from fastpam.analysis.levels import measured_levels
from fastpam.analysis.recordings import dated, recordings_of
from fastpam.analysis.selection import selected
from fastpam.analysis.tables import FILE_COLUMNS, DataFrame, TableSource, find, listed, pd, texts
from fastpam.audio.finding import Paths, as_paths
from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.formats.table import unique_names
from fastpam.labels import load

MAX_DURATION_S = 120
_NOT_WHISTLES = {"harmonic", "ignore", "noise", "region", "echolocation", "pulsed_call", "contact_call", "hfpc"}
_IDENTITY = ["file", "channel", "start_s", "end_s", "start_utc", "start_clock", "label", "score"]


@dataclass(frozen=True)
class Whistles:
    """Row ``i`` of ``table`` measures contour ``i`` of ``detections``. ``notes`` say what was left out, and why."""

    table: DataFrame
    detections: Detections
    notes: tuple[str, ...]


def whistle_features(
    source: Detections | Paths,
    *,
    audio: Paths | None = None,
    conditions: TableSource | None = None,
    where: str | Sequence[str] = (),
    turn_hz: float = TurnRule.turn_hz,
    smooth_s: float = TurnRule.smooth_s,
) -> Whistles:
    """Measure every whistle that has a contour.

    Args:
        source: Detections, or the paths of surveys, contour files or tables of contour points.
        audio: recordings or folders of them, for level and SNR, if they are not where the source says.
        conditions: a table whose columns are added, matched by file, by time span or by a whistle's ID.
        where: rules that rows must meet, such as ``"duration_s > 0.2"`` or those of ``PAPER_SELECTION``.
        turn_hz, smooth_s: an inflection is a reversal of more than ``turn_hz``, after a Gaussian of ``smooth_s``.
    """
    rule = TurnRule(turn_hz, smooth_s)
    notes: list[str] = []
    whistles, origins = _gathered(source, notes)
    whistles = _with_files(whistles, pd.DataFrame(whistles.extra))
    recordings = recordings_of(whistles, origins, audio)
    whistles = dated(whistles, recordings)
    table = whistles.to_pandas()[_IDENTITY].assign(
        file=_file_names(whistles, origins),
        **_frequency_features(whistles),
        inflections=np.array([inflections(*contour, rule) for contour in whistles.contours()], int),
        shape=[shape_class(*contour) for contour in whistles.contours()],
        level_dbfs=np.nan,
        snr_db=np.nan,
    )
    if len(set(origins)) > 1:
        table.insert(0, "source", list(map(str, origins)))
    extra = dict(zip(unique_names(whistles.extra, table), whistles.extra.values(), strict=True))
    table = pd.concat([table, pd.DataFrame(extra, table.index)], axis=1)
    if conditions is not None:
        table = joined(table, conditions, notes)
        if not all(whistles.file):
            whistles = _with_files(whistles, table.drop(columns="file"))
            table["file"] = _file_names(whistles, origins)
            recordings = recordings_of(whistles, origins, audio)
    if audio and recordings.faults and not recordings.found:
        raise recordings.faults[0]
    table["level_dbfs"], table["snr_db"] = np.round(measured_levels(whistles, recordings, notes), 2)
    table = selected(table, listed(where), notes)
    return Whistles(table.reset_index(drop=True), whistles[table.index.to_numpy()], tuple(notes))


def _gathered(source: Detections | Paths, notes: list[str]) -> tuple[Detections, list[Path | None]]:
    """The whistles of all sources, and the file that each was read from."""
    loaded: Iterable[tuple[Path | None, Detections]]
    if isinstance(source, Detections):
        loaded = [(None, source)]
    else:
        loaded = ((path, load(path)) for path in {path.resolve(): path for path in as_paths(source)}.values())
    parts = []
    origins: list[Path | None] = []
    passed_over: Counter[str] = Counter()
    for path, found in loaded:
        title = str(path or "the detections")
        found = found[found.extra["review"] != "rejected"] if "review" in found.extra else found
        traced = found.contour_points > 0
        wanted = traced & np.array([label not in _NOT_WHISTLES for label in found.label], bool)
        if not traced.any() and "whistle" in found.label:
            raise FormatError(f"{title}: its whistles have no contours: give the survey, or an export that keeps them")
        passed_over.update(label or "unlabelled" for label in found.label[~wanted])
        parts.append(_in_time_order(found[wanted], title))
        origins += [path] * len(parts[-1])
    if passed_over:
        tally = ", ".join(f"{count:,} {label}" for label, count in passed_over.most_common(10))
        notes.append(f"left out, as other sounds or without a contour: {tally}")
    return Detections.concatenate(parts), origins


def _with_files(whistles: Detections, others: DataFrame) -> Detections:
    """Where contours do not name their recordings, another column may."""
    name = find(others, [*FILE_COLUMNS, "file_2"])
    if not name:
        return whistles
    return whistles.assign(file=[own or other for own, other in zip(whistles.file, texts(others[name]), strict=True)])


def _file_names(whistles: Detections, origins: list[Path | None]) -> list[str | None]:
    """Failing a recording's name, that of the contour file."""
    return [file or (str(origin) if origin else None) for file, origin in zip(whistles.file, origins, strict=True)]


def _in_time_order(found: Detections, title: str) -> Detections:
    """People who trace by hand sometimes double back."""
    time_s, freq_hz, offsets = found.contour_time_s, found.contour_freq_hz, found.contour_offsets
    if not (np.isfinite(time_s).all() and np.isfinite(freq_hz).all()):
        raise FormatError(f"{title}: a contour has a point that is no number")
    order = np.lexsort((time_s, np.repeat(np.arange(len(found)), np.diff(offsets))))
    time_s, freq_hz = time_s[order], freq_hz[order]
    if (longest := (time_s[offsets[1:] - 1] - time_s[offsets[:-1]]).max(initial=0)) > MAX_DURATION_S:
        raise FormatError(f"{title}: a contour lasts {longest:,.0f} s, over {MAX_DURATION_S}: are times in seconds?")
    return replace(found, contour_time_s=time_s, contour_freq_hz=freq_hz)


def _frequency_features(whistles: Detections) -> dict[str, Any]:
    time_s, freq_hz = whistles.contour_time_s, whistles.contour_freq_hz
    first, last = whistles.contour_offsets[:-1], whistles.contour_offsets[1:] - 1
    # Rounded, so that whistles of one length tie in a rank test and at a threshold, wherever they lie in the file.
    duration = np.round(time_s[last] - time_s[first], 5)
    low, high = np.minimum.reduceat(freq_hz, first), np.maximum.reduceat(freq_hz, first)
    areas = np.append(np.diff(time_s) * (freq_hz[1:] + freq_hz[:-1]) / 2, 0)
    areas[last] = 0
    lasting = np.where(duration > 0, time_s[last] - time_s[first], np.nan)
    in_hz = {
        "start_hz": freq_hz[first],
        "end_hz": freq_hz[last],
        "min_hz": low,
        "max_hz": high,
        "mean_hz": np.where(duration > 0, np.add.reduceat(areas, first) / lasting, (low + high) / 2),
        "range_hz": high - low,
        "gradient_hz_per_s": (freq_hz[last] - freq_hz[first]) / lasting,
    }
    return {"duration_s": duration} | {name: np.round(values, 3) for name, values in in_hz.items()}
