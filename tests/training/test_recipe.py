import tomllib
from pathlib import Path

import numpy as np
import pytest

import fastpam_models
from fastpam.detection.front_ends import front_end_for
from fastpam.detection.model import load_model
from fastpam.simulation.scene import simulate

torch = pytest.importorskip("torch")

from fastpam.training.recipe import examples_of, network_for, train_network  # noqa: E402
from fastpam.training.restoring import restored, widened  # noqa: E402


def recipe_of(name):
    return tomllib.loads((Path(__file__).parents[2] / "models" / "recipes" / f"{name}.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", ["whistles", "calls", "beluga"])
def test_a_shipped_model_is_what_its_recipe_describes(name):
    described, metadata = recipe_of(name)["model"], load_model(name).metadata
    assert {key: metadata[key] for key in described} == described


def test_a_recipe_starts_from_a_network_with_another_margin(tmp_path):
    recipe = recipe_of("beluga")
    recipe["training"]["steps"], recipe["model"]["front_end"]["margin"] = 1, 32
    examples = list(examples_of(recipe["model"], simulate(1, seconds=2, sample_rate=48_000, cast="belugas")))
    train_network(recipe, examples, tmp_path / "checkpoint", tmp_path / "new.onnx", print)
    assert load_model(tmp_path / "new.onnx").run(np.zeros((1, 4, 256, 32), np.float32)).shape == (1, 32, 3, 33)


@pytest.mark.parametrize("name", ["calls", "beluga"])
def test_a_shipped_call_network_answers_as_before_when_widened(name):
    model = load_model(name)
    images = np.random.default_rng(0).random((2, *front_end_for(model.metadata["front_end"], 48_000).shape), np.float32)
    narrow = restored(network_for(model.metadata), fastpam_models.FOLDER / f"{name}.onnx", images)
    torch.manual_seed(0)
    wide = widened(narrow, network_for(model.metadata | {"widening": 3})).eval()
    assert wide.stem[0].weight[len(narrow.stem[0].weight) :].abs().mean() > 0  # or the new channels could not learn
    after, before = wide(torch.from_numpy(images)).detach().numpy(), model.run(images)
    assert np.linalg.norm(after - before) < 0.01 * np.linalg.norm(before)
