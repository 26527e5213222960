"""Fits the scorers of joins, tracks and calls to what a trained network does on scenes that it has not seen."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from fastpam.detection import tracking
from fastpam.detection.backlog import END, START, Groups
from fastpam.detection.calls import Hearing, link_moments
from fastpam.detection.front_ends import STRIDE, front_end_for
from fastpam.detection.model import Model
from fastpam.detection.scorer import Scorer
from fastpam.detection.whistles import ridge_points
from fastpam.detections import Detections
from fastpam.errors import SettingsError
from fastpam.training.tiles import tiles_of
from fastpam_kernels import fragments, joins, moments, ridges, tracks

_TOLERANCE_HZ, _SLACK_S = 250.0, 0.04
_FITS = 4
_CRUMB_S = 0.12  # a track shorter than this that is a small part of its whistle only adds a row


class Labelled(Protocol):
    @property
    def samples(self) -> np.ndarray: ...

    @property
    def sample_rate(self) -> float: ...

    @property
    def labels(self) -> Detections: ...


class Traced(NamedTuple):
    points: np.ndarray  # with one more column: the whistle that each lies on, or -1
    bin_hz: float
    whistles: Detections


def _gathered(judged: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    table, answers = (np.concatenate(part) for part in zip(*judged, strict=True))
    if answers.all() or not answers.any():
        raise SettingsError("the network finds too little to fit its scorers: train for more steps, on more scenes")
    return table, answers


def fit_scorer(judged: list[tuple[np.ndarray, np.ndarray]], units: int, penalty: float) -> dict[str, list]:
    """``judged`` holds tables of features, each with which of its rows are right.

    One fit decides close cases by the luck of its seed, so the scorer gives the mean logit of several.
    """
    table, answers = _gathered(judged)
    centre, spread = table.mean(0), table.std(0) + 1e-6
    scaled, hidden, output, bias = ((table - centre) / spread).astype(np.float32), [], [], 0.0
    for seed in range(_FITS):
        network = MLPClassifier((units,), solver="lbfgs", alpha=penalty, max_iter=300, random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            network.fit(scaled, answers)
        weights = network.coefs_[0].T / spread
        hidden.append(np.column_stack([weights, network.intercepts_[0] - weights @ centre]))
        output.append(network.coefs_[1])
        bias += network.intercepts_[1][0]
    return {
        "hidden": np.vstack(hidden).round(5).tolist(),
        "output": (np.append(output, bias) / _FITS).round(5).tolist(),
    }


def fit_plain_scorer(judged: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, list]:
    """A logistic regression. Calls are too few for more: a hidden layer scores them erratically."""
    line = LogisticRegression().fit(*_gathered(judged))
    weights = np.append(line.coef_, line.intercept_)
    return {"hidden": np.round([weights, -weights], 5).tolist(), "output": [1, -1, 0]}


def trace(model: Model, scene: Labelled) -> Traced:
    front_end: Any = front_end_for(model.metadata["front_end"], scene.sample_rate)
    points = np.concatenate([ridge_points(model, front_end, tile) for tile in tiles_of(scene.samples, front_end)])
    whistles, bin_hz = scene.labels[scene.labels.label == "whistle"], front_end.grid.bin_hz
    owners, nearest = np.full(len(points), -1), _TOLERANCE_HZ + 0.5 * bin_hz * np.abs(points[:, ridges.SLOPE])
    for index, (time_s, freq_hz) in enumerate(whistles.contours()):
        miss = np.abs(points[:, ridges.BIN] * bin_hz - np.interp(points[:, START], time_s, freq_hz))
        closer = (
            (miss < nearest) & (points[:, START] > time_s[0] - _SLACK_S) & (points[:, START] < time_s[-1] + _SLACK_S)
        )
        owners[closer], nearest[closer] = index, miss[closer]
    return Traced(np.column_stack([points, owners]), bin_hz, whistles)


def fit_tracer_scorers(traced: list[Traced], thresholds: dict[str, float]) -> dict[str, dict]:
    """Each pass of joins is fitted to what the one before it leaves."""
    scorers, pieces = {}, [fragments.link_fragments(scene.points) for scene in traced]
    for name in tracking.PASSES:
        scorers[name] = fit_scorer([_joins(*pair, name) for pair in zip(traced, pieces, strict=True)], 24, penalty=3)
        joining = name, Scorer(scorers[name]), thresholds
        pieces = [tracking.join(scene.points, own, *joining) for scene, own in zip(traced, pieces, strict=True)]
    judged = [_tracks(Groups(scene.points[own[0]], own[1]), scene) for scene, own in zip(traced, pieces, strict=True)]
    return scorers | {"track": fit_scorer(judged, 16, penalty=6)}


def _majority(owners: np.ndarray) -> int:
    counts = np.bincount(owners.astype(int) + 1)
    return int(counts.argmax()) - 1


def _joins(scene: Traced, linked: tracking.Pieces, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A join is right if it stays on one whistle, and skips no long piece of it."""
    (order, offsets), limits = linked, tracking.PASSES[name]
    pairs, features = joins.candidate_joins(scene.points, order, offsets, limits.longest_gap, limits.longest_overlap)
    pieces = np.split(scene.points[order, -1], offsets[1:-1])[: len(offsets) - 1]
    heads, tails = (np.array([_majority(piece[end]) for piece in pieces], int) for end in (np.s_[:15], np.s_[-15:]))
    first, last = scene.points[order[offsets[:-1]], ridges.FRAME], scene.points[order[offsets[1:] - 1], ridges.FRAME]
    leaving, arriving = pairs.T
    between = (first >= last[leaving, None]) & (last <= first[arriving, None]) & (heads == tails[leaving, None])
    right = (tails[leaving] == heads[arriving]) & ~(between & (last - first >= 8)).any(1)
    known = (tails[leaving] >= 0) | (heads[arriving] >= 0)
    return features[known], right[known]


