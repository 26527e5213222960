"""A preset made ready to run."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastpam.detection import regions
from fastpam.detection.calls import Classifier
from fastpam.detection.finder import Finder, SpectralStage, Stage
from fastpam.detection.grid import FrameGrid
from fastpam.detection.model import load_model
from fastpam.detection.paper_regions import PaperRegionFinder
from fastpam.detection.presets import override, read_preset, settings_from
from fastpam.detection.settings import Band
from fastpam.detection.stream import Stream
from fastpam.detection.whistles import Tracer
from fastpam.errors import AudioError, ModelError, SettingsError, unknown
from fastpam_kernels.blur import RADIUS

HIGHEST_RATE_HZ = 4_000_000
_STAGE_OF_TASK = {"tracer": "whistles", "classifier": "calls"}


class Pipeline:
    """Settings and models, loaded once. Any number of threads may open streams on one pipeline.

    ``preset`` is a shipped preset's name or a TOML file. Each of ``models`` replaces the preset's model for the same
    task. ``settings`` overrides single values, as in ``{"regions.sensitivity": "high"}``.
    """

    def __init__(
        self,
        preset: str | Path = "default",
        *,
        models: Sequence[str | Path] = (),
        band_hz: Band | None = None,
        min_score: float | None = None,
        settings: Mapping[str, Any] | None = None,
        device: str = "cpu",
    ) -> None:
        if device != "cpu":
            raise unknown("device", device, ["cpu"])
        tables, self.name = read_preset(preset), str(preset)
        changes = {f"{_STAGE_OF_TASK[load_model(model).task]}.model": model for model in models}
        changes |= ({} if min_score is None else {"min_score": min_score}) | dict(settings or {})
        try:
            for name, value in changes.items():
                override(tables, name, value)
            if band_hz is not None:
                for stage in settings_from(tables).stages():
                    override(tables, f"{stage}.band_hz", band_hz)
            self._settings = chosen = settings_from(tables)
        except SettingsError as error:
            raise SettingsError(f"preset {preset}: {error}") from None
        self.min_score = chosen.min_score
        self._networks: dict[str, Tracer | Classifier] = {}
        for stage, kind, task in (("whistles", Tracer, "tracer"), ("calls", Classifier, "classifier")):
            if own := getattr(chosen, stage):
                model = load_model(own.model)
                if model.task != task:
                    raise ModelError(f"{model.name}: is a {model.task}, but {stage}.model must be a {task}")
                self._networks[stage] = kind(model, own, chosen.min_score)

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides the rows, as JSON types. Models are named by their SHA-256, wherever their files lie."""
        described = {name: value for name, value in dataclasses.asdict(self._settings).items() if value is not None}
        for stage, own in self._settings.stages().items():
            described[stage]["band_hz"] = list(own.band_hz)
        for stage, network in self._networks.items():
            described[stage]["model"] = network.model.sha256
        return described

    @property
    def labels(self) -> list[str]:
        named = [label for network in self._networks.values() for label in network.labels]
        return [*named, regions.LABEL] if self._settings.regions or self._settings.paper_regions else named

    def check_rate(self, sample_rate: float) -> None:
        if not 0 < sample_rate <= HIGHEST_RATE_HZ:
            raise AudioError(f"the sample rate must be over 0 and at most {HIGHEST_RATE_HZ:,} Hz, not {sample_rate}")
        if sample_rate < (lowest := self._lowest_rate_hz()):
            raise AudioError(f"{sample_rate:g} Hz is too low a rate for the preset {self.name}: it needs {lowest:g} Hz")

    def _lowest_rate_hz(self) -> float:
        trained = [network.model.metadata.get("min_rate_hz", 0) for network in self._networks.values()]
        needs = [8_000.0, *(trained if self._settings.min_rate_hz is None else [self._settings.min_rate_hz])]
        for own in self._settings.stages().values():  # some of each stage's band must be there
            needs.append(math.ceil(2 * own.band_hz[0] + 4 * RADIUS / getattr(own, "frame_s", math.inf)))
        return max(needs)

    def stream(self, sample_rate: float, channels: int = 1, *, first_sample: int = 0) -> Stream:
        """A new stream of blocks. Times count from sample 0, which is ``first_sample`` before the first one pushed."""
        self.check_rate(sample_rate)
        return Stream([self._stages(sample_rate, first_sample) for _ in range(channels)], sample_rate, self.min_score)

    def _stages(self, sample_rate: float, first_sample: int) -> list[Stage]:
        finders: list[Finder] = [network.finder(sample_rate, first_sample) for network in self._networks.values()]
        chosen = self._settings
        for own, kind in ((chosen.regions, regions.RegionFinder), (chosen.paper_regions, PaperRegionFinder)):
            if own:
                grid = FrameGrid.choose(sample_rate, own.frame_s, own.frame_s)
                grid = dataclasses.replace(grid, hop=grid.n_fft // 2)
                if not grid.bins(*own.band_hz):
                    raise SettingsError(f"the band holds no bin: at this rate they are {grid.bin_hz:.0f} Hz apart")
                finders.append(kind(own, grid, first_sample))  # type: ignore[arg-type]
        return SpectralStage.sharing(finders, first_sample)
