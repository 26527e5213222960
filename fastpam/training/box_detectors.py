"""What DETR and YOLO share: pictures of completely labelled windows, and the boxes in them."""

import numpy as np

from fastpam.detection.boxes.views import Picture
from fastpam.errors import FormatError
from fastpam.evaluation.vocabulary import is_absence
from fastpam.training import excerpts
from fastpam.training.classifying import NEEDS_COMPLETE
from fastpam.training.data import calls_of, rate_of
from fastpam.training.finding import FinderTrainer
from fastpam.training.plan import Recordings
from fastpam.training.pretrained import Album


class BoxTrainer(FinderTrainer):
    def learn(
        self, data: Recordings, view: Picture, labels: list[str], overlap: float, thirds_anywhere: int = 1
    ) -> None:
        rng = np.random.default_rng(self.plan.seed)
        self.view = view
        self.windows = excerpts.windows(data, view.longest_s, self.settings["examples"], rng, thirds_anywhere)
        self.description |= {"labels": labels, "front_end": view.described(), "overlap": overlap, "min_rate_hz": 8_000}
        self.boxes = [self._boxes(window) for window in self.windows]
        if sum(map(len, self.boxes)) < 4:
            raise FormatError(f"a detector needs completely labelled windows of {view.longest_s:g} s: {NEEDS_COMPLETE}")
        self.plan.report(f"{len(self.windows)} windows with {sum(map(len, self.boxes))} boxes")
        self.pictures = Album(self.seen)

    def seen(self, index: int) -> np.ndarray:
        window = self.windows[index]
        return self.view(window.samples(self.view), rate_of(window.recording))

    def _boxes(self, window: excerpts.Excerpt) -> np.ndarray:
        """Rows of the label's number, the centre's x and y, the width and the height, as shares of the picture."""
        calls = window.heard(calls_of(self.as_learnt(window.recording)), self.view)
        calls = calls[np.array([not is_absence(label) for label in calls.label], bool)]
        low_hz, high_hz = self.view.band_hz
        band_hz = np.column_stack([np.nan_to_num(calls.high_hz, nan=high_hz), np.nan_to_num(calls.low_hz)])
        xs = (np.column_stack([calls.start_s, calls.end_s]) / self.view.longest_s).clip(0, 1)
        ys = ((high_hz - band_hz) / (high_hz - low_hz)).clip(0, 1)
        numbers = [self.description["labels"].index(label) for label in calls.label]
        boxes = np.column_stack([numbers, xs.mean(1), ys.mean(1), np.diff(xs), np.diff(ys).clip(1e-3)])
        return boxes[(boxes[:, 3] > 0) & (ys[:, 0] < 1) & (ys[:, 1] > 0)].astype(np.float32)
