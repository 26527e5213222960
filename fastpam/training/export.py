"""Writes a network and its description as one ONNX file."""

import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from fastpam.detection.model import FORMAT_VERSION, METADATA_KEY, Model
from fastpam.errors import ModelError


def export(
    network: torch.nn.Module, example: np.ndarray, free_axes: dict[int, str], metadata: dict[str, Any], path: Path
) -> None:
    """The file appears only if ONNX Runtime gives what torch gives for ``example``."""
    path.write_bytes(exported(network, example, free_axes, metadata))


def exported(
    network: torch.nn.Module, example: np.ndarray, free_axes: dict[int, str], metadata: dict[str, Any]
) -> bytes:
    graph, given = io.BytesIO(), torch.from_numpy(example)
    network.cpu().eval()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        arguments = {"input_names": ["input"], "dynamic_axes": {"input": free_axes}, "opset_version": 17}
        torch.onnx.export(network, (given,), graph, dynamo=False, **arguments)  # type: ignore[arg-type]
        expected = network(given).numpy()
    content = described(graph.getvalue(), metadata)
    refuse_difference(content, example, expected)
    return content


def refuse_difference(content: bytes, example: np.ndarray, expected: np.ndarray, tolerance: float = 1e-3) -> None:
    error = np.abs(Model(content, "the exported network").run(example) - expected).max()
    if not error <= tolerance * max(1, np.abs(expected).max()):
        raise ModelError(f"the exported network differs from the trained one by {error:.3g}")


def described(content: bytes, metadata: dict[str, Any]) -> bytes:
    """An ONNX file with this description in place of any that it had."""
    model = onnx.load_from_string(content)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata | {"format_version": FORMAT_VERSION})})
    return model.SerializeToString()
