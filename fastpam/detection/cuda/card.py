"""One GPU, shared by all the threads of a process. They upload; one thread of its own launches the kernels."""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import cupy
import cupyx
import numpy as np

from fastpam.detection.cuda.batching import Batcher
from fastpam.detection.cuda.requirements import first_line
from fastpam.detection.devices import DeviceError
from fastpam_kernels.cuda.launch import Array

BATCH_SAMPLES = 1 << 27
STAGING_SAMPLES = 1 << 21
MOST_BLOCKS = 32  # on the card at once, however many threads there are

_cards: dict[str, "Card"] = {}
_opening = threading.Lock()


def card_named(device: str) -> "Card":
    with _opening:
        if device not in _cards:
            _cards[device] = Card(device)
        return _cards[device]


@contextmanager
def using(device: str) -> Iterator[None]:
    """Makes a card the current one, and its failures one-line errors."""
    try:
        with cupy.cuda.Device(int(device.removeprefix("cuda:"))):
            yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise DeviceError(f"{device} is out of memory: free some, give it less at once, or use the CPU") from error
    except (RuntimeError, cupy.cuda.compiler.CompileException) as error:
        raise DeviceError(f"{device} failed: {first_line(error)}") from error


class Card:
    def __init__(self, device: str) -> None:
        self.device, self.places = device, threading.Semaphore(MOST_BLOCKS)
        with using(device):
            self.number: int = cupy.cuda.runtime.getDevice()
            self.computing, self._uploading = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
        self._thread = ThreadPoolExecutor(1, f"fastpam-{device}")
        self._batcher = Batcher(self._run_batch, self._thread, BATCH_SAMPLES)

    def run(self, work: Callable[[], Any]) -> Any:
        """On the card's thread and stream."""
        return self._thread.submit(self._computed, work).result()

    def run_batched(self, work: Callable[[list], list], kind: Hashable, samples: int, item: Any) -> Any:
        """The item's own part of what ``work`` makes of it and of other threads' items of its kind."""
        return self._batcher.submit(kind, samples, (work, item)).result()

    def joined(self, held: Array | None, samples: Any, dtype: np.dtype) -> Array:
        """A new array on the card of what is held and then the samples, which are done with when this returns."""
        with using(self.device), self._uploading:
            first = 0 if held is None else len(held)
            joined = cupy.empty(first + len(samples), dtype)
            if first:
                joined[:first] = held
            if not isinstance(samples, np.ndarray):
                joined[first:] = samples
            elif samples.dtype == dtype and samples.flags.c_contiguous and _is_pinned(samples):
                joined[first:].set(samples, self._uploading)
            else:
                self._staged(samples, joined[first:])
            self._uploading.record().synchronize()
        return joined

    def copied(self, samples: Array) -> Array:
        return self.joined(None, samples, samples.dtype)

    def _staged(self, samples: np.ndarray, out: Array) -> None:
        """Through two pinned buffers: one is filled while the other crosses the bus."""
        buffers = cupyx.empty_pinned((2, min(STAGING_SAMPLES, len(samples))), out.dtype)
        sent: list[Any] = []
        for turn, first in enumerate(range(0, len(samples), STAGING_SAMPLES)):
            if turn >= 2:
                sent[turn - 2].synchronize()
            part = samples[first : first + STAGING_SAMPLES]
            staged = buffers[turn % 2, : len(part)]
            staged[:] = part
            out[first : first + len(part)].set(staged, self._uploading)
            sent.append(self._uploading.record())
        for event in sent[-1:]:  # the buffers return to CuPy's pool, where another thread may take them
            event.synchronize()

    def _run_batch(self, batch: list[tuple[Callable[[list], list], Any]]) -> list:
        return self._computed(lambda: batch[0][0]([item for _, item in batch]))

    def _computed(self, work: Callable[[], Any]) -> Any:
        with using(self.device), self.computing:
            try:
                return work()
            finally:
                self.computing.synchronize()  # the caller may now free its arrays, which belong to the other stream


def _is_pinned(samples: np.ndarray) -> bool:
    runtime = cupy.cuda.runtime
    return bool(len(samples)) and runtime.pointerGetAttributes(samples.ctypes.data).type == runtime.memoryTypeHost
