"""The whistle paper's changes to training pictures, and its synthetic whistles. Pictures are bytes; loud is dark."""

import numpy as np
from scipy.interpolate import make_interp_spline

from fastpam import images

POINTS = 112
_WHITE = 255


def disturbed(
    picture: np.ndarray, rng: np.random.Generator, pad_time: bool = True, flips: bool = True
) -> tuple[np.ndarray, ...]:
    """White padding, flips and a slight change of tone. A place (x, y), in shares, moves to place * scale + shift."""
    height, width = picture.shape
    sides, canvas = np.array([width, height]), np.full(picture.shape, _WHITE, np.float32)
    inner = np.rint(sides * np.where([pad_time, True] & (rng.random(2) < 0.5), rng.uniform(0.8, 1, 2), 1)).astype(int)
    left, top = corner = rng.integers(sides - inner + 1)
    canvas[top:, left:][: inner[1], : inner[0]] = images.resize(picture, shape=(inner[1], inner[0]))
    scale, shift = inner / sides, corner / sides
    for axis in np.flatnonzero(flips & (rng.random(2) < 0.5)).tolist():
        canvas, scale[axis], shift[axis] = np.flip(canvas, 1 - axis), -scale[axis], 1 - shift[axis]
    return (_WHITE - (_WHITE - canvas) * rng.uniform(0.85, 1.15)).clip(0, _WHITE).astype(np.uint8), scale, shift


def synthetic_whistle(size: tuple[int, int], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A quadratic spline through random points among clicks and noise, loud as 1, and its heights from the bottom."""
    knots = rng.integers(3, 8)
    spline = make_interp_spline(
        np.linspace(0, 1, knots) + rng.uniform(-0.3, 0.3, knots) / knots, rng.random(knots), k=2
    )
    height, width = size
    curve = spline(np.linspace(0, 1, width))
    low, high = rng.uniform(0.02, 0.15), rng.uniform(0.85, 0.98)
    curve = low + (high - low) * (curve - curve.min()) / np.ptp(curve)
    thickness = np.hypot(rng.uniform(0.01, 0.05), np.gradient(curve))
    rows = 1 - (np.arange(height)[:, None] + 0.5) / height
    picture = rng.uniform(0.4, 1) * np.exp(-0.5 * ((rows - curve) / thickness) ** 2)
    picture[:, rng.integers(width, size=rng.poisson(2))] += rng.uniform(0.2, 1)
    grain = rng.integers(min(12, *size), max(size) + 1, 2)
    picture += images.resize(rng.normal(0, rng.uniform(0.03, 0.25), grain), shape=(height, width))
    heights = np.interp(np.linspace(0, 1, POINTS), np.linspace(0, 1, width), curve)
    return picture.clip(0, 1).astype(np.float32), heights
