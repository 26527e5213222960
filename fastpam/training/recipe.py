"""Runs a recipe: simulate scenes, fit a network to them, then fit its scorers on further scenes."""

import functools
import hashlib
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import fastpam_models
from fastpam.detection.front_ends import front_end_for
from fastpam.detection.model import Model, load_model
from fastpam.detection.tiles import CELL_S, TILE_CELLS
from fastpam.errors import SettingsError
from fastpam.simulation.materials import load_materials
from fastpam.simulation.scene import Materials, Scene, simulate
from fastpam.training.call_examples import call_examples, call_loss
from fastpam.training.export import described, export
from fastpam.training.loop import Report, fit
from fastpam.training.networks import CallNet, WhistleNet
from fastpam.training.restoring import restored, widened
from fastpam.training.scorers import fit_call_scorers, fit_tracer_scorers, trace
from fastpam.training.whistle_examples import whistle_examples, whistle_loss
from fastpam_kernels.bands import MEASURES

TRAINING, VALIDATION = range(2)  # the second part of a scene's seed


def scenes_of(plan: dict[str, Any], materials: Materials, purpose: int, count: int) -> Iterator[Scene]:
    for index in range(count):
        seed = [plan["seed"], purpose, index]
        rng = np.random.default_rng([*seed, 1])
        rate, cast, seconds = int(rng.choice(plan["rates"])), rng.choice(plan["casts"]), rng.choice(plan["seconds"])
        yield simulate(seed, seconds=seconds, sample_rate=rate, cast=cast, materials=materials, grade_covered=False)


def examples_of(description: dict[str, Any], scene: Scene) -> Iterator[Any]:
    front_end: Any = front_end_for(description["front_end"], scene.sample_rate)
    if description["task"] == "tracer":
        return whistle_examples(scene.samples, scene.labels, front_end)
    return call_examples(scene.samples, scene.labels, front_end, description["labels"])


def network_for(description: dict[str, Any]) -> torch.nn.Module:
    if description["task"] == "tracer":
        return WhistleNet()
    bands = len(description["front_end"]["edges_hz"]) - 1
    return CallNet(len(description["labels"]), bands, description.get("widening", 1))


def _call_images(description: dict[str, Any]) -> np.ndarray:
    front_end = description["front_end"]
    frames = TILE_CELLS * round(CELL_S / front_end["step_s"]) + 2 * front_end["margin"]
    return np.random.default_rng(0).random((2, MEASURES, frames, len(front_end["edges_hz"]) - 1), np.float32)


def _call_network(description: dict[str, Any], schedule: dict[str, Any]) -> torch.nn.Module:
    """A new one; or with ``start_from``, a shipped one in which each label starts as the one that it ``refines``."""
    if "start_from" not in schedule:
        return network_for(description)
    path = fastpam_models.FOLDER / f"{schedule['start_from']}.onnx"
    shipped = load_model(path)
    network: Any = restored(network_for(shipped.metadata), path, _call_images(shipped.metadata))
    network.relabel([shipped.labels.index(old) for old in schedule["refines"]])
    return widened(network, network_for(description))


def train_network(recipe: dict[str, Any], examples: list[Any], checkpoint: Path, output: Path, report: Report) -> None:
    description, schedule, random = recipe["model"], recipe["training"], np.random.default_rng(0).random
    torch.manual_seed(schedule["seed"])
    network: torch.nn.Module
    if description["task"] == "tracer":
        example, free_axes = random((2, 1, 64, 96), np.float32), {0: "batch", 2: "frames", 3: "bins"}
        network, loss = network_for(description), functools.partial(whistle_loss, examples)
    else:
        example, free_axes = _call_images(description), {0: "batch"}
        network, loss = _call_network(description, schedule), functools.partial(call_loss, examples)
    fit(network, loss, schedule["steps"], schedule["seed"], checkpoint, report, schedule.get("rate", 1.0))
    export(network, example, free_axes, description, output)


def run_recipe(
    path: Path, output: Path, report: Report, backgrounds: Sequence[Path] = (), contours: Path | None = None
) -> None:
    """Without ``backgrounds`` and ``contours`` the scenes are wholly synthetic. Run it again to resume."""
    try:
        recipe = tomllib.loads(path.read_text("utf-8-sig"))
        description, plan = recipe["model"], recipe["scenes"]
    except (ValueError, KeyError) as error:
        raise SettingsError(f"{path}: is not a recipe like those in models/recipes: {error}") from error
    materials = load_materials(backgrounds, contours)
    if not (materials.backgrounds and materials.contours):
        report("without both --backgrounds and --contours, this will not reproduce the shipped network")
    report(f"simulating {plan['count']} scenes")
    scenes = scenes_of(plan, materials, TRAINING, plan["count"])
    examples = [example for scene in scenes for example in examples_of(description, scene)]
    digest = hashlib.sha256(repr((recipe, backgrounds, contours)).encode()).hexdigest()[:8]
    checkpoint, network = (output.with_suffix(f".{digest}.{kind}") for kind in ("checkpoint", "network"))
    train_network(recipe, examples, checkpoint, network, report)
    report("fitting the scorers")
    add_scorers(recipe, materials, network, output)
    checkpoint.unlink()
    network.unlink()


def add_scorers(recipe: dict[str, Any], materials: Materials, network: Path, output: Path) -> None:
    description, plan = recipe["model"], recipe["scenes"] | recipe["validation"]
    model = Model(described(network.read_bytes(), description), str(network))
    scenes = scenes_of(plan, materials, VALIDATION, plan["count"])
    if description["task"] == "tracer":
        scorers = fit_tracer_scorers([trace(model, scene) for scene in scenes], description["thresholds"])
    else:
        scorers = fit_call_scorers(model, scenes)
    provenance = {key: recipe[key] for key in ("scenes", "training", "validation")}
    provenance |= recipe.get("provenance", {}) if materials.backgrounds and materials.contours else {}
    output.write_bytes(described(network.read_bytes(), description | {"scorers": scorers, "provenance": provenance}))
