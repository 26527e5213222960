"""Names of devices, and which one an array lies on. Nothing here touches CUDA until a card is named or met."""

import re
from types import ModuleType
from typing import Any

import numpy as np

from fastpam.errors import FastpamError, unknown

CPU = "cpu"
SETUP = "fastpam setup-gpu"
_DLPACK_CUDA, _DLPACK_MANAGED = 2, 13


class DeviceError(FastpamError):
    """The GPU cannot be used, whatever the recording."""


def import_cupy() -> ModuleType:
    try:
        import cupy
    except ImportError as error:
        cause = "is not installed" if error.name == "cupy" else "cannot be loaded"
        raise DeviceError(f"the GPU needs CuPy, which {cause}: run {SETUP}") from error
    return cupy


def checked_device(device: str) -> str:
    """``cpu``, or ``cuda:N`` for a card that works."""
    name = str(device).lower()
    if name == CPU:
        return name
    if not (named := re.fullmatch(r"cuda(?::([0-9]{1,3}))?", name)):
        raise unknown("device", str(device), [CPU, "cuda", "cuda:1"])
    from fastpam.detection.cuda.requirements import working_card

    return f"cuda:{working_card(int(named[1]) if named[1] else None)}"


def is_on_card(array: Any) -> bool:
    if hasattr(type(array), "__dlpack_device__"):
        return array.__dlpack_device__()[0] in (_DLPACK_CUDA, _DLPACK_MANAGED)
    return hasattr(array, "__cuda_array_interface__")


def as_cupy(array: Any) -> Any:
    """A CuPy view of any library's array on a card."""
    cupy = import_cupy()
    if isinstance(array, cupy.ndarray):
        return array
    return cupy.from_dlpack(array) if hasattr(array, "__dlpack__") else cupy.asarray(array)


def settled(array: Any) -> Any:
    """The CuPy view, once the caller's stream has written it: fastpam's own streams do not wait for that one."""
    array = as_cupy(array)
    with array.device:
        import_cupy().cuda.get_current_stream().synchronize()
    return array


def device_of(array: Any) -> str:
    return f"cuda:{as_cupy(array).device.id}" if is_on_card(array) else CPU


def on_host(array: Any) -> np.ndarray:
    return as_cupy(array).get() if is_on_card(array) else array
