"""With a card these tests run on it. Without one they run on stand-ins, which execute the kernels' own source."""

import functools
import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from fastpam.detection.devices import DeviceError, checked_device


@functools.cache
def _has_card():
    try:
        return bool(checked_device("cuda"))
    except DeviceError:
        return False


@functools.cache
def _stand_in(name):
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{name}.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def _build_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


@pytest.fixture
def cupy(monkeypatch, _build_folder):
    """Import what needs CuPy inside the test. Batches are small, so that a few seconds of audio fill several."""
    if not _has_card():
        if not shutil.which("g++"):
            pytest.skip("there is neither a card nor g++ to build the CUDA kernels for the host")
        host = _stand_in("host_cupy")
        host.build_folder = _build_folder
        vars(host.usage).update(peak=host.usage.bytes, limit=float("inf"), launches=[], downloaded=0, uploaded=[])
        for name in ("cupy", "cupyx"):
            monkeypatch.setitem(sys.modules, name, host)
        _stand_in("host_onnxruntime").install(monkeypatch)
    monkeypatch.setattr("fastpam_kernels.cuda.stft.FFT_SAMPLES", 150_000)
    monkeypatch.setattr("fastpam.detection.cuda.card.STAGING_SAMPLES", 70_001)
    monkeypatch.setattr("fastpam.detection.cuda.evidence.NETWORK_TILES", 5)
    return sys.modules["cupy"]


@pytest.fixture
def stand_in(cupy):
    if _has_card():
        pytest.skip("this looks inside the stand-in for CuPy, and a card is in use")
    return cupy


@pytest.fixture
def card():
    if not _has_card():
        pytest.skip("this needs an NVIDIA GPU")
