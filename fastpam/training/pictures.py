"""The picture that training ends with: the confusion matrix, precision against recall, and the loss."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastpam.evaluation.classes import Confusion
from fastpam.formats.destination import opened
from fastpam.training.job import Trained


def save_picture(trained: Trained, path: Path, overwrite: bool) -> None:
    panels = 3 if trained.history else 2
    figure = Figure((6 * panels, 5.6), layout="constrained")
    matrix, curves, *losses = figure.subplots(1, panels)
    _confusion(matrix, trained.evaluation.confusion)
    lines = [curves.step(curve.recall, curve.precision, ".-")[0] for curve in trained.evaluation.curves.values()]
    curves.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02), title="Held-out data")
    if lines:
        for text in curves.legend(lines, list(trained.evaluation.curves), fontsize="small", ncols=2).get_texts():
            text.set_parse_math(False)
    for axis in losses:
        for name in sorted({"loss", "validation"} & trained.history[0].keys()):
            axis.plot(
                [row.get("step", at) for at, row in enumerate(trained.history, 1)],
                [row[name] for row in trained.history],
                ".-",
                label=name,
            )
        axis.set(xlabel="step" if "step" in trained.history[0] else "epoch", title="Training")
        axis.legend()
    with opened(path, binary=True, overwrite=overwrite) as file:
        figure.savefig(file, format="png")


def _confusion(axis: Axes, confusion: Confusion) -> None:
    if not confusion.labels:
        return
    shares = confusion.counts / confusion.counts.sum(1, keepdims=True).clip(1)
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(confusion.counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axis.text(column, row, str(confusion.counts[row, column]), ha="center", va="center", color=colour, size="small")
    places = range(len(confusion.labels))
    axis.set_xticks(places, confusion.labels, rotation=90, parse_math=False)
    axis.set_yticks(places, confusion.labels, parse_math=False)
    axis.set(xlabel="taken for", ylabel="true class", title="Confusion on held-out data")
