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
_TAPS = gaussian_taps()


def heard_moments(model: Model, front_end: BandLevels, tile: Tile) -> list[np.ndarray]:
    """For each label, the steps of a tile in which the network hears it, as rows of ``fastpam_kernels.moments``."""
    if not _holds_region(front_end, tile, model.metadata["thresholds"]["region"]):
        return [np.empty((0, moments.BANDS + 2 * len(front_end.scatter_db)))] * len(model.labels)
    output = model.run(front_end.image(tile)[None])[0, front_end.margin // STRIDE :]
    threshold, present = model.metadata["thresholds"]["moment"], front_end.present
    levels = tile.levels[tile.start - tile.first : tile.stop - tile.first]
    found = []
    for label in range(len(model.labels)):
        rows = moments.find_moments(output, label, threshold, levels, tile.floor, STRIDE, present.start, present.stop)
        if len(rows):
            rows[:, : END + 1] = front_end.grid.time_s(rows[:, : END + 1] + tile.start)
        found.append(rows)
    return found


def _holds_region(front_end: BandLevels, tile: Tile, spreads: float) -> bool:
    """Whether the blurred bands stand over their floor anywhere, in units of a frame's own scatter."""
    bands = len(front_end.scatter_db)
    raised = tile.floor[:bands] + np.float32(spreads) * front_end.scatter_db
    return rises_anywhere(tile.levels, raised, _TAPS)


def link_moments(label: str, rows: np.ndarray) -> Groups:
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
        reach_s = merging.REACH_S + 2 * _DIP_S
        self._backlogs = {
            label: Backlog(functools.partial(link_moments, label), reach_s) for label in classifier.labels
        }

    @property
    def pending_from_s(self) -> float:
        return min(backlog.pending_from_s for backlog in self._backlogs.values())

    def _evidence(self, tile: Tile) -> list[np.ndarray]:
        return heard_moments(self.model, self.front_end, tile)

    def _add(self, heard: list[np.ndarray]) -> None:
        for backlog, rows in zip(self._backlogs.values(), heard, strict=True):
            backlog.add(rows)

    def collect(self, last: bool) -> list[Detections]:
        now_s, calls = self._now_s(last), []
        for label, backlog in self._backlogs.items():
            if found := backlog.finished(now_s):
                calls += self._classifier.calls(label, found, self.front_end.edges_hz)
        return calls
