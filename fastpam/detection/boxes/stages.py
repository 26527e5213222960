"""The part of a pipeline that works on windows and boxes."""

import dataclasses
from collections.abc import Callable

from fastpam.detection import regions
from fastpam.detection.boxes.chain import WARM_UP_S, Chain, ChainStage
from fastpam.detection.boxes.network import BoxDetector, BoxTracer, ClipClassifier, Network, Presence
from fastpam.detection.boxes.tape import Tape
from fastpam.detection.boxes.windows import WindowStage
from fastpam.detection.finder import Stage
from fastpam.detection.model import Model
from fastpam.detection.settings import Band, RegionSettings, Settings
from fastpam.detections import ABSENCE
from fastpam.errors import SettingsError


class BoxStages:
    """A classifier or tracer that has no detector is given the regions of its own band, and ``settings`` says so."""

    def __init__(self, settings: Settings, models: dict[str, Model]) -> None:
        self.detector = BoxDetector(models["detector"], settings.detector) if settings.detector else None
        self.presence = Presence(models["windows"]) if settings.windows else None
        self.classifier = classifier = ClipClassifier(models["classifier"]) if settings.classifier else None
        tracer = BoxTracer(models["tracer"]) if settings.tracer else None
        self._chain = None
        if (network := classifier or tracer) and (own := settings.classifier or settings.tracer):
            if not (settings.regions or settings.paper_regions or settings.detector):
                settings = dataclasses.replace(settings, regions=_regions_of(network, own.band_hz))
            join_s, merge = 0.0, False
            if classifier and (chosen := settings.classifier):
                join_s, merge = classifier.join_s if chosen.join_s is None else chosen.join_s, chosen.merge
            labels = classifier.classes if classifier else network.model.labels
            if not classifier and self.detector and labels[0] in self.detector.model.labels:
                labels = list(dict.fromkeys(labels + self.detector.model.labels))
            self._chain = Chain(classifier, tracer, settings.min_score, join_s, merge, labels)
        self.settings = settings
        self.warm_up_s = WARM_UP_S * (bool(self._chain) + bool(self.detector))

    @property
    def labels(self) -> list[str]:
        found = self.detector.model.labels if self.detector else []
        found = [*found, regions.LABEL] if self.settings.regions or self.settings.paper_regions else found
        named = (self._chain.labels if self._chain else found) + (self.presence.presences if self.presence else [])
        return [label for label in named if label != ABSENCE]

    def stages(self, detectors: list[Stage], new_tape: Callable[[], Tape]) -> list[Stage]:
        """``detectors`` are the stages that find regions."""
        settings, stages = self.settings, list(detectors)
        if self.detector and (own := settings.detector):
            stages.append(WindowStage(self.detector, own.band_hz, settings.min_score, own.merge, new_tape()))
        if self._chain:
            stages = [ChainStage(self._chain, stages, new_tape())]
        if self.presence and settings.windows:
            stages.append(WindowStage(self.presence, settings.windows.band_hz, settings.min_score, False, new_tape()))
        return stages


def _regions_of(network: Network, band_hz: Band) -> RegionSettings:
    low_hz, high_hz = max(band_hz[0], network.view.band_hz[0]), min(band_hz[1], network.view.band_hz[1])
    if low_hz >= high_hz:
        heard = "{:g}-{:g} Hz".format(*network.view.band_hz)
        raise SettingsError(f"the band lies outside the {heard} that {network.model.name} hears")
    return regions_for((low_hz, high_hz), merge=isinstance(network, ClipClassifier))


def regions_for(band_hz: Band, merge: bool) -> RegionSettings:
    frame_s = min(max(256 / band_hz[1], RegionSettings.frame_s), 0.04)  # a low band needs finer bins
    return RegionSettings(band_hz, frame_s=frame_s, merge=merge)
