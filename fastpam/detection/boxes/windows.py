"""Runs a network on windows that are fixed to the sample count."""

import math

import numpy as np

from fastpam.detection import merging
from fastpam.detection.backlog import END, START
from fastpam.detection.boxes.network import BoxDetector, Presence
from fastpam.detection.boxes.rows import HIGH, LOW, NO_ROWS, Merger, detections_of
from fastpam.detection.boxes.tape import Tape
from fastpam.detection.settings import Band
from fastpam.detections import Detections

_EDGE = 0.02  # a box that starts within this share of a window was already under way


class WindowStage:
    """``merge`` applies the beluga paper's first rule."""

    def __init__(
        self, network: BoxDetector | Presence, band_hz: Band, min_score: float, merge: bool, tape: Tape
    ) -> None:
        self._network, self._min_score, self._tape = network, min_score, tape
        self._band_hz = band_hz[0], min(band_hz[1], tape.sample_rate / 2)
        self._window = math.ceil(tape.end_s / network.step_s)
        self._clicks = Merger() if merge else None

    @property
    def _start_s(self) -> float:
        return round(self._window * self._network.step_s, 6)

    @property
    def pending_from_s(self) -> float:
        return self._clicks.pending_from_s if self._clicks else self._start_s

    def push(self, samples: np.ndarray) -> list[Detections]:
        self._tape.add(samples)
        found = []
        while self._start_s + self._network.window_s <= self._tape.end_s:
            found.append(self._examine())
        return self._finished(found, self._start_s) if found else []

    def flush(self) -> list[Detections]:
        found = [NO_ROWS]
        while self._start_s < self._tape.end_s:
            found.append(self._examine())
        return self._finished(found, np.inf)

    def _examine(self) -> np.ndarray:
        """Keeps what starts before the next window does, and the rest of what outlasted the window before."""
        network, tape, start_s, first = self._network, self._tape, self._start_s, self._window == 0
        samples = tape.read(start_s, start_s + network.window_s)
        boxes = network.boxes(samples, tape.sample_rate, self._min_score, first)
        if shared_s := network.window_s - network.step_s:
            edge_s = _EDGE * network.window_s
            under_way = (boxes[:, START] < edge_s) & (not first)
            wanted = np.where(under_way, boxes[:, END] > shared_s + edge_s, boxes[:, START] < network.step_s + edge_s)
            boxes[under_way, START] = shared_s
            boxes = boxes[wanted]
        boxes[:, : END + 1] = np.minimum(boxes[:, : END + 1], len(samples) / tape.sample_rate) + start_s
        boxes[:, LOW : HIGH + 1] = boxes[:, LOW : HIGH + 1].clip(*self._band_hz)
        boxes = boxes[(boxes[:, END] > boxes[:, START] + 1e-3) & (boxes[:, HIGH] > boxes[:, LOW])].round(6)
        self._window += 1
        tape.forget(self._start_s)
        return np.column_stack([boxes, np.full(len(boxes), np.nan)])

    def _finished(self, found: list[np.ndarray], now_s: float) -> list[Detections]:
        rows = np.concatenate(found)
        if self._clicks:
            short = merging.is_short(rows)
            rows = np.concatenate([rows[~short], self._clicks.merged(rows[short], now_s)])
        return [detections_of(rows, self._network.model.labels)] if len(rows) else []
