"""Swaps ONNX Runtime's CPU wheel for its GPU wheel. An extra can only add, and the two overwrite each other's files."""

import importlib.metadata
import importlib.util
import subprocess
import sys
import tempfile

from fastpam.detection.cuda.requirements import CUDA_VERSIONS, PROVIDER, RUNTIMES, installed
from fastpam.detection.devices import SETUP, DeviceError
from fastpam.errors import SettingsError

_RUNTIME_RELEASES = {12: ">=1.21,<1.27", 13: ">=1.27"}
_CHECK = f"import cupy, onnxruntime; assert {PROVIDER!r} in onnxruntime.get_available_providers()"


def install_gpu(cuda: int) -> None:
    """Into the running Python. Nothing is removed until all that replaces it has been fetched."""
    if cuda not in CUDA_VERSIONS:
        raise SettingsError(f"the CUDA version must be {' or '.join(map(str, CUDA_VERSIONS))}, not {cuda}")
    if not importlib.util.find_spec("pip"):
        raise DeviceError(f"this Python has no pip: run {sys.executable} -m ensurepip, and then {SETUP} again")
    numpy = f"numpy=={importlib.metadata.version('numpy')}"  # Numba works only with certain releases
    wanted = [f"cupy-cuda{cuda}x[ctk]>=14", f"onnxruntime-gpu[cuda,cudnn]{_RUNTIME_RELEASES[cuda]}", numpy]
    rivals = installed(("cupy", *(f"cupy-cuda{version}x" for version in CUDA_VERSIONS), *RUNTIMES))
    with tempfile.TemporaryDirectory() as folder:
        _pip("nothing was changed", "download", "--dest", folder, *wanted)
        if rivals:
            _pip(f"run {SETUP} again", "uninstall", "--yes", *rivals)
        _pip(f"run {SETUP} again", "install", "--no-index", "--find-links", folder, "--no-warn-conflicts", *wanted)
    if subprocess.run([sys.executable, "-c", _CHECK], check=False).returncode:
        raise DeviceError("CuPy and ONNX Runtime were installed, but do not load: see the message above")


def _pip(outcome: str, *arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", *arguments], stdout=sys.stderr, check=False).returncode:
        raise DeviceError(f"pip {arguments[0]} failed: {outcome}")
