"""The call classifier: a network says which kinds of call the regions of a tile hold, moment by moment."""

import functools

import numpy as np

from fastpam.detection import merging
from fastpam.detection.backlog import END, START, Backlog, Groups
from fastpam.detection.front_ends import STRIDE, BandLevels, front_end_for
from fastpam.detection.model import Model
from fastpam.detection.scorer import Scorer
from fastpam.detection.settings import CallSettings
from fastpam.detection.tiled import TiledFinder
from fastpam.detection.tiles import Tile
from fastpam.detections import Detections
from fastpam_kernels import moments
from fastpam_kernels.blur import gaussian_taps
from fastpam_kernels.intervals import group_near
from fastpam_kernels.regions import rises_anywhere

CLICK_TRAIN = "echolocation"
_DIP_S = 0.06  # the network may falter this long within one call
_LULL_DB = -2.0  # against the floor; steady noise seldom falls so low
_TAPS = gaussian_taps()
_BATCH_TILES = 8


class Hearing:
    """Runs the network on the tiles that hold a region: on several at once, which is a fifth faster."""

    def __init__(self, model: Model, front_end: BandLevels) -> None:
        self._model, self._front_end, self._thresholds = model, front_end, model.metadata["thresholds"]
        self._images = np.empty((_BATCH_TILES, *front_end.shape), np.float32)  # a short file touches only the first
        self._waiting: list[Tile] = []
        self._heard: list[list[np.ndarray]] = []

    def add(self, tile: Tile) -> None:
        if _holds_region(self._front_end, tile, self._thresholds["region"]):
            self._front_end.image(tile, self._images[len(self._waiting)])
            own = tile.levels[tile.start - tile.first : tile.stop - tile.first].copy()
            self._waiting.append(Tile(own, tile.floor, tile.start, tile.start, tile.stop))
            if len(self._waiting) == _BATCH_TILES:
                self._run()

    def moments(self) -> list[list[np.ndarray]]:
        """For each such tile since the last call, and each label, rows of ``fastpam_kernels.moments``."""
        if self._waiting:
            self._run()
        heard, self._heard = self._heard, []
        return heard

    def _run(self) -> None:
        for tile, output in zip(self._waiting, self._model.run(self._images[: len(self._waiting)]), strict=True):
            own = output[self._front_end.margin // STRIDE :]
            self._heard.append([self._of_label(own, label, tile) for label in range(len(self._model.labels))])
        self._waiting.clear()

    def _of_label(self, output: np.ndarray, label: int, tile: Tile) -> np.ndarray:
        threshold, bands = self._thresholds["moment"], self._front_end.present
        rows = moments.find_moments(output, label, threshold, tile.levels, tile.floor, STRIDE, bands.start, bands.stop)
        if len(rows):
            rows[:, : END + 1] = self._front_end.grid.time_s(rows[:, : END + 1] + tile.start)
        return rows


def _holds_region(front_end: BandLevels, tile: Tile, spreads: float) -> bool:
    """Whether the blurred bands stand over their floor anywhere, in units of a frame's own scatter."""
    bands = len(front_end.scatter_db)
    raised = tile.floor[:bands] + np.float32(spreads) * front_end.scatter_db
    return rises_anywhere(tile.levels, raised, _TAPS)


def _sounding(rows: np.ndarray) -> np.ndarray:
    """The network is unsure of a lull beside a loud call, but no call is quieter than the sea."""
    chances, powers = np.split(rows[:, moments.BANDS :], 2, axis=1)
    return rows[(chances * powers).sum(1) >= 10 ** (_LULL_DB / 10) * chances.sum(1)]


def link_moments(label: str, rows: np.ndarray) -> Groups:
    rows = rows if label == CLICK_TRAIN else _sounding(rows)  # a train has lulls between its clicks
    runs = Groups(rows, group_near(rows[:, START].copy(), rows[:, END].copy(), _DIP_S, np.inf))
    if label != CLICK_TRAIN:
        return runs
    trains = merging.merge_clicks(np.stack([rows[runs.offsets[:-1], START], rows[runs.offsets[1:] - 1, END]], 1))
    return Groups(rows, runs.offsets[trains.offsets])


class Classifier:
    """A model with its settings, shared by all streams."""

    def __init__(self, model: Model, settings: CallSettings, min_score: float) -> None:
        self.model, self.settings, self.labels, self._min_score = model, settings, model.labels, min_score
        self._scorers = {label: Scorer.of(model, label, moments.CALL_FEATURES) for label in model.labels}

    def finder(self, sample_rate: float, first_sample: int) -> "CallFinder":
        front_end = front_end_for(self.model.metadata["front_end"], sample_rate, first_sample)
        assert isinstance(front_end, BandLevels)
        return CallFinder(self, front_end, first_sample)

    def calls(self, label: str, found: Groups, edges_hz: np.ndarray) -> list[Detections]:
        features, bands, snr_db = moments.describe_calls(*found)
        scores = self._scorers[label](features).round(3)
        low_hz, high_hz = np.clip(edges_hz[bands.T], *self.settings.band_hz).round(1)
        wanted = (scores >= self._min_score) & (high_hz > low_hz)
        if not wanted.any():
            return []
        calls = Detections.build(
            found.rows[found.offsets[:-1], START][wanted],
            end_s=found.rows[found.offsets[1:] - 1, END][wanted],
            low_hz=low_hz[wanted],
            high_hz=high_hz[wanted],
            label=label,
            score=scores[wanted],
            snr_db=snr_db[wanted].round(1),
        )
        return [calls]


class CallFinder(TiledFinder):
    def __init__(self, classifier: Classifier, front_end: BandLevels, first_sample: int) -> None:
        super().__init__(front_end, first_sample)
        self._classifier, self.model, self.front_end = classifier, classifier.model, front_end
        self._hearing = Hearing(self.model, front_end)
        reach_s = merging.REACH_S + 2 * _DIP_S
        self._backlogs = {
            label: Backlog(functools.partial(link_moments, label), reach_s) for label in classifier.labels
        }

    @property
    def pending_from_s(self) -> float:
        return min(backlog.pending_from_s for backlog in self._backlogs.values())

    def _examine(self, tile: Tile) -> None:
        self._hearing.add(tile)

    def _add(self, heard: list[np.ndarray]) -> None:
        for backlog, rows in zip(self._backlogs.values(), heard, strict=True):
            backlog.add(rows)

    def collect(self, last: bool) -> list[Detections]:
        for heard in self._hearing.moments():
            self._add(heard)
        now_s, calls = self._now_s(last), []
        for label, backlog in self._backlogs.items():
            if found := backlog.finished(now_s):
                calls += self._classifier.calls(label, found, self.front_end.edges_hz)
        return calls
