"""A model: one ONNX file whose metadata says what it does and what it must be fed."""

import functools
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import fastpam_models
from fastpam.detection.boxes.foreign import is_ultralytics, ultralytics_description
from fastpam.errors import ModelError

FORMAT_VERSION = 1
METADATA_KEY = "fastpam"
TASKS = ("tracer", "classifier", "detector")


class Model:
    """Any number of threads may run it at once; each run stays on the thread that calls it."""

    def __init__(self, content: bytes, name: str) -> None:
        import onnxruntime

        self.name, self._content = name, content
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            self._session = self._opened(onnxruntime, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{name}: is not an ONNX model, or is damaged") from error
        self._input = self._session.get_inputs()[0].name
        self._output = [self._session.get_outputs()[0].name]
        self.metadata = _description(self._session.get_modelmeta().custom_metadata_map, name)
        self.task: str = self.metadata["task"]
        self.labels: list[str] = self.metadata["labels"]

    def _opened(self, onnxruntime: ModuleType, providers: list) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self._content, options, providers=providers, enable_fallback=False)

    def __reduce__(self) -> tuple:
        return _from_content, (self._content, self.name)

    def prepared(self, view: Callable[[Any, float], Any], samples: Any, sample_rate: float) -> Any:
        """The network's input, made where the samples lie."""
        return view(samples, sample_rate)

    def run(self, batch: np.ndarray) -> np.ndarray:
        return self._session.run(self._output, {self._input: batch})[0]


@functools.lru_cache(maxsize=8)
def _from_content(content: bytes, name: str) -> Model:
    return Model(content, name)


def load_model(name: str | Path) -> Model:
    """A file, or the bare name of a model that ships with fastpam."""
    shipped = {path.stem: path for path in fastpam_models.FOLDER.glob("*.onnx")}
    path = shipped.get(str(name), Path(name))
    try:
        return _from_content(path.read_bytes(), path.name if str(name) in shipped else str(name))
    except OSError as error:
        raise ModelError(f"{name}: cannot read the model: {error.strerror}") from error


def _description(properties: dict[str, str], name: str) -> dict[str, Any]:
    foreign = METADATA_KEY not in properties
    if foreign and not is_ultralytics(properties):
        raise ModelError(f"{name}: is an ONNX file that fastpam did not make: it does not say what input it takes")
    try:
        metadata = ultralytics_description(properties) if foreign else json.loads(properties[METADATA_KEY])
        if metadata["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{name}: has model format {metadata['format_version']}; upgrade fastpam to use it")
        sound = metadata["task"] in TASKS and metadata["architecture"] and metadata["front_end"]
        if not (sound and metadata["labels"] and all(isinstance(label, str) for label in metadata["labels"])):
            raise ValueError
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelError(f"{name}: the model's description is damaged") from error
    return metadata
