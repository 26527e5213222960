"""Comparisons as a figure: a row of panels a feature, a column a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fastpam.analysis.figures import colours, heading, style
from fastpam.analysis.statistics import Comparison
from fastpam.errors import SettingsError

MAX_PANEL_ROWS = 40
_LETTER_POINTS = 9
_MARKERS = "os^D"


@dataclass(frozen=True)
class _Look:
    label: str
    scale: float = 1
    violin: bool = True


_LOOKS = {
    "duration_s": _Look("Duration (s)"),
    "level_dbfs": _Look("Level (dBFS)"),
    "snr_db": _Look("SNR (dB)"),
    "mean_hz": _Look("Mean frequency (kHz)", 1e-3, violin=False),
    "range_hz": _Look("Range (kHz)", 1e-3, violin=False),
    "gradient_hz_per_s": _Look("Gradient (kHz/s)", 1e-3, violin=False),
    "inflections": _Look("Inflections", violin=False),
}
# These share the last panel.
_FREQUENCIES = {"min_hz": "Min.", "start_hz": "Start", "end_hz": "End", "max_hz": "Max."}
# Of a whole table of features, these fit a page.
_USUAL = ("duration_s", "snr_db", "gradient_hz_per_s", "inflections", *_FREQUENCIES)
_FREQUENCY_LOOK = _Look("Frequency (kHz)", 1e-3, violin=False)


def comparison_figure(*comparisons: Comparison) -> Figure:
    """Violins, or means with 95% intervals, under Dunn's letters. A second ``by`` column gives the colours."""
    features = list(dict.fromkeys(name for comparison in comparisons for name in comparison.values))
    if "duration_s" in features and not any(comparison.features_named for comparison in comparisons):
        features = [name for name in _USUAL if name in features]
    panels = [([name], _LOOKS.get(name, _Look(name))) for name in features if name not in _FREQUENCIES]
    if frequencies := [name for name in _FREQUENCIES if name in features]:
        panels.append((frequencies, _FREQUENCY_LOOK))
    if not 0 < len(panels) <= MAX_PANEL_ROWS:
        raise SettingsError(f"a figure holds 1 to {MAX_PANEL_ROWS} features, not {len(panels)}: name those to draw")
    hues = list(dict.fromkeys(hue for comparison in comparisons for hue in _hues(comparison)))
    palette = dict(zip(hues, colours(len(hues)), strict=True))
    widths = [0.15 + len(_places(each)) * max(0.42, 0.34 * len(_hues(each))) for each in comparisons]
    heights = [1.15 + 0.3 * (len(names) - 1) for names, _ in panels]
    with style():
        size = (max(sum(widths) + 1.3, 3.5), sum(heights) + 0.2 * len(panels) + 1.1)
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.subplots(
            len(panels),
            len(widths),
            sharex="col",
            sharey="row",
            squeeze=False,
            width_ratios=widths,
            height_ratios=heights,
        )
        for row, (names, look) in zip(grid, panels, strict=True):
            row[0].set_ylabel(look.label)
            for axes, comparison in zip(row, comparisons, strict=True):
                _draw_panel(axes, comparison, names, look, palette)
        for axes, comparison in zip(grid[-1], comparisons, strict=True):
            places = _places(comparison)
            axes.set_xticks(range(len(places)), places, rotation=35, ha="right", rotation_mode="anchor")
            axes.set(xlim=(-0.6, len(places) - 0.4), xlabel=heading(comparison.by[0]))
        if frequencies:
            _name_frequencies(grid[-1, -1], frequencies, palette)
        if hues != [None]:
            handles = [Patch(color=colour, label=hue) for hue, colour in palette.items() if hue is not None]
            title = ", ".join(dict.fromkeys(heading(each.by[1]) for each in comparisons if len(each.by) > 1))
            figure.legend(handles=handles, title=title, loc="outside upper center", ncols=min(len(handles), 5))
        figure.align_labels()
    return figure


