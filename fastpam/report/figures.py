"""The report's charts. In all of them, hatching and only hatching means that nothing was analysed."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from fastpam.analysis.figures import colours
from fastpam.audio.spectra import BAND_EDGES_HZ
from fastpam.plotting import COLOURS
from fastpam.report.hours import Calendar
from fastpam.report.timeline import COLUMNS, Timeline

WIDTH_IN = 9.6
_UNANALYSED: dict[str, Any] = {"facecolor": "#d5d9de", "edgecolor": "#aeb5bd", "hatch": "/////", "linewidth": 0}
_EFFORT = "#7443c9"
_PLAIN = FuncFormatter(lambda value, _: f"{value:,g}")


def colours_of(labels: Sequence[str]) -> dict[str, str]:
    """A label's usual colour where it has one that is free, or else the next that is."""
    chosen: dict[str, str] = {}
    for label in sorted(labels, key=lambda label: label not in COLOURS):
        offered = [COLOURS.get(label), *(colour.lower() for colour in colours(7))]
        chosen[label] = next(colour for colour in offered if colour and colour not in chosen.values())
    return {label: chosen[label] for label in labels}


def presence(calendar: Calendar, labels: dict[str, str]) -> Figure:
    figure, axes = _panels(1 + len(labels), 1.55)
    minutes = np.where(calendar.effort_h > 0, 60 * calendar.effort_h, np.nan)
    _day_by_hour(axes[0], minutes, _EFFORT, Normalize(0, np.nanmax(minutes)), "Effort", "minutes analysed")
    for axis, (label, colour) in zip(axes[1:], labels.items(), strict=True):
        rate = calendar.rate(label)
        most = max(np.nanmax(rate), 10)
        _day_by_hour(
            axis, rate, colour, LogNorm(min(rate[rate > 0].min(initial=most), most / 10), most), label, "calls an hour"
        )
    _name_days(axes[-1], calendar)
    figure.supylabel(f"Hour of the day ({calendar.clock})", fontsize="medium")
    _legend(figure, Patch(facecolor="white", edgecolor="#888", label="analysed, and no call found"))
    return figure


def daily_rates(calendar: Calendar, labels: dict[str, str]) -> Figure:
    figure, axes = _panels(len(labels), 1.15)
    for axis, (label, colour) in zip(axes, labels.items(), strict=True):
        _bars(axis, calendar.rate(label, axis=1), colour, label)
    _name_days(axes[-1], calendar)
    figure.supylabel("Calls an hour of effort", fontsize="medium")
    _legend(figure)
    return figure


def daily_cycle(calendar: Calendar, labels: dict[str, str]) -> Figure:
    figure, axes = _panels(1 + len(labels), 1.15)
    effort_h = calendar.effort_h.sum(axis=0)
    scale, unit = (1, "hours") if effort_h.max() > 1 else (60, "minutes")
    _bars(axes[0], np.where(effort_h > 0, scale * effort_h, np.nan), _EFFORT, f"Effort ({unit})")
    for axis, (label, colour) in zip(axes[1:], labels.items(), strict=True):
        _bars(axis, calendar.rate(label, axis=0), colour, f"{label} (calls an hour of effort)")
    axes[-1].set_xticks(range(0, 25, 3), [f"{hour:02}:00" for hour in range(0, 25, 3)])
    axes[-1].set_xlabel(f"Hour of the day ({calendar.clock})")
    _legend(figure)
    return figure


