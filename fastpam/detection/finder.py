"""What a stream asks of the stages that it feeds."""

from typing import Any, Protocol

import numpy as np

from fastpam.detection.frames import FrameFeed
from fastpam.detection.grid import FrameGrid
from fastpam.detection.tiled import TiledFinder
from fastpam.detection.tiles import MOST_STEPS
from fastpam.detections import Detections


class Stage(Protocol):
    """Finds events in the samples of one channel."""

    def push(self, samples: np.ndarray) -> list[Detections]: ...

    def flush(self) -> list[Detections]: ...

    @property
    def pending_from_s(self) -> float:
        """No event that is still to come starts earlier."""
        ...


class Finder(Protocol):
    """Finds events in frames of power. Finders with one grid and step share one transform."""

    @property
    def grid(self) -> FrameGrid: ...

    @property
    def bins(self) -> range: ...

    @property
    def step(self) -> int:
        """Frames come in steps of this many."""
        ...

    @property
    def first_frame(self) -> int: ...

    @property
    def pending_from_s(self) -> float: ...

    def push(self, power: np.ndarray, column: int, last: bool) -> bool:
        """Take frames whose column ``column`` is its first bin. Says whether there may be events to collect."""
        ...

    def take(self, evidence: Any, stop: int) -> None:
        """In place of the frames up to ``stop``, take the evidence that a GPU has found in them."""
        ...

    def collect(self, last: bool) -> list[Detections]: ...


def sharing(finders: list[Finder]) -> list[list[Finder]]:
    """The groups that can share a transform."""
    groups: dict[tuple, list[Finder]] = {}
    for finder in finders:
        groups.setdefault((finder.grid, finder.step, finder.first_frame, isinstance(finder, TiledFinder)), []).append(
            finder
        )
    return list(groups.values())


class SpectralStage:
    """One transform, and the finders that share it."""

    def __init__(self, finders: list[Finder], first_sample: int) -> None:
        lead = finders[0]
        bins = range(min(finder.bins.start for finder in finders), max(finder.bins.stop for finder in finders))
        skip = lead.first_frame * lead.grid.hop - first_sample
        most_steps = MOST_STEPS if isinstance(lead, TiledFinder) else 1
        self._feed = FrameFeed(lead.grid, bins, lead.step, skip, most_steps)
        self._finders = [(finder, finder.bins.start - bins.start) for finder in finders]

    @property
    def pending_from_s(self) -> float:
        return min(finder.pending_from_s for finder, _ in self._finders)

    def push(self, samples: np.ndarray) -> list[Detections]:
        advanced = False
        for power in self._feed.push(samples):
            for finder, column in self._finders:
                advanced |= finder.push(power, column, False)
        return self._collect(False) if advanced else []

    def flush(self) -> list[Detections]:
        power = self._feed.flush()
        for finder, column in self._finders:
            finder.push(power, column, True)
        return self._collect(True)

    def _collect(self, last: bool) -> list[Detections]:
        return [part for finder, _ in self._finders for part in finder.collect(last)]
