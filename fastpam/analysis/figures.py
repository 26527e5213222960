"""What the figures share. They are drawn without pyplot, and leave Matplotlib's settings as they were."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from fastpam.errors import unknown
from fastpam.formats.destination import opened

FIGURE_FORMATS = ("pdf", "png", "svg", "tif", "tiff")
# Okabe and Ito's colours, which readers with any colour vision tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_STYLE = {
    "font.size": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a group's name is a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals ask for text that can be edited
    "svg.fonttype": "none",
}


def style() -> AbstractContextManager[None]:
    return mpl.rc_context(_STYLE)  # type: ignore[arg-type]


def colours(count: int) -> list[str]:
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    return [mpl.colors.to_hex(mpl.colormaps["turbo"]((place + 0.5) / count)) for place in range(count)]


def heading(column: str) -> str:
    return column[:1].upper() + column[1:].replace("_", " ")


def figure_format(path: str | os.PathLike[str]) -> str:
    name = Path(path).suffix.lower().removeprefix(".")
    if name not in FIGURE_FORMATS:
        raise unknown(f"type for the figure {Path(path).name}:", name, FIGURE_FORMATS)
    return name


def save_figure(figure: Figure, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """As PDF or SVG with editable text, or as PNG or TIFF at 300 dots an inch, by the path's ending."""
    name = figure_format(path)
    with style(), opened(path, binary=True, overwrite=overwrite) as stream:
        figure.savefig(stream, format=name, dpi=300)
