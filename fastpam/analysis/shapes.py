"""The map of whistle shapes: DTW between outlines, then UMAP."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.fft import dct

from fastpam.analysis.contours import outline
from fastpam.analysis.features import Whistles
from fastpam.analysis.neighbours import nearest
from fastpam.errors import SettingsError, require

MIN_WHISTLES = 5
MAX_NEIGHBOURS = 200


def shape_map(
    whistles: Whistles, *, neighbours: int = 30, min_distance: float = 0.3, seed: int = 0, threads: int | None = None
) -> Whistles:
    """The same whistles, with the columns ``umap_1`` and ``umap_2``.

    Args:
        neighbours: how many whistles of like shape place each one. More favour the broad picture over detail.
        min_distance: how closely UMAP packs points, from 0 to 1.
        seed: one seed gives one map, whatever the number of ``threads``.
    """
    if not (2 <= neighbours <= MAX_NEIGHBOURS and 0 <= min_distance <= 1 and 0 <= seed < 2**32):
        raise SettingsError(
            f"neighbours must be 2 to {MAX_NEIGHBOURS}, min_distance 0 to 1 and seed 0 or more, "
            f"not {neighbours}, {min_distance} and {seed}"
        )
    if (count := len(whistles.table)) < MIN_WHISTLES:
        raise SettingsError(f"a map needs {MIN_WHISTLES} whistles or more, and there are {count}")
    neighbours = min(neighbours, count - 1)
    umap = require("umap", "analysis")
    outlines = np.array([outline(*contour) for contour in whistles.detections.contours()], np.float32)
    graph = nearest(outlines, neighbours, seed=seed, threads=threads)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "precomputed_knn")  # that the map cannot place further whistles
        mapper = umap.UMAP(
            neighbours,
            min_dist=min_distance,
            precomputed_knn=graph,
            force_approximation_algorithm=True,  # or small sets would be mapped by Euclidean distance
            init=_first_guess(outlines, seed),
            compatibility_layout=True,  # the same map from every release of UMAP
            random_state=seed,
            n_jobs=1,
        )
        points = mapper.fit_transform(outlines).astype(float).round(4)
    return replace(whistles, table=whistles.table.assign(umap_1=points[:, 0], umap_2=points[:, 1]))


def _first_guess(outlines: np.ndarray, seed: int) -> np.ndarray:
    """Slope to the right and arch upwards. UMAP's own start tears the ring of shapes, and turns it any way."""
    return -dct(outlines, norm="ortho")[:, 1:3] + np.random.default_rng(seed).normal(0, 0.01, (len(outlines), 2))
