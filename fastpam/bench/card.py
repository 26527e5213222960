"""What `fastpam bench --device cuda` does: it checks a GPU against the CPU, and only then times it."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import cupy
import cupyx
import numpy as np

import fastpam
from fastpam.bench.agreement import Row, check_kernels, check_preset
from fastpam.bench.plain_regions import plain_regions
from fastpam.bench.timing import Work, best_seconds
from fastpam.detection.cuda.card import using
from fastpam.detection.devices import DeviceError
from fastpam.detection.pipeline import Pipeline
from fastpam.detection.regions import RegionFinder

TIMED_SAMPLES = 1 << 30  # an hour at 288 kHz
CONTOURS, _CHECKED_CONTOURS = 8_730, 100
# For an H100 and 16-bit samples at 288 kHz.
_TIMES_REAL_TIME, _TIMES_THE_PEER, _DTW_S = {"roi": 30_000, "default": 10_000}, 3, 1


def describe_card(device: str) -> dict[str, Any]:
    runtime = cupy.cuda.runtime
    with using(device):
        name, driver = runtime.getDeviceProperties(runtime.getDevice())["name"].decode(), runtime.driverGetVersion()
    return {"gpu": name, "cuda_driver": f"{driver // 1000}.{driver % 1000 // 10}", "cupy": cupy.__version__}


def verify(samples: np.ndarray, sample_rate: float, device: str) -> tuple[list[Row], DeviceError | None]:
    """The rows, and what is wrong with the card, if anything. Without CUDA inference all the rest is still done."""
    pipelines, fault = [Pipeline(name, device=device) for name in ("roi", "paper-roi")], None
    try:
        pipelines.append(Pipeline("default", device=device))
    except DeviceError as error:
        fault = DeviceError(f"the preset default was left out: {error}")
    pipelines = [pipeline for pipeline in pipelines if sample_rate >= pipeline.lowest_rate_hz]
    contours = simulated_contours(CONTOURS)
    rows = [*check_kernels(samples, sample_rate, contours[:_CHECKED_CONTOURS], device)]
    rows += [row for pipeline in pipelines for row in check_preset(samples, sample_rate, pipeline)]
    if wrong := sum(not row["met"] for row in rows):
        return rows, DeviceError(
            f"{device} disagrees with the CPU in {wrong} of {len(rows)} checks, so it was not timed"
        )
    with using(device):
        return [*rows, *_time_presets(samples, sample_rate, pipelines), _time_warping(contours, device)], fault


def simulated_contours(count: int) -> list[np.ndarray]:
    """Of 30 to 340 points, and 70 on average."""
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(np.log(62), 0.5, count), 30, 340).astype(int)
    return [10_000 + np.cumsum(rng.normal(0, 100, length)) for length in lengths]


def _time_presets(samples: np.ndarray, sample_rate: float, pipelines: list[Pipeline]) -> Iterator[Row]:
    pinned = cupyx.empty_pinned(TIMED_SAMPLES, samples.dtype)
    for first in range(0, len(pinned), len(samples)):
        pinned[first : first + len(samples)] = samples[: len(pinned) - first]
    for pipeline in (pipeline for pipeline in pipelines if pipeline.name in _TIMES_REAL_TIME):
        works: dict[str, Work] = {
            "ours": functools.partial(fastpam.detect, pinned, sample_rate=sample_rate, preset=pipeline)
        }
        for finder in pipeline.region_finders(sample_rate, 0):
            assert isinstance(finder, RegionFinder)
            works["peer"] = functools.partial(plain_regions, pinned, finder, *_plain_libraries())
        seconds, work = best_seconds(works, rounds=3), f"preset {pipeline.name}"
        ratio = round(len(pinned) / sample_rate / seconds["ours"])
        yield _figure(work, ratio, "x real time", _TIMES_REAL_TIME[pipeline.name])
        if "peer" in seconds:
            yield _figure(work, round(seconds["peer"] / seconds["ours"], 2), "x plain CuPy", _TIMES_THE_PEER)


def _plain_libraries() -> tuple[Any, Any]:
    return cupy, importlib.import_module("cupyx.scipy.ndimage")


def _time_warping(contours: list[np.ndarray], device: str) -> Row:
    seconds = best_seconds({"ours": lambda: fastpam.dtw_matrix(contours, device=device)}, rounds=3)["ours"]
    return _figure(f"DTW of {len(contours):,} contours", round(seconds, 3), "s", _DTW_S) | {"met": seconds <= _DTW_S}


def _figure(work: str, measured: float, unit: str, target: float) -> Row:
    return {"work": work, "measured": measured, "unit": unit, "target": target, "met": measured >= target}
