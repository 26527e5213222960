"""Runs a network on windows that are fixed to the sample count."""

import math

import numpy as np

from fastpam.detection import merging
from fastpam.detection.backlog import END, START
from fastpam.detection.boxes.network import BoxDetector, Presence
from fastpam.detection.boxes.rows import HIGH, LABEL, LOW, NO_ROWS, SCORE, Merger, detections_of
from fastpam.detection.boxes.tape import Tape
from fastpam.detection.grid import LONG_EVENT_S, MARK_S
from fastpam.detection.settings import Band
from fastpam.detections import Detections

_EDGE = 0.02  # a box that starts within this share of a window was already under way
_SAME_SHARE = 0.5  # of the time that two windows share, as intersection over union, for their boxes to be one call


class WindowStage:
    """``merge`` applies the beluga paper's first rule."""

    def __init__(
        self, network: BoxDetector | Presence, band_hz: Band, min_score: float, merge: bool, tape: Tape
    ) -> None:
        self._network, self._min_score, self._tape = network, min_score, tape
        self._band_hz = band_hz[0], min(band_hz[1], tape.sample_rate / 2)
        self._window = math.ceil(tape.end_s / network.step_s)
        self._clicks = Merger() if merge else None
        self._unended = NO_ROWS  # boxes that the last window's end may have cut short

    @property
    def _start_s(self) -> float:
        return round(self._window * self._network.step_s, 6)

    @property
    def pending_from_s(self) -> float:
        return min(self._clicks.pending_from_s, self._boxes_from_s) if self._clicks else self._boxes_from_s

    @property
    def _boxes_from_s(self) -> float:
        return self._unended[:, START].min(initial=self._start_s)

    def push(self, samples: np.ndarray) -> list[Detections]:
        self._tape.add(samples)
        found = []
        while self._start_s + self._network.window_s <= self._tape.end_s:
            found.append(self._examine())
        return self._finished(found, self._boxes_from_s) if found else []

    def flush(self) -> list[Detections]:
        found = [NO_ROWS]
        while self._start_s < self._tape.end_s:
            found.append(self._examine())
        return self._finished([*found, self._unended], np.inf)

    def _examine(self) -> np.ndarray:
        """Gives the boxes that are now whole: those that start before the next window, and do not run on into it."""
        network, start_s, first = self._network, self._start_s, self._window == 0
        boxes = self._boxes(start_s, first)
        self._window += 1
        self._tape.forget(self._start_s)
        if not (shared_s := network.window_s - network.step_s):
            return boxes
        edge_s, end_s = _EDGE * network.window_s, start_s + network.window_s
        earlier, boxes = _continued(self._unended, boxes, start_s, start_s + shared_s)
        under_way = (boxes[:, START] < start_s + edge_s) & (not first)
        outlasts = boxes[:, END] > start_s + shared_s + edge_s
        wanted = np.where(under_way, outlasts, boxes[:, START] < self._start_s + edge_s)
        boxes[under_way, START] = round(start_s + shared_s, 6)
        boxes = np.concatenate([earlier, boxes[wanted]])
        mark_s = end_s // MARK_S * MARK_S
        too_long = (boxes[:, START] < mark_s - LONG_EVENT_S) & (mark_s > end_s - network.step_s)
        unended = (boxes[:, END] > end_s - 3 * edge_s) & ~too_long
        self._unended = boxes[unended]
        return boxes[~unended]

    def _boxes(self, start_s: float, first: bool) -> np.ndarray:
        network, tape = self._network, self._tape
        samples = tape.read(start_s, start_s + network.window_s)
        boxes = network.boxes(samples, tape.sample_rate, self._min_score, first)
        boxes[:, : END + 1] = np.minimum(boxes[:, : END + 1], len(samples) / tape.sample_rate) + start_s
        boxes[:, LOW : HIGH + 1] = boxes[:, LOW : HIGH + 1].clip(*self._band_hz)
        boxes = boxes[(boxes[:, END] > boxes[:, START] + 1e-3) & (boxes[:, HIGH] > boxes[:, LOW])].round(6)
        return np.column_stack([boxes, np.full(len(boxes), np.nan)])

    def _finished(self, found: list[np.ndarray], now_s: float) -> list[Detections]:
        rows = np.concatenate(found)
        if self._clicks:
            short = merging.is_short(rows)
            rows = np.concatenate([rows[~short], self._clicks.merged(rows[short], now_s)])
        return [detections_of(rows, self._network.model.labels)] if len(rows) else []


def _continued(earlier: np.ndarray, boxes: np.ndarray, from_s: float, to_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Lengthens each earlier box by the one most like it in the time that their windows share. Also gives the rest."""
    earlier = earlier[np.argsort(-earlier[:, SCORE], kind="stable")]
    for box in earlier:
        likeness = _overlap(box[: END + 1].clip(from_s, to_s), boxes[:, : END + 1].clip(from_s, to_s))
        likeness *= (likeness >= _SAME_SHARE) & (boxes[:, LABEL] == box[LABEL])
        likeness *= _overlap(box[LOW : HIGH + 1], boxes[:, LOW : HIGH + 1]).clip(0) * boxes[:, SCORE]
        if likeness.any():
            rest, boxes = boxes[likeness.argmax()], np.delete(boxes, likeness.argmax(), 0)
            box[[END, HIGH, SCORE]] = np.maximum(box, rest)[[END, HIGH, SCORE]]
            box[LOW] = min(box[LOW], rest[LOW])
    return earlier, boxes


def _overlap(span: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union; under 0 for spans that lie apart."""
    common = np.minimum(span[1], others[:, 1]) - np.maximum(span[0], others[:, 0])
    return common / (np.maximum(span[1], others[:, 1]) - np.minimum(span[0], others[:, 0]) + 1e-9)
