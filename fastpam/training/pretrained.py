"""Architectures and weights from other libraries, and pictures in the form that those take."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fastpam.detection.boxes.views import Picture
from fastpam.errors import FastpamError, ModelError, SettingsError, require
from fastpam.threads import in_threads

NO_WEIGHTS = "none"


@contextmanager
def loading(weights: str) -> Iterator[None]:
    try:
        yield
    except FastpamError:
        raise
    except Exception as error:  # the hub, the file formats and the libraries share no narrower base
        cause = str(error).strip().partition("\n")[0][:200]
        raise ModelError(
            f"{weights}: cannot load these weights ({cause}); --weights takes a name or a folder"
        ) from error


def timm_network(architecture: str, weights: str, outputs: int, **options: Any) -> nn.Module:
    timm = require("timm", "papers")
    if weights == NO_WEIGHTS:
        return timm.create_model(architecture, num_classes=outputs, **options)
    with loading(weights):
        source = f"local-dir:{weights}" if Path(weights).is_dir() else f"hf-hub:{weights}"
        return timm.create_model(source, pretrained=True, num_classes=outputs, **options)


class AsPhoto(nn.Module):
    """One channel from 0 to 1 in; three on the scale of ImageNet out."""

    def forward(self, picture: Tensor) -> Tensor:
        return ((picture - 0.45) / 0.226).expand(-1, 3, -1, -1)


def picture_view(**description: Any) -> Picture:
    if description.get("scale") == "floor":
        description = {"range_db": 25.0, "gamma": 0.5} | description
    try:
        return Picture(**description)
    except ValueError as error:
        raise SettingsError(f"the settings give no picture: {error}") from None


def packed(picture: np.ndarray) -> np.ndarray:
    """As the bytes of an image file, which is what both papers train on, and a quarter of the memory."""
    return np.rint(picture[0] * 255).astype(np.uint8)


class Album:
    """Draws each example's picture when a batch first holds it: in threads, or a GPU would wait for them."""

    def __init__(self, seen: Callable[[int], np.ndarray]) -> None:
        self._seen, self._pictures = seen, dict[int, np.ndarray]()

    def __getitem__(self, batch: np.ndarray) -> list[np.ndarray]:
        fresh = sorted(set(batch) - self._pictures.keys())
        drawn = in_threads(lambda index: packed(self._seen(index)), fresh, torch.get_num_threads())
        self._pictures |= zip(fresh, drawn, strict=True)
        return [self._pictures[index] for index in batch]


def unpacked(pictures: list[np.ndarray] | np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(np.stack(list(pictures)))[:, None].to(device) / 255
