"""The settings of each stage, in physical units. A preset is a TOML file with a table for each stage that it uses."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from fastpam.errors import SettingsError

Band = tuple[float, float]
Sensitivity = Literal["low", "medium", "high"]
WHOLE_BAND: Band = (0.0, 1e6)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise SettingsError(message)


@dataclass(frozen=True)
class _Banded:
    band_hz: Band = WHOLE_BAND

    def __post_init__(self) -> None:
        low, high = self.band_hz
        _require(
            0 <= low < high < math.inf, f"a band must run from a lower to a higher frequency, not {low:g}-{high:g} Hz"
        )


@dataclass(frozen=True)
class WhistleSettings(_Banded):
    model: str = "whistles"
    min_duration_s: float = 0.05


@dataclass(frozen=True)
class CallSettings(_Banded):
    model: str = "calls"


@dataclass(frozen=True)
class _Trained(_Banded):
    """A stage for which no model ships."""

    model: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(bool(self.model), "a [detector], [classifier], [tracer] or [windows] table must name its model")


@dataclass(frozen=True)
class DetectorSettings(_Trained):
    """The last three replace what the model says of its pictures, for a model that was trained elsewhere."""

    merge: bool = False  # by the beluga paper's first rule
    window_s: float | None = None
    picture_band_hz: Band | None = None
    scale: Literal["peak", "floor", "dbfs"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self.window_s is None or self.window_s >= 0.2, "window_s must be 0.2 or more")


@dataclass(frozen=True)
class ClassifierSettings(_Trained):
    merge: bool = True  # by the beluga paper's second rule
    join_s: float | None = None  # boxes nearer than this in time are one call; by default, as the model says

    def __post_init__(self) -> None:
        super().__post_init__()
        _require((self.join_s or 0) <= 1, "join_s must be at most 1")


@dataclass(frozen=True)
class _Growing(_Banded):
    """``sensitivity`` gives the thresholds that are not set one by one."""

    sensitivity: Sensitivity = "medium"
    min_area_hz_s: float | None = None
    frame_s: float = 0.00356  # 1,024 samples at 288 kHz; frames overlap by half
    merge: bool = True

    LEVELS: ClassVar[dict[str, tuple[float, float, float]]]

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(0.0005 <= self.frame_s <= 0.04, f"frame_s must be from 0.0005 to 0.04, not {self.frame_s:g}")
        seed, grow, _ = self.thresholds()
        _require(grow <= seed, f"the growing threshold, {grow:g}, is over the seed threshold, {seed:g}")

    def thresholds(self) -> tuple[float, float, float]:
        """The seed threshold, the growing threshold and the least area."""
        chosen = zip((*self._own_thresholds(), self.min_area_hz_s), self.LEVELS[self.sensitivity], strict=True)
        seed, grow, area = (usual if own is None else own for own, usual in chosen)
        return seed, grow, area

    def _own_thresholds(self) -> tuple[float | None, float | None]:
        raise NotImplementedError


@dataclass(frozen=True)
class RegionSettings(_Growing):
    seed_db: float | None = None
    grow_db: float | None = None

    LEVELS: ClassVar = {"low": (12.0, 6.0, 100.0), "medium": (7.0, 3.0, 40.0), "high": (4.0, 1.5, 25.0)}

    def _own_thresholds(self) -> tuple[float | None, float | None]:
        return self.seed_db, self.grow_db


@dataclass(frozen=True)
class PaperRegionSettings(_Growing):
    seed: float | None = None
    grow: float | None = None
    window_s: float = 3.0
    range_db: float = 60.0
    amplification: float = 1.0

    # The least area is the paper's: half of a click of 80 kHz by 0.05 s.
    LEVELS: ClassVar = {"low": (0.85, 0.75, 2_000.0), "medium": (0.75, 0.65, 2_000.0), "high": (0.65, 0.55, 2_000.0)}

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(0.2 <= self.window_s <= 6, f"window_s must be from 0.2 to 6, not {self.window_s:g}")

    def _own_thresholds(self) -> tuple[float | None, float | None]:
        return self.seed, self.grow


@dataclass(frozen=True)
class Settings:
    """A stage that is None is not run."""

    min_score: float = 0.5
    min_rate_hz: float | None = None  # by default, the lowest that the models were trained for
    whistles: WhistleSettings | None = None
    calls: CallSettings | None = None
    regions: RegionSettings | None = None
    paper_regions: PaperRegionSettings | None = None
    detector: DetectorSettings | None = None
    classifier: ClassifierSettings | None = None  # names the boxes of the three stages above
    tracer: _Trained | None = None  # draws a contour in each
    windows: _Trained | None = None  # says which calls each window holds

    def __post_init__(self) -> None:
        _require(0 <= self.min_score <= 1, f"min_score must be from 0 to 1, not {self.min_score:g}")
        _require(bool(self.stages()), "it names no stage: add a [whistles], [calls] or [regions] table")

    def stages(self) -> dict[str, _Banded]:
        return {name: value for name, value in vars(self).items() if isinstance(value, _Banded)}
