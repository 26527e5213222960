"""What a training run is asked to do, and what each architecture must offer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from fastpam.errors import SettingsError, unknown
from fastpam.evaluation import Evaluation
from fastpam.labels import LabelledRecording
from fastpam.training.loop import Report

Recordings = Sequence[LabelledRecording]


@dataclass(frozen=True)
class Plan:
    task: str
    architecture: str
    report: Report
    seed: int = 0
    device: str = "cpu"
    weights: str | None = None  # a name on Hugging Face, a folder, an ONNX file, or "none"
    presence: str | None = None
    search: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)


class Trainer(ABC):
    """Chooses its front end from all the data, and is then fitted to a part of it, any number of times.

    Its constructor refuses data that it cannot learn from. ``DEFAULTS`` are the settings that a user may change.
    """

    DEFAULTS: ClassVar[dict[str, Any]] = {}
    OPTIONS: ClassVar[tuple[str, ...]] = ("weights",)  # those of a plan that apply
    FOLDS: ClassVar[int | None] = None

    def __init__(self, data: Recordings, plan: Plan) -> None:
        self.plan, self.settings = plan, dict(self.DEFAULTS)
        for option in ("weights", "presence", "search"):
            if getattr(plan, option) and option not in self.OPTIONS:
                raise SettingsError(f"--{option} does not apply to the architecture {plan.architecture}")
        for name, value in plan.settings.items():
            if name not in self.DEFAULTS:
                raise unknown(f"setting of {plan.architecture}", name, self.DEFAULTS)
            self.settings[name] = _checked(name, value, self.DEFAULTS[name])
        self.description: dict[str, Any] = {"task": plan.task, "architecture": plan.architecture}
        self.history: list[dict[str, float]] = []  # of the last fit

    @abstractmethod
    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        """An ONNX file."""

    @abstractmethod
    def try_on(self, model: Path, held_out: Recordings) -> None:
        """Run a fitted model on data that it has not seen, and keep the results."""

    @abstractmethod
    def evaluation(self) -> Evaluation:
        """Of all that was tried."""


def _checked(name: str, value: Any, default: Any) -> Any:
    """Of the default's type. Numbers are over 0, unless 0 is the default."""
    if isinstance(default, list) and isinstance(value, list | tuple) and len(value) == len(default):
        return [_checked(name, part, type(usual)()) for part, usual in zip(value, default, strict=True)]
    fits = type(value) is type(default) or (type(value), type(default)) == (int, float)
    may_be_zero = not default or name == "second_epochs"
    if fits and (isinstance(value, bool | str) or 0 < value < 1e9 or (value == 0 and may_be_zero)):
        return type(default)(value)
    raise SettingsError(f"{name} cannot be {value!r}: it takes a value like {str(default).lower()}")
