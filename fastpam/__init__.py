"""Passive acoustic monitoring of toothed whales: classified calls and traced whistles from hydrophone audio."""

import importlib
from typing import TYPE_CHECKING, Any

from fastpam.errors import FastpamError

if TYPE_CHECKING:
    from fastpam.analysis.distances import dtw_matrix
    from fastpam.api import detect
    from fastpam.detection.pipeline import Pipeline
    from fastpam.detections import Detections
    from fastpam.evaluation import evaluate
    from fastpam.images import blur, grow_regions, spectrogram
    from fastpam.labels import load
    from fastpam.simulation.scene import simulate
    from fastpam.survey import Survey

__version__ = "0.5.0"
__all__ = [
    "Detections",
    "FastpamError",
    "Pipeline",
    "Survey",
    "blur",
    "detect",
    "dtw_matrix",
    "evaluate",
    "grow_regions",
    "load",
    "simulate",
    "spectrogram",
]

# Imported on first use, because Numba and ONNX Runtime take most of a second to load.
_HOMES = {
    "Detections": "fastpam.detections",
    "Pipeline": "fastpam.detection.pipeline",
    "Survey": "fastpam.survey",
    "blur": "fastpam.images",
    "detect": "fastpam.api",
    "dtw_matrix": "fastpam.analysis.distances",
    "evaluate": "fastpam.evaluation",
    "grow_regions": "fastpam.images",
    "load": "fastpam.labels",
    "simulate": "fastpam.simulation.scene",
    "spectrogram": "fastpam.images",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastpam' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
