"""Detections as columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastpam.errors import require

# Each column's type, and the value that stands for "unknown".
COLUMNS: dict[str, tuple[Any, Any]] = {
    "file": (object, None),
    "channel": (np.int32, 1),
    "start_s": (np.float64, np.nan),
    "end_s": (np.float64, np.nan),
    "low_hz": (np.float64, np.nan),
    "high_hz": (np.float64, np.nan),
    "label": (object, None),
    "score": (np.float64, np.nan),
    "snr_db": (np.float64, np.nan),
    "start_utc": ("datetime64[us]", np.datetime64("NaT", "us")),
    "start_clock": ("datetime64[us]", np.datetime64("NaT", "us")),
}


ABSENCE = "absence"  # the class of sound that holds no call


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """One row a call. Times count from the start of the file, channels from 1.

    The contour of row ``i`` is ``contour_offsets[i]:contour_offsets[i + 1]`` of ``contour_time_s`` and
    ``contour_freq_hz``; it is empty for calls without one. ``extra`` holds any further columns.
    """

    file: np.ndarray
    channel: np.ndarray
    start_s: np.ndarray
    end_s: np.ndarray
    low_hz: np.ndarray
    high_hz: np.ndarray
    label: np.ndarray
    score: np.ndarray
    snr_db: np.ndarray
    start_utc: np.ndarray
    start_clock: np.ndarray
    contour_offsets: np.ndarray
    contour_time_s: np.ndarray
    contour_freq_hz: np.ndarray
    extra: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        start_s: Any = (),
        *,
        contours: Sequence[tuple[Any, Any]] | None = None,
        contour_offsets: Any = None,
        contour_time_s: Any = (),
        contour_freq_hz: Any = (),
        **columns: Any,
    ) -> "Detections":
        """From columns or single values; those left out are unknown, and other names go to ``extra``.

        Contours come flat with their offsets, or as one ``(time_s, freq_hz)`` pair a row.
        """
        rows = len(start_s)
        columns["start_s"] = start_s
        if contours:
            contour_offsets = np.cumsum([0, *(len(times) for times, _ in contours)])
            contour_time_s, contour_freq_hz = (np.concatenate(part) for part in zip(*contours, strict=True))
        known = {name: _column(columns.pop(name, blank), rows, dtype) for name, (dtype, blank) in COLUMNS.items()}
        return cls(
            **known,
            contour_offsets=_column(0 if contour_offsets is None else contour_offsets, rows + 1, np.int64),
            contour_time_s=np.asarray(contour_time_s, np.float64),
            contour_freq_hz=np.asarray(contour_freq_hz, np.float64),
            extra={name: _column(values, rows) for name, values in columns.items()},
        )

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> "Detections":
        """The rows of all parts, in order. An extra column is unknown in the parts that lack it."""
        filled = [part for part in parts if len(part)]
        if len(filled) < 2:
            return filled[0] if filled else EMPTY
        flat = [*COLUMNS, "contour_time_s", "contour_freq_hz"]
        lengths = np.concatenate([[0], *(part.contour_points for part in filled)])
        examples = {name: values for part in filled for name, values in part.extra.items()}
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in filled]) for name in flat},
            contour_offsets=np.cumsum(lengths),
            extra={name: _joined_extra(filled, name, example) for name, example in examples.items()},
        )

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, which: Any) -> "Detections":
        """The rows chosen by a number, slice, mask or array of numbers."""
        rows = np.arange(*which.indices(len(self))) if isinstance(which, slice) else np.arange(len(self))[which]
        rows = np.atleast_1d(rows)
        starts = self.contour_offsets[rows]
        lengths = self.contour_offsets[rows + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        points = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Detections(
            **{name: getattr(self, name)[rows] for name in COLUMNS},
            contour_offsets=offsets,
            contour_time_s=self.contour_time_s[points],
            contour_freq_hz=self.contour_freq_hz[points],
            extra={name: values[rows] for name, values in self.extra.items()},
        )

    def __eq__(self, other: object) -> bool:
        """Whether every value is the same; unknown equals unknown."""
        if not isinstance(other, Detections):
            return NotImplemented
        mine, theirs = self._arrays(), other._arrays()
        return mine.keys() == theirs.keys() and all(
            np.array_equal(values, theirs[name], equal_nan=values.dtype.kind == theirs[name].dtype.kind != "O")
            for name, values in mine.items()
        )

    def __repr__(self) -> str:
        labels, counts = np.unique(self.label.astype(str), return_counts=True)
        tally = ", ".join(f"{count} {label}" for label, count in zip(labels, counts, strict=True))
        return f"<Detections: {tally or 'none'}>"

    @property
    def contour_points(self) -> np.ndarray:
        """How many points each row's contour has."""
        return np.diff(self.contour_offsets)

    def columns(self) -> dict[str, np.ndarray]:
        """Every column by name, without the contours."""
        return {name: getattr(self, name) for name in COLUMNS} | self.extra

    def contour(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Views of one row's times in seconds and frequencies in Hz."""
        row = range(len(self))[row]
        points = slice(self.contour_offsets[row], self.contour_offsets[row + 1])
        return self.contour_time_s[points], self.contour_freq_hz[points]

    def contours(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return map(self.contour, range(len(self)))

    def assign(self, **columns: Any) -> "Detections":
        """A copy with columns set, each to an array or to one value. Other names go to ``extra``."""
        rows = len(self)
        known = {name: _column(values, rows, COLUMNS[name][0]) for name, values in columns.items() if name in COLUMNS}
        extra = {name: _column(values, rows) for name, values in columns.items() if name not in COLUMNS}
        return replace(self, **known, extra=self.extra | extra)

    def shifted(self, seconds: Any) -> "Detections":
        """A copy with ``seconds`` (one value, or one a row) added to every time within the file."""
        seconds = _column(seconds, len(self), np.float64)
        return replace(
            self,
            start_s=self.start_s + seconds,
            end_s=self.end_s + seconds,
            contour_time_s=self.contour_time_s + np.repeat(seconds, self.contour_points),
        )

    def sorted(self) -> "Detections":
        """In order of start time; files keep the order in which they first appear."""
        if len(self) < 2:
            return self
        order: dict[str, int] = {}
        files = [order.setdefault(name, len(order)) for name in self.file]
        ties = (self.label.astype(str), self.high_hz, self.low_hz, self.end_s, self.channel)
        return self[np.lexsort((*ties, self.start_s, np.array(files)))]

    def to_pandas(self) -> Any:
        """A DataFrame of the columns, without the contours."""
        table = require("pandas", "analysis").DataFrame(self.columns())
        table["start_utc"] = table["start_utc"].dt.tz_localize("UTC")
        return table

    def plot(
        self,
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
        """Draw one file's calls over its spectrogram, on ``ax`` or a new Matplotlib axis, and return the axis.

        ``audio`` is needed where the rows' ``file`` is not a path: give the recording, its folder, the survey, or
        samples with their ``sample_rate``. ``file`` chooses among several. A long file is cut to its calls.
        """
        from fastpam.notebook import plot

        span = {"start_s": start_s, "end_s": end_s, "high_hz": high_hz}
        return plot(self, audio, ax=ax, sample_rate=sample_rate, file=file, channel=channel, **span)

    def _repr_html_(self) -> str:
        from fastpam.notebook import notebook_table

        return notebook_table(self)

    def _arrays(self) -> dict[str, np.ndarray]:
        contours = ("contour_offsets", "contour_time_s", "contour_freq_hz")
        return self.columns() | {name: getattr(self, name) for name in contours}


def _column(values: Any, rows: int, dtype: Any = None) -> np.ndarray:
    column = np.asarray(values, dtype)
    if column.dtype.kind == "U":
        column = column.astype(object)
    if column.ndim == 0:
        return column.repeat(rows)
    if column.shape != (rows,):
        raise ValueError(f"a column of shape {column.shape} does not fit {rows} rows")
    return column


def _joined_extra(parts: list[Detections], name: str, example: np.ndarray) -> np.ndarray:
    blank = np.nan if example.dtype.kind in "fiu" else None
    return np.concatenate([_column(part.extra.get(name, blank), len(part)) for part in parts])


EMPTY = Detections.build()
