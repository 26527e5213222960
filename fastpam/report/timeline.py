"""One axis for all the time that was analysed, and the spectra and calls along it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fastpam.audio.spectra import BAND_EDGES_HZ
from fastpam.detections import Detections
from fastpam.export.presence import UNLABELLED
from fastpam.export.selection import clock_times
from fastpam.intervals import covered_s, lengths, union

COLUMNS = 1000
UTC, CLOCK, UNTIMED = range(3)
# Times on different clocks cannot be compared, so each kind gets a range of keys to itself, as does each untimed file.
_KIND_S, _FILE_S = 1e11, 1e6
_JITTER_S = 1
_WIDEST_GAP_SHARE = 0.04
_BANDS = len(BAND_EDGES_HZ) - 1


class Timeline:
    """True to time, except that a long gap is drawn short: else a winter ashore would squeeze the data out of sight.

    ``spans`` are the analysed stretches as keys, which are seconds. Places on the axis run from 0 to ``COLUMNS``.
    """

    def __init__(self, effort: dict[str, np.ndarray], names: Sequence[str]) -> None:
        self._names, self._numbers = names, {name: number for number, name in enumerate(names)}
        analysed = ~effort["error"].astype(bool)
        stretches = self._spans_of(effort)[analysed]
        spans = union(stretches + np.array([0, _JITTER_S])) - [0, _JITTER_S]
        self.spans = spans[lengths(spans) > 0]
        self.overlap_s = float(lengths(stretches).sum() - lengths(union(stretches)).sum())
        gaps_s = self.spans[1:, 0] - self.spans[:-1, 1]
        drawn_s = np.minimum(gaps_s, _WIDEST_GAP_SHARE * lengths(self.spans).sum())
        self.is_shortened = bool((drawn_s < gaps_s).any())
        ends = np.cumsum(lengths(self.spans) + np.r_[0, drawn_s][: len(self.spans)])
        self.places = np.column_stack([ends - lengths(self.spans), ends]) * (COLUMNS / ends[-1] if len(ends) else 0)
        self.column_s = float(ends[-1] / COLUMNS) if len(ends) else 0.0
        self.calls: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((COLUMNS, _BANDS), np.int32))

    def gaps(self) -> np.ndarray:
        """Between analysed stretches on the same clock."""
        gaps = np.column_stack([self.spans[:-1, 1], self.spans[1:, 0]])
        kinds = kind_of(gaps)
        return gaps[(kinds[:, 0] == kinds[:, 1]) & (kinds[:, 0] != UNTIMED)]

    def analysed(self) -> np.ndarray:
        """Which columns hold any analysed audio."""
        return covered_s(np.arange(COLUMNS)[:, None] + [0.0, 1.0], self.places) > 1e-6

    def counting(self, chunks: Iterable[Detections], labels: Sequence[str]) -> Iterator[Detections]:
        """Hands the chunks on, and counts the calls with these labels by column and by their middle frequency."""
        for chunk in chunks:
            if len(self.spans):
                columns = self._place(self._keys(chunk.columns())).astype(int).clip(0, COLUMNS - 1)
                bands = (BAND_EDGES_HZ.searchsorted(np.nan_to_num((chunk.low_hz + chunk.high_hz) / 2)) - 1).clip(
                    0, _BANDS - 1
                )
                for label in labels:
                    chosen = chunk.label == (None if label == UNLABELLED else label)
                    np.add.at(self.calls[label], (columns[chosen], bands[chosen]), 1)
            yield chunk

    def average_db(self, spectra: Iterable[dict[str, np.ndarray]]) -> np.ndarray:
        """``(COLUMNS, bands)``: the mean power of the spectra in each column, and NaN where there is none."""
        power, seconds = np.zeros((2, COLUMNS, _BANDS))
        for chunk in spectra:
            places = self._place(self._spans_of(chunk))
            first = (places[:, 0] + 1e-6).astype(int).clip(0, COLUMNS - 1)
            widths = np.maximum(np.ceil(places[:, 1] - 1e-6).astype(int).clip(0, COLUMNS) - first, 1)
            rows = np.repeat(np.arange(len(first)), widths)
            columns = first[rows] + np.arange(len(rows)) - np.repeat(np.cumsum(widths) - widths, widths)
            shares = np.minimum(places[rows, 1], columns + 1) - np.maximum(places[rows, 0], columns)
            levels_db = chunk["levels_db"][rows].astype(float)
            weights = np.isfinite(levels_db) * shares.clip(0)[:, None]
            np.add.at(power, columns, weights * np.nan_to_num(10 ** (levels_db / 10)))
            np.add.at(seconds, columns, weights)
        known = (seconds > 0) & (power > 0)
        return 10 * np.log10(np.divide(power, seconds, out=np.full_like(power, np.nan), where=known))

    def name_at(self, place: float) -> str:
        """The time of a place on the axis, in two lines."""
        key = float(np.interp(place, self.places.ravel(), self.spans.ravel()))
        if kind_of(key) == UNTIMED:
            number, seconds = divmod(key - UNTIMED * _KIND_S, _FILE_S)
            return f"{self._names[int(number)][-18:]}\n{seconds:.0f} s"
        day, time = str(time_of(key)).split("T")
        return f"{day}\n{time if self.column_s < 2 else time[:5]}{' UTC' if kind_of(key) == UTC else ' (clock)'}"

    def _keys(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        times = clock_times(columns)
        keys = times.view(np.int64) / 1e6 + CLOCK * _KIND_S * np.isnat(columns["start_utc"])
        untimed = np.isnat(times)
        numbers = np.array([self._numbers.get(name, 0) for name in columns["file"][untimed]])
        keys[untimed] = UNTIMED * _KIND_S + numbers * _FILE_S + columns["start_s"][untimed]
        return keys

    def _spans_of(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        keys = self._keys(columns)
        return np.column_stack([keys, keys + (columns["end_s"] - columns["start_s"])])

    def _place(self, keys: np.ndarray) -> np.ndarray:
        return np.interp(keys, self.spans.ravel(), self.places.ravel())


def kind_of(keys: np.ndarray | float) -> np.ndarray:
    return np.minimum(np.rint(keys / _KIND_S), UNTIMED)


def time_of(key: float) -> np.datetime64:
    return np.datetime64(round(key - float(kind_of(key)) * _KIND_S), "s")
