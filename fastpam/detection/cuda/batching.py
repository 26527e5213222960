"""Lets the requests of many threads share one launch."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple


class _Request(NamedTuple):
    kind: Hashable
    size: int
    item: Any
    answer: Future


class Batcher:
    """Nothing waits for a batch to fill: whatever has arrived while the last one ran makes up the next."""

    def __init__(self, work: Callable[[list[Any]], Sequence[Any]], worker: Executor, largest: int) -> None:
        self._work, self._worker, self._largest = work, worker, largest
        self._waiting: list[_Request] = []
        self._lock = threading.Lock()

    def submit(self, kind: Hashable, size: int, item: Any) -> Future:
        """Items of one kind go together while their sizes add up to the largest at most."""
        request = _Request(kind, size, item, Future())
        with self._lock:
            self._waiting.append(request)
        self._worker.submit(self._run_next)
        return request.answer

    def _run_next(self) -> None:
        if not (batch := self._next_batch()):
            return
        try:
            answers = list(zip(batch, self._work([request.item for request in batch]), strict=True))
        except BaseException as error:  # or the threads that wait would do so for ever
            for request in batch:
                request.answer.set_exception(error)
        else:
            for request, answer in answers:
                request.answer.set_result(answer)

    def _next_batch(self) -> list[_Request]:
        batch: list[_Request] = []
        with self._lock:
            waiting, self._waiting, size = self._waiting, [], 0
            for request in waiting:
                if not batch or (request.kind == batch[0].kind and size + request.size <= self._largest):
                    batch.append(request)
                    size += request.size
                else:
                    self._waiting.append(request)
        return batch
