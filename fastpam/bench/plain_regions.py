"""The steps of the preset ``roi`` as one would write them with an array library and its ``ndimage`` alone.

It is given CuPy's as the GPU's peer. It leaves out merging and the joining of regions across blocks, in its own favour.
"""

from types import ModuleType
from typing import Any

import numpy as np

from fastpam.detection.regions import RegionFinder
from fastpam.detection.tiles import AHEAD_CELLS, CONTEXT_CELLS, TILE_CELLS
from fastpam_kernels.blur import RADIUS, SIGMA
from fastpam_kernels.stft import frame_count, hann

_BLOCK_SAMPLES = 1 << 25


def plain_regions(samples: np.ndarray, finder: RegionFinder, xp: ModuleType, ndimage: ModuleType) -> list[Any]:
    """For each block, each region's first and last frame and bin."""
    found = []
    for first in range(0, len(samples), _BLOCK_SAMPLES):
        excess = _excess(samples[first : first + _BLOCK_SAMPLES], finder, xp)
        if len(excess):
            blurred = ndimage.gaussian_filter(excess, SIGMA, mode="nearest", truncate=RADIUS / SIGMA)
            boxes = _boxes(blurred, finder, xp, ndimage)
            found.append(boxes if isinstance(boxes, np.ndarray) else boxes.get())
    return found


def _excess(samples: np.ndarray, finder: RegionFinder, xp: ModuleType) -> Any:
    grid, bins, cell = finder.grid, finder.bins, finder.front_end.cell
    tiles = frame_count(len(samples), grid.n_fft, grid.hop) // (TILE_CELLS * cell)
    if not tiles:
        return samples[:0]
    shape, strides = (tiles * TILE_CELLS * cell, grid.n_fft), (grid.hop * samples.itemsize, samples.itemsize)
    frames = xp.lib.stride_tricks.as_strided(xp.asarray(samples), shape, strides)
    spectra = xp.fft.rfft(frames * xp.asarray(hann(grid.n_fft, samples.dtype)))[:, bins.start : bins.stop]
    levels = 10 * xp.log10(xp.abs(spectra) ** 2 + 1e-20)
    cells = levels.reshape(-1, cell, len(bins)).mean(axis=1)
    context = np.add.outer(np.arange(1, tiles + 1) * TILE_CELLS + AHEAD_CELLS, np.arange(-CONTEXT_CELLS, 0))
    floors = xp.sort(cells[xp.asarray(context % len(cells))], axis=1)[:, CONTEXT_CELLS // 4]
    return (levels.reshape(tiles, -1, len(bins)) - (floors + finder.front_end.bias_db)[:, None]).reshape(-1, len(bins))


def _boxes(blurred: Any, finder: RegionFinder, xp: ModuleType, ndimage: ModuleType) -> Any:
    labels, count = ndimage.label(blurred > finder.grow_db, np.ones((3, 3), bool))
    if not count:
        return np.empty((0, 4))
    frames, bins = xp.nonzero(labels)
    owners, index = labels[frames, bins], xp.arange(1, count + 1)
    seeded = ndimage.maximum(blurred[frames, bins], owners, index) > finder.seed_db
    index = index[seeded & (xp.bincount(owners)[1:] >= finder.min_area)]
    if not len(index):
        return np.empty((0, 4))
    return xp.stack(
        [end(axis, owners, index) for axis in (frames, bins) for end in (ndimage.minimum, ndimage.maximum)], 1
    )
