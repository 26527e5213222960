"""Whether a GPU gives what the CPU gives. The tolerances are those of docs/gpu.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fastpam
from fastpam import images
from fastpam.detection.cuda.card import using
from fastpam.detection.devices import import_cupy
from fastpam.detection.pipeline import Pipeline
from fastpam.detections import Detections

Row = dict[str, Any]
ROW_TOLERANCES = {"start_s": 0.011, "end_s": 0.011, "low_hz": 300, "high_hz": 300, "score": 0.02, "snr_db": 0.5}
UNMATCHED_SHARE, UNMATCHED_WHISTLE_SHARE = 0.02, 0.1
_CHECKED_S = 5


def unmatched(one: Detections, other: Detections) -> int:
    """How many rows of ``one`` have none within the tolerances in ``other``."""
    near = (one.label[:, None] == other.label) & (one.channel[:, None] == other.channel)
    for name, tolerance in ROW_TOLERANCES.items():
        ours, theirs = getattr(one, name)[:, None], getattr(other, name)
        near &= np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)
    return int(np.count_nonzero(~near.any(axis=1)))


def check_kernels(samples: np.ndarray, sample_rate: float, contours: list[np.ndarray], device: str) -> Iterator[Row]:
    samples = samples[: int(_CHECKED_S * sample_rate)]
    power = images.spectrogram(samples)
    levels = images.decibels(power)
    with using(device):
        on_card = [import_cupy().asarray(array) for array in (samples, power, levels)]
    theirs: Any = images.spectrogram(on_card[0])
    yield _check(
        "spectrogram", _off(theirs.get(), power) / (power[np.isfinite(power)].max(initial=0) or 1), "of the peak", 1e-5
    )
    steps: dict[str, tuple[Any, np.ndarray, Any]] = {
        "decibels": (images.decibels, power, on_card[1]),
        "noise floor": (images.noise_floor, levels, on_card[2]),
        "blur": (images.blur, levels, on_card[2]),
        "resize": (lambda image: images.resize(image, shape=(224, 224)), levels, on_card[2]),
    }
    for name, (step, image, twin) in steps.items():
        yield _check(name, _off(step(twin).get(), step(image)), "dB", 2e-3)
    distances = fastpam.dtw_matrix(contours)
    off = _off(fastpam.dtw_matrix(contours, device=device), distances) / distances.max()
    yield _check("DTW", off, "of the greatest", 1e-12)


def check_preset(samples: np.ndarray, sample_rate: float, pipeline: Pipeline) -> Iterator[Row]:
    """Each network on noise, and then the rows."""
    on_cpu = pipeline.on("cpu")
    for stage, network in pipeline.networks.items():
        shape = network.finder(sample_rate, 0).front_end.shape
        noise = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
        yield _check(f"{stage} network", _off(network.model.run(noise), on_cpu.models[stage].run(noise)), "logit", 1e-2)
    ours, theirs = (fastpam.detect(samples, sample_rate=sample_rate, preset=own) for own in (on_cpu, pipeline))
    for label in pipeline.labels:
        one, other = ours[ours.label == label], theirs[theirs.label == label]
        rows, traced = max(len(one), len(other)), bool(len(one.contour_time_s) or len(other.contour_time_s))
        # A score or an area that lies on its threshold can cost a row, and a join two.
        allowed = max(2, int(rows * UNMATCHED_WHISTLE_SHARE)) if traced else max(1, int(rows * UNMATCHED_SHARE))
        differing = max(unmatched(one, other), unmatched(other, one))
        yield _check(f"preset {pipeline.name}, {label}", differing, f"rows of {rows}", allowed)


def _off(one: np.ndarray, other: np.ndarray) -> float:
    """NaN or infinity on one side only is infinitely far off."""
    same = (one == other) | (np.isnan(one) & np.isnan(other))
    return float(np.nan_to_num(np.abs(one[~same] - other[~same]), nan=np.inf, posinf=np.inf).max(initial=0))


def _check(work: str, off: float, unit: str, tolerance: float) -> Row:
    measured = float(f"{off:.2g}")
    return {
        "work": f"off the CPU: {work}",
        "measured": measured,
        "unit": unit,
        "target": tolerance,
        "met": off <= tolerance,
    }
