"""A preset made ready to run."""

import copy
import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastpam.detection import regions
from fastpam.detection.boxes.network import ClipClassifier
from fastpam.detection.boxes.placing import load_for, place
from fastpam.detection.boxes.stages import BoxStages
from fastpam.detection.boxes.tape import Tape
from fastpam.detection.calls import Classifier
from fastpam.detection.devices import CPU, checked_device
from fastpam.detection.finder import Finder, SpectralStage, Stage, sharing
from fastpam.detection.grid import FrameGrid
from fastpam.detection.model import Model
from fastpam.detection.paper_regions import PaperRegionFinder
from fastpam.detection.presets import override, read_preset, settings_from
from fastpam.detection.settings import Band, Settings
from fastpam.detection.stream import Channels, Stream
from fastpam.detection.whistles import Tracer
from fastpam.errors import AudioError, SettingsError
from fastpam_kernels.blur import RADIUS

HIGHEST_RATE_HZ = 4_000_000
# The most seconds, and samples of all channels, to take at a time. A card needs many tiles to a launch.
CPU_BLOCK, CARD_BLOCK = (32, 1 << 22), (240, 1 << 25)


class Pipeline:
    """Settings and models, loaded once. Any number of threads may open streams on one pipeline.

    ``preset`` is a shipped preset's name or a TOML file. Each of ``models`` replaces the preset's model for the same
    task. ``settings`` overrides single values, as in ``{"regions.sensitivity": "high"}``. ``device`` is ``cpu``,
    ``cuda`` or ``cuda:N``.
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
        self.device = checked_device(device)
        tables, self.name = read_preset(preset), str(preset)
        changes = {name: value for model in models for name, value in place(tables, model).items()}
        changes |= ({} if min_score is None else {"min_score": min_score}) | dict(settings or {})
        try:
            for name, value in changes.items():
                override(tables, name, value)
            if band_hz is not None:
                for stage in settings_from(tables).stages():
                    override(tables, f"{stage}.band_hz", band_hz)
            chosen = settings_from(tables)
        except SettingsError as error:
            raise SettingsError(f"preset {preset}: {error}") from None
        self.min_score = chosen.min_score
        named = {stage: own.model for stage, own in chosen.stages().items() if hasattr(own, "model")}
        self._loaded = {stage: load_for(stage, name) for stage, name in named.items()}
        self._assemble(chosen)
        # glibc holds on to free memory up to twice the largest block yet freed. Free a large one, or it gives back
        # a stream's buffers after each short file, and the next file waits for fresh pages.
        np.empty(CPU_BLOCK[1], np.int16)

    def _assemble(self, chosen: Settings) -> None:
        self.models = models_of = {stage: self._placed(model) for stage, model in self._loaded.items()}
        self.networks: dict[str, Tracer | Classifier] = {
            stage: kind(models_of[stage], getattr(chosen, stage), chosen.min_score)
            for stage, kind in (("whistles", Tracer), ("calls", Classifier))
            if stage in models_of
        }
        self._boxes = BoxStages(chosen, models_of)
        self._settings = self._boxes.settings
        self.warm_up_s = self._boxes.warm_up_s  # what a span needs before it, beyond what the regions need

    def _placed(self, model: Model) -> Model:
        if self.device == CPU:
            return model
        from fastpam.detection.cuda.network import on_device

        return on_device(model, self.device)

    def on(self, device: str) -> "Pipeline":
        """The same pipeline on another device."""
        if device == self.device:
            return self
        moved = copy.copy(self)
        moved.device = checked_device(device)
        moved._assemble(self._settings)
        return moved

    def block_frames(self, sample_rate: float, channels: int = 1) -> int:
        """How much audio a stream is best given at a time."""
        seconds, samples = CPU_BLOCK if self.device == CPU else CARD_BLOCK
        return min(int(seconds * sample_rate), samples // channels)

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides the rows, as JSON types. Models are named by their SHA-256, wherever their files lie."""
        described = {name: value for name, value in dataclasses.asdict(self._settings).items() if value is not None}
        for stage, own in self._settings.stages().items():
            described[stage] |= {name: list(value) for name, value in vars(own).items() if isinstance(value, tuple)}
        for stage, model in self.models.items():
            described[stage]["model"] = model.sha256
        return described

    @property
    def labels(self) -> list[str]:
        named = [label for network in self.networks.values() for label in network.labels]
        return list(dict.fromkeys(named + self._boxes.labels))

    @property
    def clip_classifier(self) -> ClipClassifier | None:
        """Its ``classify_clip(samples, sample_rate)`` gives each label's chance for a whole clip, with no detector."""
        return self._boxes.classifier or self._boxes.presence

    def check_rate(self, sample_rate: float) -> None:
        if not 0 < sample_rate <= HIGHEST_RATE_HZ:
            raise AudioError(f"the sample rate must be over 0 and at most {HIGHEST_RATE_HZ:,} Hz, not {sample_rate}")
        if sample_rate < (lowest := self.lowest_rate_hz):
            raise AudioError(f"{sample_rate:g} Hz is too low a rate for the preset {self.name}: it needs {lowest:g} Hz")

    @property
    def lowest_rate_hz(self) -> float:
        trained = [model.metadata.get("min_rate_hz", 0) for model in self.models.values()]
        needs = [8_000.0, *(trained if self._settings.min_rate_hz is None else [self._settings.min_rate_hz])]
        for own in self._settings.stages().values():  # some of each stage's band must be there
            needs.append(math.ceil(2 * own.band_hz[0] + 4 * RADIUS / getattr(own, "frame_s", math.inf)))
        return max(needs)

    def stream(self, sample_rate: float, channels: int = 1, *, first_sample: int = 0) -> Stream:
        """A new stream of blocks. Times count from sample 0, which is ``first_sample`` before the first one pushed."""
        self.check_rate(sample_rate)
        opened = functools.partial(self._channels, sample_rate, channels, first_sample)
        return Stream(opened, self.device, self.min_score)

    def _channels(self, sample_rate: float, count: int, first_sample: int, device: str) -> Channels:
        pipeline = self.on(device)
        stages = [pipeline._stages(sample_rate, first_sample) for _ in range(count)]
        return Channels(stages, pipeline.block_frames(sample_rate))

    def _stages(self, sample_rate: float, first_sample: int) -> list[Stage]:
        finders: list[Finder] = [network.finder(sample_rate, first_sample) for network in self.networks.values()]
        detectors = self._spectral(self.region_finders(sample_rate, first_sample), first_sample)
        new_tape = functools.partial(self._tape, sample_rate, first_sample)
        return self._spectral(finders, first_sample) + self._boxes.stages(detectors, new_tape)

    def _tape(self, sample_rate: float, first_sample: int) -> Tape:
        if self.device == CPU:
            return Tape(sample_rate, first_sample)
        from fastpam.detection.cuda.tape import CardTape

        return CardTape(sample_rate, first_sample, self.device)

    def region_finders(self, sample_rate: float, first_sample: int) -> list[Finder]:
        chosen, growing = self._settings, list[Finder]()
        for own, kind in ((chosen.regions, regions.RegionFinder), (chosen.paper_regions, PaperRegionFinder)):
            if own:
                grid = FrameGrid.choose(sample_rate, own.frame_s, own.frame_s)
                grid = dataclasses.replace(grid, hop=grid.n_fft // 2)
                if not grid.bins(*own.band_hz):
                    raise SettingsError(f"the band holds no bin: at this rate they are {grid.bin_hz:.0f} Hz apart")
                growing.append(kind(own, grid, first_sample))  # type: ignore[arg-type]
        return growing

    def _spectral(self, finders: list[Finder], first_sample: int) -> list[Stage]:
        if self.device == CPU:
            return [SpectralStage(group, first_sample) for group in sharing(finders)]
        from fastpam.detection.cuda.stage import CardStage

        return [CardStage(group, first_sample, self.device, self) for group in sharing(finders)]