def _tracks(found: Groups, scene: Traced) -> tuple[np.ndarray, np.ndarray]:
    """A track is right if most of it lies on moments of whistles that no longer track has covered."""
    right, covered = np.zeros(len(found.sizes), bool), set[tuple[float, float]]()
    lengths_s = scene.whistles.end_s - scene.whistles.start_s
    for index in np.argsort(-found.sizes):
        track = found.rows[found.offsets[index] : found.offsets[index + 1]]
        fresh = {(owner, frame) for owner, frame in track[:, [-1, ridges.FRAME]].tolist() if owner >= 0} - covered
        covered |= fresh
        if len(fresh) >= 0.6 * len(track):
            crumb_s = min(_CRUMB_S, 0.25 * lengths_s[_majority(track[track[:, -1] >= 0, -1])])
            right[index] = np.ptp(track[:, START]) >= crumb_s
    return tracks.describe_tracks(*found, scene.bin_hz), right


def fit_call_scorers(model: Model, scenes: Iterable[Labelled]) -> dict[str, dict]:
    """A call is right if half of it lies in calls of its kind."""
    judged: dict[str, list] = {label: [] for label in model.labels}
    for scene in scenes:
        front_end: Any = front_end_for(model.metadata["front_end"], scene.sample_rate)
        hearing = Hearing(model, front_end)
        for tile in tiles_of(scene.samples, front_end):
            hearing.add(tile)
        for label, *rows in zip(model.labels, *hearing.moments(), strict=True):
            if not rows:
                continue
            found, true = link_moments(label, np.concatenate(rows)), scene.labels[scene.labels.label == label]
            inside = (found.rows[:, END, None] > true.start_s) & (found.rows[:, START, None] < true.end_s)
            right = 2 * np.add.reduceat(inside.any(1), found.offsets[:-1], dtype=int) >= found.sizes
            # A crumb of a long call only adds a row.
            lengths_s = found.sizes * front_end.grid.step_s * STRIDE
            whole_s = np.maximum.reduceat((inside * (true.end_s - true.start_s)).max(1, initial=0), found.offsets[:-1])
            right &= lengths_s >= np.minimum(2 * _CRUMB_S, 0.25 * whole_s)
            judged[label].append((moments.describe_calls(*found)[0], right))
    return {label: fit_plain_scorer(judged[label]) for label in model.labels}
