"""The one way that kernels are compiled."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.extending import register_jitable

# Everything in fastmath except the promises that there is no NaN or infinity: recordings hold both.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def _on_roomy_stack(work: Callable[..., Any], *arguments: Any) -> Any:
    """CPython maps and unmaps 16 kB of frames each time that calls cross the end of such a chunk, and Numba's deep
    recursion loses a fifth of its time to that. This frame claims just over 512 kB, so its chunk has as much to spare.
    """
    return work(*arguments)


_on_roomy_stack.__code__ = _on_roomy_stack.__code__.replace(co_stacksize=1 << 16)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, serial and without the GIL; cached on disk where some cache folder is writable."""
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    compiled.compile = functools.partial(_on_roomy_stack, compiled.compile)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def filler(function: Callable[..., Any]) -> Any:
    """A kernel that makes no arrays. It counts no references, so it compiles, starts and takes rows faster."""
    return kernel(function, _nrt=False)


def part(function: Callable[..., Any]) -> Any:
    """For what makes no arrays, and only the kernels of its own file call. It compiles in half the time."""
    return register_jitable(**_OPTIONS, _nrt=False)(function)
