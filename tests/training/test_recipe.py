import numpy as np
import pytest

import fastpam_models
from fastpam.detection.model import load_model

torch = pytest.importorskip("torch")

from fastpam.training.recipe import network_for  # noqa: E402
from fastpam.training.restoring import restored, widened  # noqa: E402
from fastpam_kernels.bands import MEASURES  # noqa: E402

IMAGES = np.random.default_rng(0).random((2, MEASURES, 448, 32), np.float32)


@pytest.mark.parametrize("name", ["calls", "beluga"])
def test_a_shipped_call_network_answers_as_before_when_widened(name):
    model = load_model(name)
    narrow = restored(network_for(model.metadata), fastpam_models.FOLDER / f"{name}.onnx", IMAGES)
    torch.manual_seed(0)
    wide = widened(narrow, network_for(model.metadata | {"widening": 3})).eval()
    assert wide.stem[0].weight[len(narrow.stem[0].weight) :].abs().mean() > 0  # or the new channels could not learn
    after, before = wide(torch.from_numpy(IMAGES)).detach().numpy(), model.run(IMAGES)
    assert np.linalg.norm(after - before) < 0.01 * np.linalg.norm(before)
