"""One time of listening: a source, the pipeline and perhaps a survey, put together."""

import math
import os
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.audio import Recording
from fastpam.detections import Detections
from fastpam.live.events import Event
from fastpam.live.feed import Feed
from fastpam.live.folder import FolderFollower
from fastpam.live.journal import FolderJournal, StreamJournal
from fastpam.live.listener import listen
from fastpam.live.timing import Timekeeper
from fastpam.source import ArraySource
from fastpam.survey import Survey
from fastpam.survey.writing import writable


@dataclass(frozen=True)
class Session:
    """Setting ``stop`` ends it once the samples in hand are analysed and the last calls given."""

    job: Job
    observer: Observer
    stop: threading.Event
    stall_s: float
    survey: str | os.PathLike[str] | None = None
    overwrite: bool = False

    def of_feed(
        self, feed: Feed, name: str, sample_rate: float, channels: int, start: datetime | None
    ) -> Generator[Detections, None, None]:
        nothing = ArraySource(np.empty((0, channels), np.float32), sample_rate)
        start = start and self.job.clock.zoned(start)
        source = "given" if start else "system clock" if math.isfinite(self.stall_s) else None
        stream = Recording(Path(name), sample_rate, channels, 0, "float32", (), nothing, start, source)
        self.job.pieces(stream, name)  # refuses a rate or channel that does not suit
        with ExitStack() as stack:
            journal = StreamJournal(self._opened(stack), stream) if self.survey else None
            timekeeper = Timekeeper(stream, journal.name if journal else name, self.stall_s, self.observer)
            yield from self._calls(timekeeper.events(feed, self.stop), journal)

    def of_folder(self, folder: Path) -> Generator[Detections, None, None]:
        with ExitStack() as stack:
            journal = FolderJournal(self._opened(stack), self.job, folder) if self.survey else None
            follower = FolderFollower(folder, self.job, self.stall_s, self.observer, journal.enrol if journal else None)
            yield from self._calls(follower.events(self.stop), journal)

    def _opened(self, stack: ExitStack) -> Survey:
        return stack.enter_context(writable(self.survey or "", self.job.settings, self.overwrite))

    def _calls(self, events: Iterable[Event], journal: StreamJournal | FolderJournal | None) -> Iterator[Detections]:
        for result in listen(self.job, events):
            if journal and (len(result.found) or result.effort):
                journal.save(result)
            if len(result.found):
                yield result.found
