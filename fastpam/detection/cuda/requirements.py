"""Says what is missing before any work starts. Unlike its neighbours, it can be imported without CuPy."""

import contextlib
import functools
import importlib.metadata
import io
from types import ModuleType

from fastpam.detection.devices import SETUP, DeviceError, import_cupy

PROVIDER = "CUDAExecutionProvider"
CUDA_VERSIONS = (12, 13)
RUNTIMES = ("onnxruntime", "onnxruntime-gpu")


def working_card(number: int | None) -> int:
    """The card's number; by default that of CuPy's current one."""
    cupy = import_cupy()
    runtime = cupy.cuda.runtime
    try:
        driver, built_for = runtime.driverGetVersion() // 1000, runtime.runtimeGetVersion() // 1000
        if not driver:
            raise DeviceError("there is no NVIDIA driver on this machine: install one, or use the device cpu")
        if driver < built_for:
            cure = f"run {SETUP} --cuda {driver}, or " if driver in CUDA_VERSIONS else ""
            raise DeviceError(f"CuPy is for CUDA {built_for}, but the driver is for {driver}: {cure}update the driver")
        count = runtime.getDeviceCount()
    except RuntimeError as error:
        cure = "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the device cpu"
        raise DeviceError(f"no NVIDIA GPU can be used ({first_line(error)}): {cure}") from error
    number = runtime.getDevice() if number is None else number
    if number >= count:
        raise DeviceError(f"there is no device cuda:{number}: this machine has {count}, counted from 0")
    _try_libraries(cupy, number)
    return number


@functools.cache
def _try_libraries(cupy: ModuleType, number: int) -> None:
    """CuPy loads NVRTC and cuFFT only when they are first used."""
    try:
        with cupy.cuda.Device(number):
            cupy.cumsum(cupy.fft.rfft(cupy.zeros(16, "float32"))).get()
    except Exception as error:  # CuPy's errors share no narrower base
        raise DeviceError(f"CuPy cannot run on cuda:{number} ({first_line(error)}): run {SETUP}") from error


def installed(distributions: tuple[str, ...]) -> list[str]:
    return [name for name in distributions if any(importlib.metadata.distributions(name=name))]


def cuda_runtime() -> ModuleType:
    """ONNX Runtime, with its CUDA provider's libraries loaded."""
    import onnxruntime

    if len(installed(RUNTIMES)) > 1:
        raise DeviceError(f"{' and '.join(RUNTIMES)} are both installed, and overwrite each other: run {SETUP}")
    if PROVIDER not in onnxruntime.get_available_providers():
        raise DeviceError(f"networks need ONNX Runtime's CUDA provider, which is not installed: run {SETUP}")
    _preload(onnxruntime)
    return onnxruntime


@functools.cache
def _preload(onnxruntime: ModuleType) -> None:
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its complaints among the results
        onnxruntime.preload_dlls()


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
