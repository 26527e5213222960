"""Tasks on the workers of a Dask cluster. They read the audio themselves; only rows come back."""

import pickle
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import fastpam
from fastpam.archive.analysis import Advance, analyse, failed
from fastpam.archive.job import Job
from fastpam.archive.tasks import Result, Task
from fastpam.archive.workers import ahead
from fastpam.errors import FastpamError, require

_CONNECT_S = 15
_RECOUNT_S = 5


class Cluster:
    """``scheduler`` is an address such as ``tcp://node1:8786``."""

    def __init__(self, scheduler: str) -> None:
        self._distributed = require("distributed", "cluster")
        self._address = scheduler
        try:
            self._distributed.comm.resolve_address(scheduler)  # a client that fails on this hangs as it is cleared up
            self._client = self._distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FastpamError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
        self._count, self._counted = 1, -float("inf")

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()

    @property
    def count(self) -> int:
        """Workers come and go as a batch system grants them."""
        if time.monotonic() - self._counted > _RECOUNT_S:
            with self._connected():
                self._count, self._counted = max(sum(self._client.nthreads().values()), 1), time.monotonic()
        return self._count

    def results(
        self, job: Job, tasks: Sequence[Task], for_survey: bool, advance: Advance
    ) -> Generator[Result, None, None]:
        def submit(task: Task) -> Any:
            return self._client.submit(_work, packed, pickle.dumps(task), for_survey, pure=False)

        with self._connected():
            # Sent once, as a task, so that the scheduler can make it again if every worker that holds it dies.
            packed = self._client.submit(bytes, pickle.dumps((job, job.settings, fastpam.__version__)))
            for task, future in zip(tasks, ahead(tasks, submit, lambda: self.count), strict=True):
                try:
                    result = future.result()
                except self._distributed.KilledWorker:
                    result = failed(task, "every worker that took it up died")
                advance(task.duration_s)
                yield result

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise FastpamError(f"{self._address}: lost the Dask scheduler") from error
            raise


def _work(packed: bytes, task: bytes, for_survey: bool) -> Result:
    return analyse(_unpacked(packed), pickle.loads(task), for_survey)


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> Job:
    """Once a worker, because loading the networks takes longer than many a task."""
    job, settings, version = pickle.loads(packed)
    if (settings, version) != (job.settings, fastpam.__version__):
        raise FastpamError(f"a worker has other models or another release ({fastpam.__version__}) than this fastpam")
    return job
