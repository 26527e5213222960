"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.extending import register_jitable

# Everything in fastmath except the promises that there is no NaN or infinity: recordings hold both.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, serial and without the GIL; cached on disk where some cache folder is writable."""
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def filler(function: Callable[..., Any]) -> Any:
    """A kernel that makes no arrays. It counts no references, so it compiles, starts and takes rows faster."""
    return kernel(function, _nrt=False)


def part(function: Callable[..., Any]) -> Any:
    """For what makes no arrays, and only the kernels of its own file call. It compiles in half the time."""
    return register_jitable(**_OPTIONS, _nrt=False)(function)
