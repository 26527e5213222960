"""The one way that CUDA kernels are compiled and launched."""

import functools
from typing import Any, TypeAlias

import cupy
import cupyx
import numpy as np

from fastpam_kernels.cuda.sources import BLOCK_THREADS, C_TYPES, signatures, source

Array: TypeAlias = Any  # a cupy.ndarray
_ELEMENTS = {np.dtype(dtype): name for name, dtype in C_TYPES.items()}


class Kernel:
    """CuPy passes whatever bytes it is given, so arguments are first held against the kernel's own signature."""

    def __init__(self, file: str, name: str) -> None:
        self._file, self._name, self._kinds = file, name, signatures(file)[name]

    def __call__(self, threads: int, *arguments: Any, element: Any = np.float32) -> None:
        """The kernel's first parameter is given ``threads``. None is a null pointer."""
        if not threads:
            return
        types = C_TYPES | {"T": np.dtype(element).type, "Tile": np.int64}
        passed: list[Any] = []
        for kind, value in zip(self._kinds, list[Any]((threads, *arguments)), strict=True):
            if not kind.endswith("*"):
                value = types[kind](value)
            elif value is not None and not (value.dtype == types[kind[:-1]] and value.flags.c_contiguous):
                raise TypeError(f"argument {len(passed)} of {self._name} must be a C-ordered {kind}")
            passed.append(value)
        function = _function(self._file, self._name, _ELEMENTS[np.dtype(element)], cupy.cuda.runtime.getDevice())
        function((-(-int(threads) // BLOCK_THREADS),), (BLOCK_THREADS,), tuple(passed))

    def rows(self, groups: int, threads_each: int, fields: int, *arguments: Any) -> tuple[np.ndarray, np.ndarray]:
        """Run a kernel whose threads each find some rows: once to count them, and once to write them in order.

        Gives the rows on the host, and the offsets at which those of each group of threads start.
        """
        threads = groups * threads_each
        offsets = np.zeros(groups + 1, np.int64)
        if not threads:
            return np.empty((0, fields)), offsets
        counts = cupy.zeros(threads, np.int64)
        self(threads, counts, None, *arguments)
        ends = cupy.cumsum(counts)
        offsets[1:] = ends[threads_each - 1 :: threads_each].get()
        if not offsets[-1]:
            return np.empty((0, fields)), offsets
        rows = cupy.zeros((int(offsets[-1]), fields), np.float64)
        self(threads, ends, rows, *arguments)
        return rows.get(out=cupyx.empty_pinned(rows.shape, rows.dtype)), offsets


@functools.cache
def _function(file: str, name: str, element: str, device: int) -> Any:
    return cupy.RawModule(code=source(file, element), options=("--std=c++17",)).get_function(name)
