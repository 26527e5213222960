"""Samples handed over by a thread that must not wait for detection."""

import threading
import time
from collections import deque
from typing import NamedTuple

import numpy as np

_ROOM_BYTES = 2**25


class Delivery(NamedTuple):
    """``arrived`` is the system's time; ``backed_up`` says that it was held up by us and not by its source."""

    samples: np.ndarray
    arrived: float
    after_loss: bool = False
    backed_up: bool = False


class Feed:
    """A queue of ``(frames, channels)`` blocks that is bounded in bytes."""

    def __init__(self, room_bytes: int = _ROOM_BYTES) -> None:
        self._waiting: deque[Delivery] = deque()
        self._room = self._free = room_bytes
        self._changed = threading.Condition()
        self._lost = False
        self.closed = False
        self.error: Exception | None = None

    def put(self, samples: np.ndarray) -> None:
        """Waits for room, as a pipe's writer can."""
        with self._changed:
            self._changed.wait_for(lambda: self._free > 0 or self.closed)
            self.offer(samples)

    def offer(self, samples: np.ndarray, after_loss: bool = False) -> None:
        """Drops the samples if there is no room, as a sound card must."""
        with self._changed:
            if self.closed or self._free <= 0:
                self._lost = True
                return
            self._waiting.append(Delivery(samples, self.now(), after_loss or self._lost, self._free < self._room / 2))
            self._free -= samples.nbytes
            self._lost = False
            self._changed.notify_all()

    def close(self, error: Exception | None = None) -> None:
        """What is waiting can still be taken."""
        with self._changed:
            self.closed, self.error = True, self.error or error
            self._changed.notify_all()

    def take(self, most_frames: float, wait_s: float, unless_lost: bool = False) -> list[Delivery] | None:
        """Deliveries with no loss between them (``unless_lost``: or before). Empty if none came; None at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.closed, wait_s)
            if self.closed and not self._waiting:
                return None
            taken: list[Delivery] = []
            while self._waiting and most_frames > 0 and not ((taken or unless_lost) and self._waiting[0].after_loss):
                taken.append(self._waiting.popleft())
                most_frames -= len(taken[-1].samples)
                self._free += taken[-1].samples.nbytes
            self._changed.notify_all()
            return taken

    def now(self) -> float:
        return time.time()

    def pause(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.closed, seconds)
