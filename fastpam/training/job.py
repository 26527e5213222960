"""``train``: from labelled data to a checked ONNX file, with figures from data that it did not learn."""

import functools
import hashlib
import importlib
import shutil
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import fastpam
from fastpam.errors import SettingsError, unknown
from fastpam.evaluation import Evaluation
from fastpam.formats.destination import opened, refuse_existing
from fastpam.labels import LabelledRecording, load_data
from fastpam.training import data as loading
from fastpam.training import splits
from fastpam.training.export import described
from fastpam.training.loop import Report
from fastpam.training.plan import Plan, Recordings, Trainer

# Each task's default comes first.
ARCHITECTURES = {
    "classifier": {
        "textures": "textures.TextureTrainer",
        "resnet18": "picture_classifiers.ResNetTrainer",
        "aves": "aves.AvesTrainer",
        "inception": "picture_classifiers.InceptionTrainer",
    },
    "detector": {"bands": "call_tuning.CallTuner", "detr": "detr.DetrTrainer", "yolov8": "yolo.YoloTrainer"},
    "tracer": {"ridges": "whistle_tuning.WhistleTuner", "contour": "contour.ContourTrainer"},
}
MOST_FOLDS = 100


@dataclass(frozen=True)
class Trained:
    evaluation: Evaluation  # on held-out data
    history: list[dict[str, float]]  # of the saved model's training


def train(
    task: str,
    data: str | Path,
    output: str | Path,
    *,
    architecture: str | None = None,
    folds: int | None = None,
    complete: bool = False,
    labels: Collection[str] = (),
    renames: Mapping[str, str] | None = None,
    min_examples: int = 0,
    label_column: str | None = None,
    class_pattern: str | None = None,
    scenes: int = 400,
    overwrite: bool = False,
    report: Report = lambda _: None,
    **options: Any,
) -> Trained:
    """Fit a ``classifier``, ``detector`` or ``tracer``. ``options`` are the other fields of a ``Plan``.

    With ``folds``, every example is held out once and the saved model learns from all; without, a fifth is held out
    and the saved model is the one that was scored. The same call resumes a run that was cut short.
    """
    output, began_s = Path(output), time.process_time()
    kind, plan = _planned(task, architecture, report, options)
    folds = kind.FOLDS if folds is None else folds
    if folds is not None and not 2 <= folds <= MOST_FOLDS:
        raise SettingsError(f"there must be from 2 to {MOST_FOLDS} folds, not {folds}")
    if output.suffix.lower() != ".onnx" or output.is_dir():
        raise SettingsError(f"{output}: a model is a file whose name ends in .onnx")
    refuse_existing(output, overwrite)
    work, source = output.with_name(f".{output.name}.training"), Path(data)
    if (cast := str(data).removeprefix(loading.SIMULATED)) != str(data):
        report(f"simulating {scenes} scenes")
        source = loading.simulate_into(work / f"{cast}-{scenes}-{plan.seed}", cast, scenes, plan.seed)
    load = functools.partial(load_data, source, label_column=label_column, class_pattern=class_pattern)
    loaded = load(complete="all" if complete else "stated")
    if complete and not loading.class_counts(loaded):  # clips in a folder a class, which are complete by nature
        loaded = load()
    if source.is_dir() and not class_pattern and all(recording.is_clip for recording in loaded):
        loading.refuse_empty_classes(source, loaded)
    chosen = _chosen(loading.renamed(loaded, renames or {}), labels, min_examples, report)
    loading.refuse_unusable(chosen, str(data))
    recordings, unit = splits.divisible(chosen, folds or splits.USUAL_FOLDS)
    count = folds or splits.USUAL_FOLDS
    if folds == kind.FOLDS:  # nobody asked for so many
        count = max(2, min(count, len({recording.group for recording in recordings})))
    parts = splits.split(recordings, count, plan.seed)[: None if folds else 1]
    trainer = kind(recordings, plan)

    folder = work / _fingerprint(recordings, trainer, count)
    folder.mkdir(parents=True, exist_ok=True)
    for number, (training, held_out) in enumerate(parts, 1):
        report(f"fold {number} of {len(parts)}, split by {unit}" if folds else f"holding out a part, split by {unit}")
        content = trainer.fit(training, folder / f"{number}.checkpoint")
        (folder / "held-out.onnx").write_bytes(content)
        trainer.try_on(folder / "held-out.onnx", held_out)
    evaluation = trainer.evaluation()
    if folds:
        report("learning from all the data")
        content = trainer.fit(recordings, folder / "all.checkpoint")
    figures = {name: value for name, value in evaluation.summary.items() if np.isfinite(value)}
    provenance = {
        "fastpam": fastpam.__version__,
        "data": Path(data).name,
        "examples": dict(loading.class_counts(recordings)),
        "weights": plan.weights and Path(plan.weights).name,
        "lowest_rate_hz": min(map(loading.rate_of, recordings)),
        "seed": plan.seed,
        "settings": trainer.settings,
        "validation": {"split_by": unit, "folds": len(parts)} | {name: float(value) for name, value in figures.items()},
    }
    with opened(output, binary=True, overwrite=overwrite) as file:
        file.write(described(content, trainer.description | {"provenance": provenance}))
    shutil.rmtree(work)
    report(f"wrote {output} after {time.process_time() - began_s:.0f} s of CPU time")
    return Trained(evaluation, trainer.history)


def _planned(task: str, name: str | None, report: Report, options: dict[str, Any]) -> tuple[type[Trainer], Plan]:
    if (task := task.lower()) not in ARCHITECTURES:
        raise unknown("task", task, ARCHITECTURES)
    if (name := (name or next(iter(ARCHITECTURES[task]))).lower()) not in ARCHITECTURES[task]:
        raise unknown(f"architecture of a {task}", name, ARCHITECTURES[task])
    plan = Plan(task, name, report, **options)
    if plan.device not in ("cpu", "cuda"):
        raise unknown("device", plan.device, ["cpu", "cuda"])
    if plan.device == "cuda" and not torch.cuda.is_available():
        raise SettingsError("torch finds no CUDA device: install a CUDA build of torch, or leave --device out")
    module, _, kind = ARCHITECTURES[task][name].partition(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), kind), plan


def _chosen(data: Recordings, labels: Collection[str], min_examples: int, report: Report) -> list[LabelledRecording]:
    counts = loading.class_counts(data)
    for label in labels:
        if label not in counts:
            raise unknown("class", label, counts)
    rare = sorted(label for label in labels or counts if counts[label] < min_examples)
    if rare:
        report(f"left out, with under {min_examples} examples each: {', '.join(rare)}")
    return loading.with_classes(data, set(labels or counts) - set(rare)) if labels or rare else list(data)


def _fingerprint(data: Recordings, trainer: Trainer, folds: int) -> str:
    """Of all that a checkpoint depends on. The number of epochs is not in it, so a run can be stopped early."""
    settings = {name: value for name, value in trainer.settings.items() if not name.endswith("epochs")}
    plan = trainer.plan
    own = fastpam.__version__, trainer.description, settings, plan.seed, plan.weights, folds
    digest = hashlib.sha256(repr(own).encode())
    for one in data:
        rows = one.labels
        changed = one.audio and one.audio.path.stat().st_mtime_ns
        digest.update(repr((Path(one.file).name, changed, rows.label.tolist(), one.complete_s.tolist())).encode())
        digest.update(np.r_[rows.start_s, rows.end_s, rows.low_hz, rows.high_hz, rows.contour_freq_hz].tobytes())
    return digest.hexdigest()[:12]
