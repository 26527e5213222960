"""Blocks of samples in, finished detections out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastpam.detection.devices import device_of
from fastpam.detection.finder import Stage
from fastpam.detection.samples import as_samples, working_type
from fastpam.detections import EMPTY, Detections
from fastpam.errors import AudioError


class Channels(NamedTuple):
    stages: list[list[Stage]]
    slice_frames: int  # of a large block at a time, which bounds the evidence that waits to be linked


class Stream:
    """One continuous recording. One thread at a time may use it; its channels are analysed apart.

    If its first block lies on a GPU, it is analysed there.
    """

    def __init__(self, opened: Callable[[str], Channels], device: str, min_score: float) -> None:
        self._opened, self._device, self._min_score = opened, device, min_score
        self._channels, self._slice = opened(device)
        if not self._channels:
            raise AudioError("a stream needs at least one channel")
        self._dtype: np.dtype | None = None
        self._ended = False

    @property
    def pending_from_s(self) -> float:
        """Every detection that starts before this has been given."""
        return min(stage.pending_from_s for stages in self._channels for stage in stages)

    def push(self, block: Any) -> Detections:
        """Take ``(frames,)`` or ``(frames, channels)`` samples, and give the calls that are now known to have ended.

        The block is neither changed nor kept.
        """
        block = self._checked(block)
        found = []
        for first in range(0, len(block), self._slice):
            for channel, stages in enumerate(self._channels):
                samples = block[first : first + self._slice, channel]
                for stage in stages:
                    if parts := stage.push(samples):
                        found.append((channel, parts))
        return self._gathered(found) if found else EMPTY

    def flush(self) -> Detections:
        """End the stream, and give the calls that are left."""
        if self._ended:
            return EMPTY
        self._ended = True
        stages = [(channel, stage) for channel, own in enumerate(self._channels) for stage in own]
        return self._gathered([(channel, stage.flush()) for channel, stage in stages])

    def _checked(self, block: Any) -> np.ndarray:
        if self._ended:
            raise AudioError("this stream has been flushed: open a new one")
        if type(block) is not np.ndarray or block.dtype is not self._dtype:
            block = as_samples(block)
            if self._dtype is not None and working_type(block.dtype) != working_type(self._dtype):
                raise AudioError(f"this stream began with {self._dtype} samples, and cannot go on with {block.dtype}")
            if not isinstance(block, np.ndarray):
                self._move_to(device_of(block))
            self._dtype = block.dtype
        shaped = block[:, None] if block.ndim == 1 else block
        if shaped.shape[1:] != (len(self._channels),):
            raise AudioError(f"a block must have the shape (frames, {len(self._channels)}), not {block.shape}")
        return shaped

    def _move_to(self, device: str) -> None:
        if device != self._device:
            if self._dtype is not None:
                raise AudioError(f"this stream began on the device {self._device}, and cannot go on with {device}")
            self._channels, self._slice = self._opened(device)
            self._device = device

    def _gathered(self, found: list[tuple[int, list[Detections]]]) -> Detections:
        parts = (part.assign(channel=channel + 1) if channel else part for channel, own in found for part in own)
        calls = Detections.concatenate(parts)
        wanted = calls.score >= self._min_score
        return (calls if wanted.all() else calls[wanted]).sorted()
