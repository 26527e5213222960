"""What each finder would find tile by tile on the CPU, for all the tiles of several portions at once."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import cupy
import numpy as np

from fastpam.detection.backlog import END, START
from fastpam.detection.calls import CallFinder
from fastpam.detection.cuda.network import CardModel
from fastpam.detection.cuda.portions import Layout, Pace, Portion
from fastpam.detection.front_ends import LEVELLING, STRIDE, BandLevels, BinLevels
from fastpam.detection.paper_regions import PaperRegionFinder
from fastpam.detection.regions import RegionFinder
from fastpam.detection.whistles import WhistleFinder, gate_levels, surroundings
from fastpam_kernels import moments, ridges
from fastpam_kernels.blur import gaussian_taps
from fastpam_kernels.cuda import stft
from fastpam_kernels.cuda.excess import scaled_excess
from fastpam_kernels.cuda.images import peak_scaled
from fastpam_kernels.cuda.launch import Array
from fastpam_kernels.cuda.moments import band_levels, find_moments
from fastpam_kernels.cuda.ridges import find_points, tonal_bins
from fastpam_kernels.cuda.tiles import Tiles, blurred, find_runs, noise_floors
from fastpam_kernels.levels import SILENT_DB

# A network always gets this many tiles, because cuDNN plans afresh for each new shape.
NETWORK_TILES = 128
_TAPS = gaussian_taps()

Found = tuple[np.ndarray, np.ndarray]  # rows, and the offsets of each tile's


def find_evidence(finders: Sequence[Any], pace: Pace, portions: list[Portion]) -> list[tuple]:
    """For each portion, what each finder is to take."""
    layout, grid, bands = Layout(portions, pace), finders[0].grid, []
    for finder in finders:
        image = cupy.empty((layout.rows, len(finder.bins)), np.float32)
        bands.append(stft.Band(image, finder.bins.start, _SEARCHES[type(finder)][1]))
    stft.transform(layout.signals(grid.hop), grid.n_fft, grid.hop, bands)
    found = [_SEARCHES[type(finder)][0](finder, band.out, layout) for finder, band in zip(finders, bands, strict=True)]
    return list(zip(*found, strict=True))


def _regions(finder: RegionFinder, levels: Array, layout: Layout) -> list[np.ndarray]:
    tiles = _tiles(finder.front_end, levels, layout)
    return _by_portion(find_runs(blurred(tiles, _TAPS), tiles.table, finder.grow_db), layout)


def _paper_regions(finder: PaperRegionFinder, levels: Array, layout: Layout) -> list[list[np.ndarray]]:
    settings = finder.settings
    windows = peak_scaled(Tiles(levels, None, layout.windows()), settings.range_db, settings.amplification)
    runs, offsets = find_runs(blurred(windows, _TAPS), windows.table, settings.thresholds()[1])
    each = np.split(runs, offsets[1:-1])
    return [each[first:stop] for first, stop in itertools.pairwise(layout.offsets)]


def _ridge_points(finder: WhistleFinder, levels: Array, layout: Layout) -> list[np.ndarray]:
    """The CPU shows the network only the bins round a whistle. Here it sees them all, and only those count."""
    front_end, model = finder.front_end, finder.model
    assert isinstance(model, CardModel)
    tiles, margin, first_bin = _tiles(front_end, levels, layout), front_end.margin, front_end.bins.start
    tonal = tonal_bins(scaled_excess(tiles, front_end.shape, margin, LEVELLING)[:, 0], *gate_levels(model))
    chosen, ranges, parts = np.flatnonzero(tonal[:, 1]), np.stack(surroundings(*tonal.T), 1), []
    for group, padded in _groups(chosen):
        output = model.run_on_card(scaled_excess(tiles.chosen(padded), front_end.shape, margin, LEVELLING))
        threshold = model.metadata["thresholds"]["ridge"]
        parts.append(
            find_points(output, ranges[group], threshold, tiles.chosen(group), margin, first_bin, finder.grid.n_fft)
        )
    points, offsets = _joined(parts, chosen, layout, ridges.FIELDS)
    points[:, START] = points[:, END] = finder.grid.time_s(points[:, ridges.FRAME])
    return _by_portion((points, offsets), layout)


def _moments(finder: CallFinder, power: Array, layout: Layout) -> list[tuple[np.ndarray, ...]]:
    front_end, model = finder.front_end, finder.model
    assert isinstance(model, CardModel)
    tiles, thresholds = _tiles(front_end, band_levels(power, front_end.edges), layout), model.metadata["thresholds"]
    chosen, margin, present = (
        _holding_regions(tiles, front_end, thresholds["region"]),
        front_end.margin,
        front_end.present,
    )
    parts = []
    for group, padded in _groups(chosen):
        output = model.run_on_card(scaled_excess(tiles.chosen(padded), front_end.shape, margin, offset=present.start))
        parts.append(find_moments(output, thresholds["moment"], tiles.chosen(group), margin, STRIDE, present))
    heard, fields = [], moments.BANDS + 2 * len(front_end.scatter_db)
    for label in range(len(model.labels)):
        rows, offsets = _joined([part[label] for part in parts], chosen, layout, fields)
        rows[:, : END + 1] = finder.grid.time_s(rows[:, : END + 1])
        heard.append(_by_portion((rows, offsets), layout))
    return list(zip(*heard, strict=True))


# Each finder's search, and the floor of the dB that it takes; None is for power.
_SEARCHES: dict[type, tuple[Any, float | None]] = {
    RegionFinder: (_regions, SILENT_DB),
    PaperRegionFinder: (_paper_regions, -np.inf),
    WhistleFinder: (_ridge_points, SILENT_DB),
    CallFinder: (_moments, None),
}


def _tiles(front_end: BinLevels | BandLevels, levels: Array, layout: Layout) -> Tiles:
    table = layout.tiles(front_end.margin)
    return Tiles(levels, noise_floors(levels, table, front_end.cell, front_end.bias_db), table)


def _holding_regions(tiles: Tiles, front_end: BandLevels, spreads: float) -> np.ndarray:
    bands, raised, table = len(front_end.scatter_db), np.zeros(tiles.levels.shape[1], np.float32), tiles.table.copy()
    raised[:bands] = np.float32(spreads) * front_end.scatter_db
    table["behind"], table["length"] = 0, table["rows"]  # the margins count too
    excess = blurred(Tiles(tiles.levels, tiles.floors + cupy.asarray(raised), table), _TAPS, bands)
    return np.flatnonzero(excess.max(axis=(1, 2)).get() > 0)


def _groups(chosen: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each batch of tiles for a network, and the same filled up with repeats."""
    for first in range(0, len(chosen), NETWORK_TILES):
        group = chosen[first : first + NETWORK_TILES]
        yield group, np.resize(group, NETWORK_TILES)


def _joined(parts: list[Found], chosen: np.ndarray, layout: Layout, fields: int) -> Found:
    counts = np.zeros(layout.offsets[-1] + 1, np.int64)
    if parts:
        counts[chosen + 1] = np.concatenate([np.diff(offsets) for _, offsets in parts])
    return np.concatenate([np.empty((0, fields)), *(rows for rows, _ in parts)]), counts.cumsum()


def _by_portion(found: Found, layout: Layout) -> list[np.ndarray]:
    rows, offsets = found
    return np.split(rows, offsets[layout.offsets[1:-1]])
