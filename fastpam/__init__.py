"""Passive acoustic monitoring of toothed whales: classified calls and traced whistles from hydrophone audio."""

import importlib
from typing import TYPE_CHECKING, Any

from fastpam.errors import FastpamError

if TYPE_CHECKING:
    from fastpam.detections import Detections

__version__ = "0.1.0"
__all__ = ["Detections", "FastpamError"]

# Imported on first use, because Numba and ONNX Runtime take most of a second to load.
_HOMES = {
    "Detections": "fastpam.detections",
    "Pipeline": "fastpam.detection.pipeline",
    "detect": "fastpam.api",
    "dtw_matrix": "fastpam.analysis.distances",
    "evaluate": "fastpam.evaluation",
    "read": "fastpam.formats",
    "spectrogram": "fastpam.images",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastpam' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
