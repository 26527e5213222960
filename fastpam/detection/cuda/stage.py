"""The twin of ``SpectralStage``: it keeps a channel's recent samples on the card, and gives its finders evidence."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

from fastpam.detection.cuda.card import card_named
from fastpam.detection.cuda.evidence import find_evidence
from fastpam.detection.cuda.portions import Pace, Portion
from fastpam.detection.finder import Finder
from fastpam.detection.paper_regions import PaperRegionFinder
from fastpam.detection.samples import working_type
from fastpam.detections import Detections
from fastpam_kernels.cuda.launch import Array
from fastpam_kernels.stft import frame_count


class CardStage:
    """The card keeps nothing but samples between launches, so any streams of one ``owner`` can share a launch."""

    def __init__(self, finders: Sequence[Finder], first_sample: int, device: str, owner: Hashable) -> None:
        lead = finders[0]
        self._finders, self._card, self._grid = finders, card_named(device), lead.grid
        self._pace = (Pace.of_windows if isinstance(lead, PaperRegionFinder) else Pace.of_tiles)(lead.step)
        self._kind = (owner, lead.grid, *map(type, finders))
        self._skip = lead.first_frame * lead.grid.hop - first_sample
        self._first = self._done = lead.first_frame  # the frame of the first sample held, and of the next tile
        self._held: Array | None = None

    @property
    def pending_from_s(self) -> float:
        return min(finder.pending_from_s for finder in self._finders)

    def push(self, samples: Any) -> list[Detections]:
        skipped = min(self._skip, len(samples))
        self._skip -= skipped
        if skipped == len(samples):
            return []
        with self._card.places:
            self._held = self._card.joined(self._held, samples[skipped:], working_type(samples.dtype))
            tiles = (self._end - self._pace.ahead - self._done) // self._pace.tile
            if tiles <= 0:
                return []
            stop = self._done + tiles * self._pace.tile
            evidence, first = self._evidence(stop), max(self._first, stop - self._pace.behind)
            self._held, self._first = self._card.copied(self._held[(first - self._first) * self._grid.hop :]), first
        self._hand_over(evidence, stop)
        return [part for finder in self._finders for part in finder.collect(False)]

    def flush(self) -> list[Detections]:
        if (end := self._end) > self._done:
            self._hand_over(self._evidence(end), end)
        self._held = None
        return [part for finder in self._finders for part in finder.collect(True)]

    @property
    def _end(self) -> int:
        """The frame after the last that has arrived."""
        return self._first + frame_count(0 if self._held is None else len(self._held), self._grid.n_fft, self._grid.hop)

    def _evidence(self, stop: int) -> tuple:
        portion = Portion(self._held, self._first, self._done, stop, self._end)
        work = functools.partial(find_evidence, self._finders, self._pace)
        # A portion is filled up to whole cells, which is what counts for a very short one.
        size = len(portion.samples) + self._pace.cell * self._grid.hop
        return self._card.run_batched(work, (self._kind, portion.samples.dtype), size, portion)

    def _hand_over(self, evidence: tuple, stop: int) -> None:
        for finder, own in zip(self._finders, evidence, strict=True):
            finder.take(own, stop)
        self._done = stop
