"""Tasks on the threads of this machine."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Protocol

from fastpam.archive.analysis import Advance, analyse
from fastpam.archive.job import Job
from fastpam.archive.tasks import Result, Task
from fastpam.errors import SettingsError
from fastpam.threads import usable_cores

# Tasks handed out ahead for each worker: enough to keep it busy behind a slow one, few enough for flat memory.
AHEAD = 4


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def results(
        self, job: Job, tasks: Sequence[Task], for_survey: bool, advance: Advance
    ) -> Generator[Result, None, None]:
        """One a task, in order. ``advance`` is told of each further stretch of seconds, from any thread."""
        ...


class Threads:
    def __init__(self, count: int | None = None) -> None:
        if count is not None and count < 1:
            raise SettingsError(f"threads must be 1 or more, not {count}")
        self.count = count or usable_cores()

    def results(
        self, job: Job, tasks: Sequence[Task], for_survey: bool, advance: Advance
    ) -> Generator[Result, None, None]:
        stopped = threading.Event()

        def work(task: Task) -> Result:
            left_s = task.duration_s

            def step(seconds: float) -> None:
                nonlocal left_s
                if stopped.is_set():
                    raise CancelledError
                seconds = min(seconds, left_s)
                left_s -= seconds
                advance(seconds)

            result = analyse(job, task, for_survey, step)
            advance(left_s)
            return result

        if min(self.count, len(tasks)) < 2:
            yield from map(work, tasks)
            return
        pool = ThreadPoolExecutor(self.count, "fastpam")
        try:
            for future in ahead(tasks, lambda task: pool.submit(work, task), lambda: self.count):
                yield future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def ahead(tasks: Iterable[Task], submit: Callable[[Task], Any], workers: Callable[[], int]) -> Iterable[Any]:
    """The tasks' futures in order, each once a few later ones have been submitted too."""
    futures: deque[Any] = deque()
    for task in tasks:
        futures.append(submit(task))
        while len(futures) > AHEAD * workers():
            yield futures.popleft()
    while futures:
        yield futures.popleft()
