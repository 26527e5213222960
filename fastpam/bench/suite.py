"""The stages and presets that `fastpam bench` times."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import fastpam
from fastpam import images
from fastpam.bench.timing import Work, best_seconds, peak_megabytes
from fastpam.detection.pipeline import Pipeline
from fastpam.errors import AudioError
from fastpam.simulation.examples import busy_scene, quiet_scene
from fastpam.threads import usable_cores

PRESETS = ("default", "whistles", "beluga", "roi", "paper-roi")
SECONDS = 60
_SCENE_S = 20  # repeated to make up the length
_HOURS_A_YEAR = 8_766
_LIVE_BLOCK_S = 0.01


def simulated_audio(sample_rate: int, seconds: int = SECONDS, quiet: bool = False) -> np.ndarray:
    scene = (quiet_scene if quiet else busy_scene)(_SCENE_S, sample_rate)
    return np.resize(scene.samples, seconds * sample_rate)


def measure(samples: np.ndarray, sample_rate: float, quiet: np.ndarray | None = None) -> Iterator[dict[str, Any]]:
    """A row for each stage and preset, on one thread unless its name says otherwise."""
    seconds = len(samples) / sample_rate
    works = [(name, work, seconds) for name, work in (_stages(samples) | _presets(samples, sample_rate, quiet)).items()]
    if (cores := usable_cores()) > 1 and any(name == "preset default" for name, _, _ in works):
        # Each thread needs minutes of audio to make up for the 20 s that it reads before its span.
        long = np.resize(samples, int(min(240 * cores, 4e8 / sample_rate) * sample_rate))
        threaded = functools.partial(fastpam.detect, long, sample_rate=sample_rate)
        works.append((f"preset default, {cores} threads", threaded, len(long) / sample_rate))
    for name, work, audio_s in works:
        ratio = audio_s / best_seconds({name: work}, rounds=4, patience_s=1)[name]
        yield {
            "work": name,
            "x_real_time": round(ratio),
            "memory_mb": round(peak_megabytes(work), 1),
            "hours_for_a_year": round(_HOURS_A_YEAR / ratio, 1),
        }


def _stages(samples: np.ndarray) -> dict[str, Work]:
    power = images.spectrogram(samples)
    levels = images.decibels(power)
    blurred = images.blur(levels - images.noise_floor(levels))
    return {
        "spectrogram 1024/512": lambda: images.spectrogram(samples, out=power),
        "decibels": lambda: images.decibels(power),
        "noise floor": lambda: [images.noise_floor(levels[at : at + 4_608]) for at in range(0, len(levels), 4_608)],
        "blur": lambda: images.blur(levels),
        "region growing": lambda: images.grow_regions(blurred, seed=10, grow=6, min_area=80),
    }


def _presets(samples: np.ndarray, sample_rate: float, quiet: np.ndarray | None) -> dict[str, Work]:
    def detecting(audio: np.ndarray, pipeline: Pipeline) -> Work:
        return functools.partial(fastpam.detect, audio, sample_rate=sample_rate, preset=pipeline, threads=1)

    works = {}
    for name in PRESETS:
        pipeline = Pipeline(name)
        try:
            pipeline.check_rate(sample_rate)
        except AudioError:
            continue
        works[f"preset {name}"] = detecting(samples, pipeline)
        if name == "default":
            works["preset default, 10 ms blocks"] = functools.partial(in_small_blocks, pipeline, samples, sample_rate)
            if quiet is not None:
                works["preset default, quiet sea"] = detecting(quiet, pipeline)
    return works


def in_small_blocks(pipeline: Pipeline, samples: np.ndarray, sample_rate: float) -> None:
    stream, block = pipeline.stream(sample_rate), round(_LIVE_BLOCK_S * sample_rate)
    for first in range(0, len(samples), block):
        stream.push(samples[first : first + block])
    stream.flush()
