"""Independent pieces of work, shared among threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def usable_cores() -> int:
    """A batch system grants fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Any], Any], pieces: Iterable[Any], threads: int | None) -> list[Any]:
    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        return list(pool.map(work, pieces))