def _draw_panel(axes: Axes, comparison: Comparison, names: list[str], look: _Look, palette: dict[Any, str]) -> None:
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.set_axisbelow(True)
    for line, name in enumerate(names):
        for x, width, hue, sample, summary in _groups(comparison, name):
            colour = _series_colour(palette, hue, line, len(names))
            if look.violin:
                _draw_violin(axes, x, width, sample * look.scale, colour)
            else:
                nudge = (line - (len(names) - 1) / 2) * width / 7
                mean, margin = summary.mean * look.scale, (summary.ci_high - summary.mean) * look.scale
                axes.errorbar(x + nudge, mean, margin, marker=_MARKERS[line], color=colour, ms=3, lw=0.9, capsize=1.5)
            axes.annotate(
                summary.letters,
                (x, 1),
                xytext=(0, 2 + line * _LETTER_POINTS),
                xycoords=("data", "axes fraction"),
                textcoords="offset points",
                ha="center",
                va="bottom",
                fontsize=7,
                color=colour if len(names) > 1 else "black",
            )


def _groups(comparison: Comparison, name: str) -> Iterator[tuple[float, float, Any, np.ndarray, Any]]:
    """Each group's place, width, hue, values and summary."""
    if name not in comparison.values or not comparison.values[name].count():
        return
    places, hues = _places(comparison), _hues(comparison)
    width = 0.85 / len(hues)
    samples = comparison.values[name].dropna().groupby(list(comparison.by), observed=True)
    summaries = comparison.groups[comparison.groups["feature"] == name].itertuples()
    for (key, sample), summary in zip(samples, summaries, strict=True):
        hue = key[1] if len(key) > 1 else None
        x = places.index(key[0]) + (hues.index(hue) - (len(hues) - 1) / 2) * width
        yield x, width, hue, sample.to_numpy(), summary


def _draw_violin(axes: Axes, x: float, width: float, sample: np.ndarray, colour: str) -> None:
    if len(sample) < 8 or not np.ptp(sample):  # too few for a density
        axes.plot(np.full(len(sample), x), sample, ".", color=colour, ms=3)
        return
    parts: Any = axes.violinplot([sample], [x], widths=0.95 * width, showextrema=False)
    parts["bodies"][0].set(facecolor=colour, edgecolor="none", alpha=0.6)
    low, median, high = np.percentile(sample, [25, 50, 75])
    usual = sample[(sample >= low - 1.5 * (high - low)) & (sample <= high + 1.5 * (high - low))]
    axes.vlines([x, x], [usual.min(), low], [usual.max(), high], color="0.15", linewidths=[0.6, 2.8])
    axes.plot(x, median, "o", color="white", ms=1.8, mew=0)


def _name_frequencies(axes: Axes, names: list[str], palette: dict[Any, str]) -> None:
    """The key stands beside the lines of letters, in their order."""
    handles = []
    for line, name in enumerate(names):
        colour = _series_colour(palette, None, line, len(names)) if list(palette) == [None] else "0.3"
        handles.append(Line2D([], [], marker=_MARKERS[line], ms=3, ls="", color=colour, label=_FREQUENCIES[name]))
    spacing = {"labelspacing": 0.3, "borderpad": 0, "borderaxespad": 0.3, "handletextpad": 0}
    axes.legend(handles=handles[::-1], loc="lower left", bbox_to_anchor=(1, 1), fontsize=7, **spacing)


def _series_colour(palette: dict[Any, str], hue: Any, line: int, lines: int) -> str:
    return colours(lines)[line] if hue is None else palette[hue]


def _places(comparison: Comparison) -> list[str]:
    return list(comparison.values.index.get_level_values(0).remove_unused_categories().categories)


def _hues(comparison: Comparison) -> list[Any]:
    if len(comparison.by) == 1:
        return [None]
    return list(comparison.values.index.get_level_values(1).remove_unused_categories().categories)
