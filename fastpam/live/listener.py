"""From a live source's events to results."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from fastpam.archive.analysis import sampled_spectra
from fastpam.archive.job import Job
from fastpam.archive.tasks import REACH_S, Result, Stretch
from fastpam.audio.runs import Piece, Run
from fastpam.audio.spectra import CELL_S, SpectralSampler
from fastpam.detections import Detections
from fastpam.live.events import Block, Event


def listen(job: Job, events: Iterable[Event]) -> Iterator[Result]:
    """Calls come as soon as they are finished; effort and spectra every half minute, and at each break."""
    streams: dict[Hashable, _Unbroken] = {}
    for event in events:
        if isinstance(event, Block):
            if event.recorder not in streams:
                streams[event.recorder] = _Unbroken(job, event)
            yield streams[event.recorder].push(event)
        elif event.recorder in streams:
            yield streams.pop(event.recorder).flush()


class _Unbroken:
    """One run while it is being recorded. As a ``Source`` it serves its latest samples, for received levels."""

    def __init__(self, job: Job, first: Block) -> None:
        self._job = job
        self.sample_rate, self.channels = first.piece.recording.sample_rate, first.piece.recording.channels
        self.frames = 0
        self._numbers = np.array(job.channels or range(1, self.channels + 1))
        self._stream = job.pipeline.stream(sample_rate=self.sample_rate, channels=len(self._numbers))
        self._sampler = SpectralSampler(self.sample_rate, self._numbers[0])
        self._pieces: list[Piece] = []
        self._latest: deque[tuple[int, np.ndarray]] = deque()
        self._accounted = 0

    def push(self, block: Block) -> Result:
        self._remember(block)
        chosen = block.samples[:, self._numbers - 1] if self._job.channels else block.samples
        cell = round(CELL_S * self.sample_rate)
        return self._result(self._stream.push(chosen), self.frames - self.frames % cell)

    def flush(self) -> Result:
        return self._result(self._stream.flush(), self.frames)

    def read(self, start: int, stop: int) -> np.ndarray:
        parts = [samples[max(start - first, 0) : max(stop - first, 0)] for first, samples in self._latest]
        return np.concatenate(parts)

    def _remember(self, block: Block) -> None:
        piece = block.piece._replace(offset=self.frames)
        if self._pieces and _extends(last := self._pieces[-1], piece):
            self._pieces[-1] = last._replace(recording=piece.recording, frames=last.frames + piece.frames)
        else:
            self._pieces.append(piece)
        self._sampler.see(self.frames, block.samples)
        if self._job.calibration_db is not None:
            self._latest.append((self.frames, block.samples))
        oldest = self.frames - REACH_S * self.sample_rate
        while self._pieces[0].offset + self._pieces[0].frames < oldest:
            del self._pieces[0]
        while len(self._latest) > 1 and self._latest[1][0] < oldest:
            self._latest.popleft()
        self.frames += piece.frames

    def _result(self, found: Detections, account_to: int) -> Result:
        run = Run(self._pieces, self.frames)
        pieces = run.between(self._accounted, account_to)
        self._accounted = account_to
        found = self._job.finished(run, found.assign(channel=self._numbers[found.channel - 1]), self)
        return Result(found, list(map(Stretch.of, pieces)), list(sampled_spectra(self._sampler, pieces)))


def _extends(earlier: Piece, later: Piece) -> bool:
    if (earlier.name, earlier.first_frame + earlier.frames) != (later.name, later.first_frame):
        return False
    if not earlier.start or not later.start:
        return True
    return abs((later.start - earlier.start).total_seconds() - (later.start_s - earlier.start_s)) < 1e-3
