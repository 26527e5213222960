"""Compares the papers' pipelines with the default preset: accuracy, speed from CPU time, and size.

    python benchmarks/papers.py MODELS [--recordings FOLDER]

MODELS is a folder of the files that the presets name; docs/papers.md gives the commands that train them. A preset
whose models are missing is left out. FOLDER holds labelled real recordings.
"""

import argparse
import contextlib
import sys
import time
from pathlib import Path

import numpy as np

import fastpam
import fastpam_models
from fastpam import formats
from fastpam.errors import ModelError
from fastpam.evaluation import evaluate
from fastpam.labels import load_data

BELUGA = ["paper-roi-resnet", "paper-roi-aves", "paper-detr-resnet", "paper-detr-aves", "paper-multilabel"]
FIGURES = ("precision", "recall", "mean_balanced_accuracy", "map50", "contour_rmse_hz")


def measured(preset, sea, real):
    pipeline = fastpam.Pipeline(preset)
    fastpam.detect(sea.samples[: 3 * sea.sample_rate], sample_rate=sea.sample_rate, preset=pipeline, threads=1)
    began_s = time.process_time()
    fastpam.detect(sea.samples, sample_rate=sea.sample_rate, preset=pipeline, threads=1)
    ratio = len(sea.samples) / sea.sample_rate / (time.process_time() - began_s)
    files = {Path(model.name) for model in pipeline.models.values()}
    shipped = fastpam_models.FOLDER
    size = sum((file if file.exists() else shipped / file).stat().st_size for file in files)
    row = {"preset": preset, "times_real_time": round(ratio, 1), "megabytes": round(size / 1e6, 1)}
    if real:
        result = evaluate(pipeline, real, threads=1)
        row |= {name: round(result[name], 2) for name in FIGURES if np.isfinite(result[name])}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--recordings", type=Path)
    parser.add_argument("--preset", action="append")
    arguments = parser.parse_args()
    real = load_data(arguments.recordings.resolve()) if arguments.recordings else None
    real = real and [one for one in real if one.audio.sample_rate >= 48_000]  # the paper's regions start at 20 kHz
    sea = fastpam.simulate(7, seconds=15, sample_rate=288_000, cast="belugas")
    with contextlib.chdir(arguments.models):
        for preset in arguments.preset or ["default", *BELUGA, "paper-dyoc"]:
            try:
                formats.write_rows([measured(preset, sea, real)], "jsonl", sys.stdout)
            except ModelError as error:
                print(f"{preset}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
