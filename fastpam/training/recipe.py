"""Runs a recipe: simulate scenes, fit a network to them, then fit its scorers on further scenes."""

import functools
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fastpam.detection.front_ends import front_end_for
from fastpam.detection.model import Model
from fastpam.simulation.materials import load_materials
from fastpam.simulation.scene import Materials, Scene, simulate
from fastpam.training.call_examples import call_examples, call_loss
from fastpam.training.export import described, export
from fastpam.training.loop import Report, fit
from fastpam.training.networks import CallNet, WhistleNet
from fastpam.training.scorers import fit_call_scorers, fit_tracer_scorers, trace
from fastpam.training.whistle_examples import whistle_examples, whistle_loss

TRAINING, VALIDATION = range(2)  # the second part of a scene's seed


def scenes_of(plan: dict[str, Any], materials: Materials, purpose: int, count: int) -> Iterator[Scene]:
    for index in range(count):
        seed = [plan["seed"], purpose, index]
        rng = np.random.default_rng([*seed, 1])
        rate, cast, seconds = int(rng.choice(plan["rates"])), rng.choice(plan["casts"]), rng.choice(plan["seconds"])
        yield simulate(seed, seconds=seconds, sample_rate=rate, cast=cast, materials=materials)


def examples_of(description: dict[str, Any], scene: Scene) -> Iterator[Any]:
    front_end: Any = front_end_for(description["front_end"], scene.sample_rate)
    if description["task"] == "tracer":
        return whistle_examples(scene.samples, scene.labels, front_end)
    return call_examples(scene.samples, scene.labels, front_end, description["labels"])


def network_for(description: dict[str, Any]) -> torch.nn.Module:
    if description["task"] == "tracer":
        return WhistleNet()
    return CallNet(len(description["labels"]), len(description["front_end"]["edges_hz"]) - 1)


def train_network(recipe: dict[str, Any], examples: list[Any], checkpoint: Path, output: Path, report: Report) -> None:
    description, schedule = recipe["model"], recipe["training"]
    torch.manual_seed(schedule["seed"])
    network, tracer = network_for(description), description["task"] == "tracer"
    loss = functools.partial(whistle_loss if tracer else call_loss, examples)
    fit(network, loss, schedule["steps"], schedule["seed"], checkpoint, report)
    example = np.random.default_rng(0).random((2, 1, 64, 96) if tracer else (2, *examples[0].image.shape), np.float32)
    export(network, example, {0: "batch", 2: "frames", 3: "bins"} if tracer else {0: "batch"}, description, output)


def add_scorers(recipe: dict[str, Any], materials: Materials, network: Path, output: Path) -> None:
    description, plan = recipe["model"], recipe["scenes"] | recipe["validation"]
    model = Model(described(network.read_bytes(), description), str(network))
    scenes = scenes_of(plan, materials, VALIDATION, plan["count"])
    if description["task"] == "tracer":
        scorers = fit_tracer_scorers([trace(model, scene) for scene in scenes], description["thresholds"]["join"])
    else:
        scorers = fit_call_scorers(model, scenes)
    output.write_bytes(described(network.read_bytes(), description | {"scorers": scorers}))
