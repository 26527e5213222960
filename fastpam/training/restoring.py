"""Brings a shipped network back from its ONNX file, so that it can learn more."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn
from torch.nn import functional

from fastpam.errors import ModelError
from fastpam.training.export import refuse_difference

_FAINT = 0.3


def restored(network: nn.Module, path: Path, example: np.ndarray) -> nn.Module:
    """Export folds each batch normalisation into its convolution, so the network comes back without them."""
    layers: list[nn.Conv2d] = []  # in the order in which they run, which is that of the graph
    hooks = [layer.register_forward_hook(lambda layer, *_: layers.append(layer)) for layer in _bared(network)]
    network.eval()(torch.from_numpy(example))
    for hook in hooks:
        hook.remove()
    content = path.read_bytes()
    graph = onnx.load_from_string(content).graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    try:
        for layer, node in zip(layers, [node for node in graph.node if node.op_type == "Conv"], strict=True):
            weight, bias = (torch.tensor(numpy_helper.to_array(stored[name])) for name in node.input[1:])
            layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
        with torch.no_grad():
            refuse_difference(content, example, network(torch.from_numpy(example)).numpy())
    except (KeyError, ValueError, RuntimeError, ModelError) as error:
        raise ModelError(f"{path}: its network is not one that this version of fastpam can train") from error
    return network


@torch.no_grad()
def widened(narrow: nn.Module, wide: nn.Module) -> nn.Module:
    """``wide``, answering nearly as a restored ``narrow`` does: the new channels start faint, and feed no old one."""
    for old, new in zip(_bared(narrow), _bared(wide), strict=True):
        outputs, inputs = old.weight.shape[:2]
        new.weight.mul_(_FAINT)[:outputs] = 0
        new.weight[:outputs, :inputs] = old.weight
        new.bias = nn.Parameter(functional.pad(old.get_parameter("bias"), (0, len(new.weight) - outputs)))
    return wide


def _bared(network: nn.Module) -> list[nn.Conv2d]:
    """Takes out its batch normalisations, and gives its convolutions."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.BatchNorm2d):
                setattr(parent, name, nn.Identity())
    return [module for module in network.modules() if isinstance(module, nn.Conv2d)]
