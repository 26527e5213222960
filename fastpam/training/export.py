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
    graph = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        arguments = {"input_names": ["input"], "dynamic_axes": {"input": free_axes}, "opset_version": 17}
        torch.onnx.export(network.eval(), (torch.from_numpy(example),), graph, dynamo=False, **arguments)  # type: ignore[arg-type]
    content = described(graph.getvalue(), metadata)
    with torch.no_grad():
        expected = network(torch.from_numpy(example)).numpy()
    error = np.abs(Model(content, str(path)).run(example) - expected).max()
    if not error <= 1e-3 * max(1, np.abs(expected).max()):
        raise ModelError(f"{path}: the exported network differs from the trained one by {error:.3g}")
    path.write_bytes(content)


def described(content: bytes, metadata: dict[str, Any]) -> bytes:
    """An ONNX file with this description in place of any that it had."""
    model = onnx.load_from_string(content)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata | {"format_version": FORMAT_VERSION})})
    return model.SerializeToString()
