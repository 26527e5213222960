"""The presets beside the two papers' pipelines: `python benchmarks/pipelines.py [RECORDINGS]`.

RECORDINGS is a folder of real ones, which are brought to 288 kHz and joined; without it the audio is simulated.
The papers' networks have their full sizes and random weights. So YOLO finds no box, and its tracer costs nothing.
It needs the extras `dev` and `yolo`.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
import soundfile
import torch
from accuracy import resampled
from detection import compare

import fastpam
from fastpam.bench.machine import describe_machine
from fastpam.bench.suite import simulated_audio
from fastpam.detection.boxes.foreign import WHISTLE_PICTURE
from fastpam.training.export import export

RATE, SECONDS = 288_000, 120


def real_audio(folder):
    """Each recording is brought to one level of noise, as if one recorder had made them all."""
    parts = [resampled(*soundfile.read(path, dtype="float32"), RATE)[0] for path in sorted(folder.glob("*.wav"))]
    joined = np.concatenate([100 * part / np.median(np.abs(part)) for part in parts])
    return np.resize(joined, SECONDS * RATE).clip(-32_767, 32_767).astype(np.int16)


def full_size_yolo(path):
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false"}
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolov8m.yaml", nc=1, verbose=False)
    network.register_forward_hook(lambda _, given, outputs: outputs[0])
    description = {"task": "detector", "architecture": "yolov8", "labels": ["whistle"], "overlap": 0.25}
    export(network, torch.rand(1, 3, 640, 640).numpy(), {}, description | {"front_end": WHISTLE_PICTURE}, path)
    return fastpam.Pipeline("whistles", models=[path])


def main(folder, recordings):
    print(describe_machine())
    path = folder / "busy.wav"
    soundfile.write(path, real_audio(Path(recordings)) if recordings else simulated_audio(RATE, SECONDS), RATE)
    presets = {"default": "default", "whistles": "whistles", "DYOC": full_size_yolo(folder / "yolo.onnx")}
    works = {name: lambda own=own: fastpam.detect(path, preset=own, threads=1) for name, own in presets.items()}
    works["SciPy + OpenCV"] = lambda: peers.scipy_opencv_regions(path)
    works["maad + ResNet-18"] = lambda: peers.maad_resnet_calls(path)
    print(f"a second: {len(works['default']()) / SECONDS:.2f} rows of ours")
    targets = [("default", ["maad + ResNet-18"], 40), ("default", ["SciPy + OpenCV"], 2.5), ("whistles", ["DYOC"], 100)]
    compare(works, targets, SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if sys.argv[1:] else None)
