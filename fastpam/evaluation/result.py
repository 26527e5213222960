"""What ``evaluate`` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fastpam.detections import Detections
from fastpam.evaluation.classes import Confusion
from fastpam.evaluation.matching import Curve
from fastpam.labels import LabelledRecording


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A figure that cannot be had from these labels is NaN.

    ``tables`` holds lists of rows by name. ``errors`` holds every wrong detection and missed label, worst first, with
    the column ``error`` saying which. ``found`` holds the detections in each of ``recordings``.
    """

    summary: dict[str, Any]
    tables: dict[str, list[dict[str, Any]]]
    confusion: Confusion
    curves: dict[str, Curve]
    errors: Detections
    recordings: list[LabelledRecording]
    found: list[Detections]
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, figure: str) -> Any:
        return self.summary[figure]

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {self[name]:.3f}" for name in ("precision", "recall", "balanced_accuracy"))
        return f"<Evaluation: {figures}>"

    def rows(self, known_only: bool = False) -> Iterator[dict[str, Any]]:
        """The summary, with or without its unknown figures; then every table's rows, each with its table's name."""
        summary = {name: value for name, value in self.summary.items() if not (known_only and math.isnan(value))}
        for name, rows in ({"summary": [summary]} | self.tables).items():
            yield from ({"table": name} | row for row in rows)
