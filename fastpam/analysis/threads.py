"""Independent pieces of work, shared among threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def in_threads(work: Callable[[Any], Any], pieces: Iterable[Any], threads: int | None) -> list[Any]:
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        return list(pool.map(work, pieces))
