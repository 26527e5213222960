"""Runs a whole clip through a front end, exactly as detection does."""

from collections.abc import Iterator

import numpy as np

from fastpam.detection.frames import FrameFeed
from fastpam.detection.front_ends import BandLevels, BinLevels
from fastpam.detection.tiles import STEP_CELLS, Tile, cell_frames


def tiles_of(samples: np.ndarray, front_end: BinLevels | BandLevels) -> Iterator[Tile]:
    feed = FrameFeed(front_end.grid, front_end.bins, STEP_CELLS * cell_frames(front_end.grid))
    for power in feed.push(samples):
        yield from front_end.push(power, 0, last=False)
    yield from front_end.push(feed.flush(), 0, last=True)
