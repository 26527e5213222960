"""Whistle science: features, statistics and the map of shapes. All but ``dtw_matrix`` need the ``analysis`` extra."""

import importlib
from typing import Any

# Imported on first use, so that DTW works without pandas and a comparison does not wait for Numba.
_HOMES = {
    "PAPER_SELECTION": "selection",
    "compare": "statistics",
    "comparison_figure": "comparison_plots",
    "dtw_matrix": "distances",
    "save_figure": "figures",
    "shape_figure": "shape_plots",
    "shape_map": "shapes",
    "whistle_features": "features",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