def spectral_average(timeline: Timeline, levels_db: np.ndarray, unit: str, labels: dict[str, str]) -> Figure:
    figure = Figure(figsize=(WIDTH_IN, 4.2), layout="constrained")
    axis = figure.subplots()
    bands = int(np.flatnonzero(np.isfinite(levels_db).any(axis=0))[-1]) + 1
    edges_khz, levels_db = BAND_EDGES_HZ[: bands + 1] / 1e3, levels_db[:, :bands]
    _hatch(axis)
    limits = np.nanpercentile(levels_db, [1, 99.5])
    shades = LinearSegmentedColormap.from_list("levels", ["#fffdf0", "#b9a0e8", "#1d0b45"])
    mesh = axis.pcolormesh(np.arange(COLUMNS + 1), edges_khz, levels_db.T, cmap=shades, vmin=limits[0], vmax=limits[1])
    figure.colorbar(mesh, label=unit, pad=0.01, aspect=30)
    # Columns are pooled for the dots, which would otherwise hide the spectra.
    cells = {label: timeline.calls[label].reshape(COLUMNS // 5, 5, -1, 2).sum(axis=(1, 3)) for label in labels}
    most = max([1, *(counts.max() for counts in cells.values())])
    for number, (label, counts) in enumerate(cells.items()):
        columns, pairs = np.nonzero(counts)
        sizes = 14 * (counts[columns, pairs] / most) ** 0.7
        heights = BAND_EDGES_HZ[np.minimum(2 * pairs + 1, bands)] / 1e3
        axis.scatter(
            5 * (columns + (number + 0.5) / len(cells)),
            heights,
            sizes.clip(0.4),
            labels[label],
            edgecolors="white",
            linewidths=sizes / 50,
        )
    places = _analysed_places(timeline, 7)
    axis.set_xticks(places, map(timeline.name_at, places))
    axis.set(xlim=(0, COLUMNS), yscale="log", ylabel="Frequency (kHz)")
    axis.set_yticks([1, 2, 5, 10, 20, 50, 100, 200])
    axis.set_ylim(edges_khz[0], edges_khz[-1])
    axis.yaxis.set(major_formatter=_PLAIN, minor_formatter=NullFormatter())
    _legend(figure, *(Line2D([], [], color=colour, marker="o", ls="", label=label) for label, colour in labels.items()))
    return figure


def _analysed_places(timeline: Timeline, count: int) -> list[float]:
    """Evenly spread as far as can be, because a place in a shortened gap has no one time."""
    analysed = np.clip((np.arange(count)[:, None] + 0.5) * COLUMNS / count, *timeline.places.T)
    places: list[float] = []
    for number, offered in enumerate(analysed):
        place = offered[np.abs(offered - (number + 0.5) * COLUMNS / count).argmin()]
        places += [place] * (not places or bool(place - places[-1] > 0.7 * COLUMNS / count))
    return places


def _panels(count: int, height_in: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(WIDTH_IN, 0.8 + height_in * count), layout="constrained")
    return figure, figure.subplots(count, sharex=True, squeeze=False)[:, 0]


def _hatch(axis: Any) -> None:
    axis.add_artist(Rectangle((0, 0), 1, 1, transform=axis.transAxes, zorder=-1, **_UNANALYSED))


def _day_by_hour(axis: Any, values: np.ndarray, colour: str, norm: Normalize, title: str, unit: str) -> None:
    """The palest shade is well off white, so that one call is not taken for none."""
    rgb = np.array(mpl.colors.to_rgb(colour))
    shades = LinearSegmentedColormap.from_list(title, [0.7 + 0.3 * rgb, rgb, 0.4 * rgb])
    pixels = shades(norm(np.where(values > 0, values, 1).T))
    pixels[values.T == 0], pixels[np.isnan(values.T)] = 1, 0
    _hatch(axis)
    axis.imshow(pixels, origin="lower", aspect="auto", extent=(0, len(values), 0, 24))
    axis.set_yticks(range(0, 25, 6))
    axis.set_title(title, loc="left")
    scale = axis.figure.colorbar(mpl.cm.ScalarMappable(norm, shades), ax=axis, label=unit, pad=0.01, aspect=12)
    scale.ax.yaxis.set(major_formatter=_PLAIN, minor_formatter=NullFormatter())


def _bars(axis: Any, values: np.ndarray, colour: str, title: str) -> None:
    unknown = np.flatnonzero(np.diff(np.r_[False, np.isnan(values), False])).reshape(-1, 2)
    axis.broken_barh(
        [(first, stop - first) for first, stop in unknown], (0, 1), transform=axis.get_xaxis_transform(), **_UNANALYSED
    )
    axis.stairs(np.nan_to_num(values), fill=True, color=colour)
    axis.set(xlim=(0, len(values)), ylim=(0, 1.05 * np.nanmax(values) or 1))
    axis.yaxis.set(major_formatter=_PLAIN, major_locator=MaxNLocator(3))
    axis.set_title(title, loc="left")


def _name_days(axis: Any, calendar: Calendar) -> None:
    step, columns = -(-len(calendar.days) // 10), [-len(calendar.days)]
    for column in np.flatnonzero(~np.isnat(calendar.days)).tolist():
        columns += [column] * bool(column - columns[-1] >= step)
    axis.set_xticks(np.array(columns[1:]) + 0.5, calendar.days[columns[1:]].astype(str))
    breaks = np.flatnonzero(np.isnat(calendar.days))
    for column in breaks.tolist():
        axis.text(
            column + 0.5,
            0,
            "//",
            transform=axis.get_xaxis_transform(),
            ha="center",
            va="center",
            weight="bold",
            size=11,
        )
    axis.set_xlabel(f"Day ({calendar.clock})" + "; // stands for weeks or more without effort" * bool(len(breaks)))


def _legend(figure: Figure, *handles: Any) -> None:
    every = [*handles, Patch(label="not analysed", **_UNANALYSED)]
    figure.legend(every, [str(handle.get_label()) for handle in every], loc="outside upper right", ncols=len(every))
