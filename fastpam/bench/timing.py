"""The harness: rivals take turns, so a machine whose speed drifts treats them alike."""

import math
import time
import tracemalloc
from collections.abc import Callable, Mapping
from typing import Any

Work = Callable[[], Any]


def best_seconds(works: Mapping[str, Work], rounds: int = 5, patience_s: float = 4.0) -> dict[str, float]:
    """Each work's shortest time. The first round warms up; work that has used up its patience sits out the rest."""
    best, spent = dict.fromkeys(works, math.inf), dict.fromkeys(works, 0.0)
    for round_ in range(rounds + 1):
        for name, work in works.items():
            if spent[name] < patience_s:
                began = time.perf_counter()
                work()
                if round_:
                    seconds = time.perf_counter() - began
                    best[name], spent[name] = min(best[name], seconds), spent[name] + seconds
    return best


def peak_megabytes(work: Work) -> float:
    """The most that the work holds in arrays and objects at once. ONNX Runtime's own few megabytes are not seen."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
