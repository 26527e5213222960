"""A model with its view, and what each kind of model makes of samples."""

import dataclasses
from typing import Any

import numpy as np

from fastpam.detection.boxes.views import Picture, View, Waveform
from fastpam.detection.devices import is_on_card, on_host
from fastpam.detection.model import Model
from fastpam.detection.settings import DetectorSettings
from fastpam.detections import Detections
from fastpam.errors import FastpamError, ModelError, SettingsError
from fastpam.source import Source, full_scale

_MOST_OVERLAP = 0.45  # of two boxes of one class, as intersection over union
_MOST_BOXES = 300
_SHORTEST_SHARE = 0.25  # of a window, at a recording's end: less is not judged, unless it is all there is


def _view_from(kind: str, **description: Any) -> View:
    if kind == "textures":  # imported late, because SciPy would slow every start
        from fastpam.detection.boxes.textures import Textures

        return Textures(**description)
    return {"waveform": Waveform, "picture": Picture}[kind](**description)


class Network:
    def __init__(self, model: Model) -> None:
        self.model = model
        try:
            self.view = _view_from(**model.metadata["front_end"])
            self._configure()
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{model.name}: the model's description is damaged") from error

    def _configure(self) -> None:
        pass

    def _run(self, view: View, samples: np.ndarray, sample_rate: float, axes: int) -> np.ndarray:
        if is_on_card(samples) and not isinstance(view, Picture):  # only pictures have kernels for a card
            samples = full_scale(on_host(samples))
        seen = self.model.prepared(view, samples, sample_rate)
        try:
            output = self.model.run(seen[None])[0]
        except FastpamError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{self.model.name}: does not take the input that it describes") from error
        self._require(output.ndim == axes and output.size > 0)
        return np.nan_to_num(output.astype(float))

    def _require(self, sound: bool) -> None:
        if not sound:
            raise ModelError(f"{self.model.name}: does not give the output that it describes")


class ClipClassifier(Network):
    """Gives a chance for each label. ``classes`` exclude one another; each of ``presences`` is heard or not."""

    def _configure(self) -> None:
        labels, presences = self.model.labels, self.model.metadata.get("presences", 0)
        self.classes, self.presences = labels[: len(labels) - presences], labels[len(labels) - presences :]
        self.window_s = float(self.model.metadata.get("window_s", self.view.longest_s))
        self.join_s = float(self.model.metadata.get("join_s", 0))
        if not (0 <= presences <= len(labels) and 0.05 <= self.window_s <= self.view.longest_s and self.join_s <= 1):
            raise ValueError

    def chances(self, samples: np.ndarray, sample_rate: float) -> np.ndarray:
        chances = self._run(self.view, samples, sample_rate, 1)
        self._require(len(chances) == len(self.model.labels))
        return chances

    def classify_clip(self, samples: np.ndarray, sample_rate: float) -> dict[str, float]:
        """Of one channel of a whole clip, with no detector."""
        chances = self.chances(self.view.of_clip(full_scale(samples), sample_rate), sample_rate)
        if self.model.metadata.get("simulated_absence"):  # a clip is one of the user's classes, which lack this one
            chances = chances[:-1] / (chances[:-1].sum() + 1e-30)
        return dict(zip(self.model.labels, chances.tolist(), strict=False))

    def rows_of_clip(self, clip: Source) -> Detections:
        """Its likeliest class, and whatever is present, as rows that span the clip's first channel."""
        chances = self.classify_clip(clip.read(0, clip.frames)[:, 0], clip.sample_rate)
        classes = [label for label in self.classes if label in chances]
        labels = (
            [max(classes, key=chances.__getitem__)] if classes else [p for p in self.presences if chances[p] >= 0.5]
        )
        scores = np.round([chances[label] for label in labels], 3)
        return Detections.build([0] * len(labels), end_s=clip.frames / clip.sample_rate, label=labels, score=scores)


