"""The default classifier: ridge regression on fixed features of texture, which needs few clips and no download."""

from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor, nn

from fastpam.detection.boxes.textures import BLOCKS, Textures
from fastpam.detection.boxes.views import LONGEST_S
from fastpam.detections import ABSENCE
from fastpam.errors import SettingsError
from fastpam.formats.destination import opened
from fastpam.simulation.scene import RATE_LIMITS_HZ, simulate
from fastpam.threads import in_threads
from fastpam.training import excerpts
from fastpam.training.bands import heard_band_hz
from fastpam.training.classifying import ClassifierTrainer
from fastpam.training.data import labelled_band_hz, rate_of
from fastpam.training.export import exported
from fastpam.training.plan import Plan, Recordings

_BLOCK_WEIGHTS, _BLOCK_EVENNESS = (1.0, 1.0, 0.6, 0.25), (1.0, 1.0, 0.5, 0.5)
_PENALTIES, _SHARPNESS = (0.3, 1.0, 3.0), np.geomspace(2, 40, 25)
_MOST_ROWS = 6_000  # of the linear system: examples and their variants
_VARIANTS, _STRANGERS = 2, 150
_JOIN_S = 0.1
_CHUNK = 100  # examples that are described and stored at a time


class TextureTrainer(ClassifierTrainer):
    """A setting of 0 is chosen from the data."""

    DEFAULTS: ClassVar[dict[str, Any]] = {"band_hz": [0.0, 0.0], "frame_s": 0.0, "window_s": 0.0}
    OPTIONS, FOLDS = (), 5

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        calls = excerpts.labelled_calls(data)
        counts, lengths_s = Counter(call.label for call in calls), [call.end_s - call.start_s for call in calls]
        view, most = self._view(data, calls, np.array(lengths_s)), max(2, _MOST_ROWS // (len(counts) + 1))
        if max(counts.values()) > most:
            plan.report(f"learning from at most {most} examples of a class")
        examples = [
            call
            for label in counts
            for call in excerpts.at_most([c for c in calls if c.label == label], most, self.rng)
        ]
        count = min(most, max(50, *counts.values()))
        absent = excerpts.absences(data, lengths_s, count, self.rng)
        absent += excerpts.at_most(excerpts.false_alarms(data, view, _JOIN_S, count, self.rng), count, self.rng)
        examples += excerpts.at_most(absent, most, self.rng) if len({one.recording.group for one in absent}) > 1 else []
        self.learn(examples, view, True, [])
        self.description |= {"join_s": _JOIN_S, "min_rate_hz": min(2 * view.band_hz[1], *map(rate_of, data))}
        low_hz, high_hz = view.band_hz
        plan.report(f"band {low_hz:g}-{high_hz:g} Hz, frames of {view.frame_s:g} s, calls up to {view.longest_s:g} s")
        self._lengths_s = lengths_s
        self._features: np.ndarray = np.empty(0)

    def _view(self, data: Recordings, calls: list[excerpts.Excerpt], lengths_s: np.ndarray) -> Textures:
        band_hz = self.settings["band_hz"]
        if not any(band_hz):
            band_hz = labelled_band_hz(data) or heard_band_hz(data, excerpts.at_most(calls, 200, self.rng))
        usual_s = float(np.median(lengths_s).clip(0.05, LONGEST_S))
        cycle_s = 1 / max(band_hz[1], 1)
        pad_s = round(min(0.25 * usual_s + 0.02, 0.5), 3)
        window_s = min(1.3 * np.quantile(lengths_s, 0.98) + 2 * pad_s, 6 * usual_s + 2 * pad_s, LONGEST_S)
        frame_s = self.settings["frame_s"] or min(
            max(min(232 * cycle_s, usual_s / 20), 32 * cycle_s, usual_s / 70, 0.002), 1
        )
        window_s = self.settings["window_s"] or max(window_s, 0.1)
        try:
            return Textures(band_hz, 0.05, round(float(window_s), 2), pad_s, round(frame_s, 4))
        except ValueError as error:
            raise SettingsError(f"the settings do not fit together: {error}") from None

    def seen(self, index: int) -> np.ndarray:
        return self._features[index, 0]

    def _describe(self, folder: Path) -> None:
        """Each example, with variants if examples are few; and, if none is without calls, sounds of an empty sea."""
        variants, threads = min(_VARIANTS, _MOST_ROWS // 5 // len(self.excerpts)), torch.get_num_threads()
        chunks = []
        for first in range(0, len(self.excerpts), _CHUNK):
            chunk, store = range(first, min(first + _CHUNK, len(self.excerpts))), folder / f"features-{first}.npy"
            if not store.exists():
                with opened(store, binary=True) as file:
                    np.save(file, in_threads(lambda index: self._variants(index, variants), chunk, threads))
                self.plan.report(f"described {chunk.stop} of {len(self.excerpts)} examples")
            chunks.append(np.load(store))
        self._features = np.concatenate(chunks)
        self._strangers = np.array(
            in_threads(self._stranger, range(_STRANGERS * (ABSENCE not in self.classes)), threads)
        )
        if len(self._strangers):
            self.description |= {"labels": [*self.classes, ABSENCE], "simulated_absence": True}

    def _variants(self, index: int, count: int) -> list[np.ndarray]:
        """A little higher or lower, cut closer, and noisier."""
        rng, excerpt = np.random.default_rng([self.plan.seed, index]), self.excerpts[index]
        samples, rate = excerpt.samples(self.view), rate_of(excerpt.recording)
        features = [self.view(samples, rate)]
        for variant in range(count):
            first, last = (rng.uniform(0, 0.12, 2) * len(samples)).astype(int)
            cut = samples[first : len(samples) - last]
            noise = rng.standard_normal(len(cut), np.float32) * np.diff(cut, prepend=cut[:1]).std()
            features.append(
                self.view(cut + noise * rng.uniform(0, 0.5), rate * (1 + (-1) ** variant * rng.uniform(0.02, 0.08)))
            )
        return features

    def _stranger(self, number: int) -> np.ndarray:
        rng = np.random.default_rng([self.plan.seed, 4, number])
        rate = int(np.clip(2.2 * self.view.band_hz[1], *RATE_LIMITS_HZ))
        seconds = min(rng.choice(self._lengths_s) * rng.uniform(0.2, 1.5) + 2 * self.view.pad_s, self.view.longest_s)
        scene = simulate([self.plan.seed, 4, number], seconds=max(seconds, 2), sample_rate=rate, cast="nobody")
        shorter = Textures(self.view.band_hz, 0.01, seconds)
        return self.view(shorter.of_clip(scene.samples, rate), rate)

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        if not len(self._features):
            self._describe(checkpoint.parent)
        indices = excerpts.within(self.excerpts, training)
        copies = self._features.shape[1]
        head = _Head(self._features[indices, 0])
        rows = head.scaled(torch.from_numpy(self._features[indices].reshape(len(indices) * copies, -1))).numpy()
        wanted, folds = self.wanted[indices].repeat(copies, 0), self.inner_folds(indices, 5).repeat(copies)
        head.weights = torch.from_numpy(_ridge(rows, wanted, folds, copies))
        if len(self._strangers):
            both = np.r_[rows, head.scaled(torch.from_numpy(self._strangers)).numpy()]
            is_call, folds = np.arange(len(both)) < len(rows), np.r_[folds, np.arange(len(self._strangers)) % 5]
            head.gate = torch.from_numpy(
                _ridge(both, np.column_stack([is_call, ~is_call]).astype(np.float32), folds, 1)
            )
        return exported(head, self._features[indices[:2], 0], {0: "batch"}, self.description)


def _ridge(rows: np.ndarray, wanted: np.ndarray, folds: np.ndarray, copies: int) -> np.ndarray:
    """Weights that give logits, with classes balanced. Inner folds choose the penalty, and how sure to be."""
    kernel, counts = (rows @ rows.T).astype(float), wanted.sum(0).clip(1)
    weight = wanted @ (counts.mean() / counts)

    def solved(chosen: np.ndarray, penalty: float) -> np.ndarray:
        system = kernel[np.ix_(chosen, chosen)] + np.diag(penalty * copies / weight[chosen])
        return np.linalg.solve(system, wanted[chosen] * np.sqrt(weight[chosen, None]))

    losses = np.zeros((len(_PENALTIES), len(_SHARPNESS)))
    for row, penalty in enumerate(_PENALTIES):
        for held in (folds == fold for fold in np.unique(folds)[: 1 if len(rows) > _MOST_ROWS / 3 else None]):
            scores = kernel[np.ix_(held, ~held)] @ solved(~held, penalty)
            chances = log_softmax(_SHARPNESS[:, None, None] * scores, 2)
            losses[row] -= (chances * wanted[held] * weight[held, None]).sum((1, 2))
    row, column = divmod(int(losses.argmin()), len(_SHARPNESS))
    return (_SHARPNESS[column] * rows.T @ solved(np.ones(len(rows), bool), _PENALTIES[row])).astype(np.float32)


class _Head(nn.Module):
    """``gate`` gives the chance that a sound is none of the calls, where the data has no class for that."""

    weights: Tensor
    gate: Tensor | None = None

    def __init__(self, features: np.ndarray) -> None:
        super().__init__()
        spreads = np.split(features.std(0), np.cumsum(BLOCKS)[:-1])
        scales = [
            (spread + 0.3 * spread.mean() + 1e-6) ** -even
            for spread, even in zip(spreads, _BLOCK_EVENNESS, strict=True)
        ]
        self.centre, self.scale = torch.from_numpy(features.mean(0)), torch.from_numpy(np.concatenate(scales))

    def scaled(self, features: Tensor) -> Tensor:
        blocks = ((features - self.centre) * self.scale).split(list(BLOCKS), 1)
        shares = [(weight / sum(_BLOCK_WEIGHTS)) ** 0.5 for weight in _BLOCK_WEIGHTS]
        scaled = [share * nn.functional.normalize(block) for share, block in zip(shares, blocks, strict=True)]
        return torch.cat([*scaled, torch.ones_like(features[:, :1])], 1)

    def forward(self, features: Tensor) -> Tensor:
        rows = self.scaled(features)
        chances = (rows @ self.weights).softmax(1)
        if self.gate is None:
            return chances
        is_call, is_not = (rows @ self.gate).softmax(1).split(1, 1)
        return torch.cat([chances * is_call, is_not], 1)
