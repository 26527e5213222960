"""The map of shapes as a figure: a panel for each column that colours it."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from fastpam.analysis.contours import SHAPES, outline
from fastpam.analysis.features import Whistles
from fastpam.analysis.figures import colours, heading, style
from fastpam.analysis.groups import grouped
from fastpam.analysis.tables import DataFrame, column, is_numeric, listed
from fastpam.errors import SettingsError

_MAX_LEGEND = 12
_NO_COLOUR = "#c8c8c8"


def colour_columns(table: DataFrame, colour: str | Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(column(table, name) for name in listed(colour)))
    if not 0 < len(names) <= len(ascii_lowercase):
        raise SettingsError(f"a figure holds 1 to {len(ascii_lowercase)} maps, not {len(names)}")
    return names


def shape_figure(mapped: Whistles, colour: str | Sequence[str] = "shape", *, examples: int = 24) -> Figure:
    """Draw the result of ``shape_map``. The last panel carries the outlines of up to ``examples`` whistles."""
    table = mapped.table
    names = colour_columns(table, colour)
    points = table[[column(table, "umap_1"), "umap_2"]].to_numpy()
    limits = points.min(axis=0) + np.outer([-0.06, 1.06], np.ptp(points, axis=0))
    across = min(len(names), 2)
    down = -(-len(names) // across)
    with style():
        figure = Figure(figsize=(5.5, 5.5) if across == 1 else (7.5, 4.1 * down), layout="constrained")
        for place, name in enumerate(names):
            axes = figure.add_subplot(down, across, place + 1, xlabel="UMAP dimension 1", ylabel="UMAP dimension 2")
            _draw_points(axes, points, table[name])
            axes.set(xlim=limits[:, 0], ylim=limits[:, 1])
            if across > 1:
                axes.set_title(f"({ascii_lowercase[place]})", loc="left", fontweight="bold")
        _draw_examples(axes, points, mapped, examples)
    return figure


def _draw_points(axes: Axes, points: np.ndarray, values: Any) -> None:
    # Shuffled, so that no group hides the others by coming last.
    order = np.random.default_rng(0).permutation(len(points))
    x, y = points.T
    dots: dict[str, Any] = {"s": np.clip(15_000 / len(points), 0.3, 20), "lw": 0, "rasterized": len(points) > 2000}
    if is_numeric(values) and values.nunique() > _MAX_LEGEND:
        low, high = values.quantile([0.01, 0.99])
        axes.scatter(x[values.isna()], y[values.isna()], color=_NO_COLOUR, **dots)
        drawn = axes.scatter(x[order], y[order], c=values.to_numpy(float)[order], vmin=low, vmax=high, **dots)
        bar = axes.inset_axes((0.15, -0.24, 0.7, 0.035))
        axes.figure.colorbar(drawn, bar, label=values.name, orientation="horizontal", extend="both")
        return
    groups = grouped(values, [])
    counts = groups.value_counts(sort=False)
    # A shape class has one colour in every figure.
    named = SHAPES if set(counts.index) <= set(SHAPES) else counts.nlargest(_MAX_LEGEND).sort_index().index
    palette = dict(zip(named, colours(len(named)), strict=True))
    axes.scatter(x[order], y[order], c=[palette.get(group, _NO_COLOUR) for group in groups.iloc[order]], **dots)
    entries = [(name, counts[name], palette[name]) for name in palette if name in counts]
    if rest := len(groups) - sum(count for _, count, _ in entries):
        entries.append(("other or unknown" if len(counts) > _MAX_LEGEND else "unknown", rest, _NO_COLOUR))
    handles = [
        Line2D([], [], marker="o", ms=4, ls="", color=colour, label=f"{_shortened(name)} (n = {count:,})")
        for name, count, colour in entries
    ]
    below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.13), "ncols": 2}
    axes.legend(handles=handles, title=heading(values.name), fontsize=7, handletextpad=0, columnspacing=1, **below)


def _shortened(name: str) -> str:
    return name if len(name) <= 28 else f"\N{HORIZONTAL ELLIPSIS}{name[-27:]}"


def _draw_examples(axes: Axes, points: np.ndarray, mapped: Whistles, count: int) -> None:
    width, height = size = 0.075 * np.ptp(points, axis=0)
    for row in _spread(points / size, count, 1.15):
        x, y = points[row]
        axes.add_artist(Rectangle(points[row] - size / 2, width, height, fc=(1, 1, 1, 0.7), ec="0.5", lw=0.4, zorder=3))
        curve = outline(*mapped.detections.contour(row))
        axes.plot(x + width * np.linspace(-0.4, 0.4, len(curve)), y + 0.7 * height * curve, "k", lw=0.9, zorder=4)


def _spread(points: np.ndarray, count: int, gap: float) -> list[int]:
    """Rows far from each other, chosen in a sample so that most lie where the whistles are many."""
    sample = np.random.default_rng(0).permutation(len(points))[: 10 * max(count, 0)]
    room = np.full(len(sample), np.inf)
    chosen: list[int] = []
    while len(chosen) < count and room.max() > gap:
        chosen.append(sample[room.argmax()])
        room = np.minimum(room, np.abs(points[sample] - points[chosen[-1]]).max(axis=1))
    return chosen
