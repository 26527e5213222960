"""Where in a preset a model belongs, and how to get one that is missing."""

from pathlib import Path
from typing import Any

from fastpam.detection.model import Model, load_model
from fastpam.errors import ModelError

_STAGES = {
    "ridges": "whistles",
    "bands": "calls",
    "detr": "detector",
    "yolov8": "detector",
    "contour": "tracer",
    "textures": "classifier",
    "resnet18": "classifier",
    "aves": "classifier",
    "inception": "classifier",
}
_RIVALS = {
    "whistles": ["tracer"],
    "calls": ["classifier"],
    "detector": ["regions", "paper_regions"],
    "classifier": ["calls"],
    "tracer": ["whistles"],
    "windows": [],
}
_SHIPPED, _SHIPPED_RATE_HZ = ("whistles", "calls", "beluga"), 32_000
_TRAINING = {
    "paper-resnet18.onnx": "classifier simulated:belugas --arch resnet18",
    "paper-resnet18-whistle.onnx": "classifier simulated:belugas --arch resnet18 --presence whistle",
    "paper-aves.onnx": "classifier simulated:belugas --arch aves --presence whistle --weights aves-base-bio.onnx",
    "paper-inception.onnx": "classifier simulated:belugas --arch inception",
    "paper-detr.onnx": "detector simulated:belugas --arch detr",
    "dyoc-yolov8.onnx": "detector simulated:whistlers --arch yolov8 --label whistle",
    "dyoc-contour.onnx": "tracer simulated:whistlers --arch contour",
}


def stages_of(model: Model) -> list[str]:
    """The stages that can run it, its own first."""
    architecture, presences = str(model.metadata["architecture"]), model.metadata.get("presences")
    if architecture not in _STAGES:
        raise ModelError(f"{model.name}: has the unknown architecture {architecture!r}; upgrade fastpam to use it")
    if _STAGES[architecture] != "classifier" or not presences:
        return [_STAGES[architecture]]
    return ["windows"] if presences == len(model.labels) else ["classifier", "windows"]


def place(tables: dict[str, Any], name: str | Path) -> dict[str, Any]:
    """The changes that put a model in its stage, in place of whatever did the same job."""
    model = load_model(name)
    own, *others = stages_of(model)
    rivals = list(_RIVALS[own])
    if own in ("detector", "windows"):
        rivals += ["whistles"] * ("whistle" in model.labels) + ["calls"] * (model.labels != ["whistle"])
    if _lowest_trained_hz(model) < _SHIPPED_RATE_HZ:
        # The shipped networks would refuse the very recordings that it was trained on.
        shipped = [stage for stage in ("whistles", "calls") if isinstance(tables.get(stage), dict)]
        rivals += [stage for stage in shipped if stage != own and tables[stage].get("model", stage) in _SHIPPED]
    for rival in rivals:
        tables.pop(rival, None)
    changes: dict[str, Any] = {f"{stage}.model": name for stage in [own, *(set(others) & tables.keys())]}
    return changes | ({f"{own}.band_hz": model.metadata["band_hz"]} if "band_hz" in model.metadata else {})


def _lowest_trained_hz(model: Model) -> float:
    try:
        return float(model.metadata.get("provenance", {}).get("lowest_rate_hz", _SHIPPED_RATE_HZ))
    except (AttributeError, TypeError, ValueError) as error:
        raise ModelError(f"{model.name}: the model's description is damaged") from error


def load_for(stage: str, name: str) -> Model:
    if name in _TRAINING and not Path(name).exists():
        raise ModelError(f"{name} is too large to ship; to train it, run: fastpam train {_TRAINING[name]} -o {name}")
    model = load_model(name)
    if stage not in (stages := stages_of(model)):
        raise ModelError(f"{model.name}: is a {model.task} for the stage [{stages[0]}], and cannot run in [{stage}]")
    return model
