"""Hands the boxes of any detector to a classifier and a tracer."""

import dataclasses

import numpy as np

from fastpam.detection.backlog import END, START
from fastpam.detection.boxes.network import BoxTracer, ClipClassifier
from fastpam.detection.boxes.rows import HIGH, LABEL, LOW, NO_ROWS, SCORE, Merger, detections_of, rows_of
from fastpam.detection.boxes.tape import Tape
from fastpam.detection.calls import CLICK_TRAIN
from fastpam.detection.finder import Stage
from fastpam.detections import ABSENCE, Detections

WARM_UP_S = 12  # merging after a detector needs 10 s of that detector's settled boxes


@dataclasses.dataclass(frozen=True)
class Chain:
    """The tracer takes the boxes that have its label."""

    classifier: ClipClassifier | None
    tracer: BoxTracer | None
    min_score: float
    join_s: float  # boxes nearer than this in time are classified as one, as the harmonics of a call must be
    merge: bool  # by the beluga paper's second rule
    labels: list[str]  # a box whose own label is not among them takes the first, until it is classified


class ChainStage:
    def __init__(self, chain: Chain, detectors: list[Stage], tape: Tape) -> None:
        self._chain, self._detectors, self._tape = chain, detectors, tape
        self._views = [network.view for network in (chain.classifier, chain.tracer) if network]
        self._joiner = Merger(chain.join_s) if chain.join_s else None
        # Joined boxes are whole trains already.
        self._clicks = Merger() if chain.merge and not chain.join_s and CLICK_TRAIN in chain.labels else None
        self._waiting = NO_ROWS  # for the rest of their audio
        self._boxes_from_s = self.pending_from_s = -np.inf

    def push(self, samples: np.ndarray) -> list[Detections]:
        self._tape.add(samples)
        found = [part for detector in self._detectors for part in detector.push(samples)]
        now_s = min(detector.pending_from_s for detector in self._detectors)
        if not found and not len(self._waiting) and now_s == self._boxes_from_s:
            return []
        return self._advance(found, now_s, self._tape.end_s)

    def flush(self) -> list[Detections]:
        return self._advance([part for detector in self._detectors for part in detector.flush()], np.inf, np.inf)

    def _advance(self, found: list[Detections], now_s: float, heard_s: float) -> list[Detections]:
        rows, self._boxes_from_s = rows_of(Detections.concatenate(found), self._chain.labels), now_s
        if self._joiner:
            rows, now_s = self._joiner.merged(rows, now_s), self._joiner.pending_from_s
        rows = np.concatenate([self._waiting, rows])
        ready = np.array([all(view.excerpt(*row[:2])[1] <= heard_s for view in self._views) for row in rows], bool)
        rows, self._waiting = self._classified(rows[ready]), rows[~ready]
        self.pending_from_s = now_s = self._waiting[:, START].min(initial=now_s)
        if self._clicks:
            clicks = rows[:, LABEL] == self._chain.labels.index(CLICK_TRAIN)
            rows = np.concatenate([rows[~clicks], self._clicks.merged(rows[clicks], now_s)])
            self.pending_from_s = self._clicks.pending_from_s
        calls = [self._traced(row) for row in rows[rows[:, SCORE] >= self._chain.min_score]]
        self._tape.forget(now_s - max(view.pad_s for view in self._views))
        return calls

    def _classified(self, rows: np.ndarray) -> np.ndarray:
        if not (classifier := self._chain.classifier):
            return rows
        for row in rows:
            samples = self._tape.read(*classifier.view.excerpt(row[START], row[END]))
            chances = classifier.chances(samples, self._tape.sample_rate)[: len(classifier.classes)]
            row[SCORE], row[LABEL] = chances.max().round(3), chances.argmax()
        return rows[np.array(classifier.classes)[rows[:, LABEL].astype(int)] != ABSENCE]

    def _traced(self, row: np.ndarray) -> Detections:
        call, tracer = detections_of(row[None], self._chain.labels), self._chain.tracer
        if not tracer or call.label[0] not in tracer.model.labels:
            return call
        start_s, end_s = tracer.view.excerpt(row[START], row[END])
        freq_hz = tracer.freq_hz(self._tape.read(start_s, end_s), self._tape.sample_rate, row[LOW], row[HIGH]).round(1)
        time_s = np.linspace(call.start_s[0], min(call.end_s[0], end_s), len(freq_hz)).round(6)
        call = call.assign(low_hz=freq_hz.min(), high_hz=freq_hz.max())
        offsets = np.array([0, len(freq_hz)])
        return dataclasses.replace(call, contour_offsets=offsets, contour_time_s=time_s, contour_freq_hz=freq_hz)
