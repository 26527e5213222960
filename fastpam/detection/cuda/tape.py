"""The twin of ``Tape``: a stream's recent samples, on the card and as they were stored."""

from typing import Any

import cupy

from fastpam.detection.boxes.tape import Tape
from fastpam.detection.cuda.card import card_named
from fastpam.detection.samples import working_type


class CardTape(Tape):
    def __init__(self, sample_rate: float, first_sample: int, device: str) -> None:
        super().__init__(sample_rate, first_sample)
        self._card = card_named(device)

    def add(self, samples: Any) -> None:
        kept = self._samples[self._first - self._origin :]
        self._samples, self._origin = self._card.joined(kept, samples, working_type(samples.dtype)), self._first
        self._stop += len(samples)
        if self._samples.dtype.kind == "f":
            self._card.run(lambda: cupy.nan_to_num(self._samples, copy=False, posinf=0, neginf=0))