class Presence(ClipClassifier):
    """Says which calls each window holds."""

    @property
    def step_s(self) -> float:
        return self.window_s

    def boxes(self, samples: np.ndarray, sample_rate: float, min_score: float, first: bool) -> np.ndarray:
        if len(samples) < _SHORTEST_SHARE * self.window_s * sample_rate and not first:
            return np.empty((0, 6))
        chances = self.chances(samples, sample_rate)
        heard = [label for label in range(len(self.classes), len(chances)) if chances[label] >= min_score]
        return np.array([[0, self.window_s, *self.view.band_hz, chances[label], label] for label in heard]).reshape(
            -1, 6
        )


class BoxDetector(Network):
    """DETR and YOLO. Both give ``(4 + classes, candidates)``, or ``(candidates, 6)`` once suppressed."""

    view: Picture

    def __init__(self, model: Model, settings: DetectorSettings) -> None:
        super().__init__(model)
        changes: dict = {}
        if settings.window_s is not None:
            changes |= {"shortest_s": settings.window_s, "longest_s": settings.window_s}
        if settings.picture_band_hz is not None:
            changes["band_hz"] = settings.picture_band_hz
        if settings.scale is not None:
            changes["scale"] = settings.scale
        try:
            self.view = dataclasses.replace(self.view, **changes)
        except ValueError as error:
            raise SettingsError(f"the detector's settings: {error}") from None
        self.window_s = self.view.longest_s
        self.step_s = self.window_s * (1 - self._overlap)

    def _configure(self) -> None:
        self._overlap = self.model.metadata["overlap"]
        if not (isinstance(self.view, Picture) and 0 <= self._overlap <= 0.5 and self.view.longest_s >= 0.2):
            raise ValueError

    def boxes(self, samples: np.ndarray, sample_rate: float, min_score: float, first: bool) -> np.ndarray:
        """Rows of start and end in the window, low and high frequency, score and the label's number."""
        output = self._run(self.view, samples, sample_rate, 2)
        if self.model.metadata.get("suppressed"):
            self._require(output.shape[1] == 6 and set(output[:, 5]) <= set(range(len(self.model.labels))))
            found = output[output[:, 4] >= min_score]
        else:
            self._require(len(output) == 4 + len(self.model.labels))
            centres, halves, chances = output[:2].T, output[2:4].T / 2, output[4:].T
            found = np.column_stack([centres - halves, centres + halves, chances.max(1), chances.argmax(1)])
            found = _suppressed(found[found[:, 4] >= min_score])
        (height, width), (low_hz, high_hz) = self.view.size, self.view.band_hz
        times_s = np.clip(found[:, [0, 2]] / width, 0, 1) * self.window_s
        band_hz = high_hz - np.clip(found[:, [3, 1]] / height, 0, 1) * (high_hz - low_hz)
        return np.column_stack([times_s, band_hz, found[:, 4:]])


def _suppressed(boxes: np.ndarray) -> np.ndarray:
    """Of boxes that lie on one another, the surest."""
    boxes, kept = boxes[np.argsort(-boxes[:, 4], kind="stable")], list[np.ndarray]()
    while len(boxes) and len(kept) < _MOST_BOXES:
        best, boxes = boxes[0], boxes[1:]
        common = (np.minimum(best[2:4], boxes[:, 2:4]) - np.maximum(best[:2], boxes[:, :2])).clip(0).prod(1)
        either = (best[2:4] - best[:2]).prod() + (boxes[:, 2:4] - boxes[:, :2]).prod(1) - common
        boxes = boxes[(common <= _MOST_OVERLAP * either) | (boxes[:, 5] != best[5])]
        kept.append(best)
    return np.array(kept).reshape(-1, 6)


class BoxTracer(Network):
    """Gives the heights of evenly spaced points of a contour, from 0 at the bottom of the box to 1 at its top."""

    view: Picture

    def _configure(self) -> None:
        if not isinstance(self.view, Picture):
            raise ValueError

    def freq_hz(self, samples: np.ndarray, sample_rate: float, low_hz: float, high_hz: float) -> np.ndarray:
        view = self.view.round_box(low_hz, high_hz, sample_rate)
        return np.interp(self._run(view, samples, sample_rate, 1), [0, 1], view.band_hz).clip(0, sample_rate / 2)
