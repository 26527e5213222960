"""A model in ONNX Runtime's CUDA provider, on the card's own buffers and stream."""

import functools
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

from fastpam.detection.cuda.card import card_named
from fastpam.detection.cuda.requirements import PROVIDER, cuda_runtime, first_line
from fastpam.detection.devices import SETUP, DeviceError, is_on_card
from fastpam.detection.model import Model
from fastpam_kernels.cuda.launch import Array


class CardModel(Model):
    def __init__(self, model: Model, device: str) -> None:
        vars(self).update(vars(model))
        self.original, self._card, runtime = model, card_named(device), cuda_runtime()
        options = {
            "device_id": str(self._card.number),
            "user_compute_stream": str(self._card.computing.ptr),
            "use_tf32": "0",  # which keeps only three digits
            "cudnn_conv_algo_search": "HEURISTIC",  # a timed search may choose differently from run to run
        }
        cure = f"its CUDA or cuDNN libraries are missing or of another version: run {SETUP}"
        try:
            self._session = self._card.run(lambda: self._opened(runtime, [(PROVIDER, options)]))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise DeviceError(f"ONNX Runtime cannot use {device} ({first_line(error)}); perhaps {cure}") from error
        if PROVIDER not in self._session.get_providers():  # it goes on with the CPU if the provider does not load
            raise DeviceError(f"ONNX Runtime cannot use {device}, because {cure}")

    def __reduce__(self) -> tuple:
        return on_device, (self.original, self._card.device)

    def prepared(self, view: Callable[[Any, float], Any], samples: Any, sample_rate: float) -> Any:
        seeing = functools.partial(view, samples, sample_rate)
        return self._card.run(seeing) if is_on_card(samples) else seeing()

    def run(self, batch: Any) -> np.ndarray:
        if is_on_card(batch):
            return self._card.run(lambda: self.run_on_card(cupy.ascontiguousarray(batch, np.float32)).get())
        return self._card.run(functools.partial(super().run, batch))

    def run_on_card(self, batch: Array) -> Array:
        """From the card's thread. Neither the batch, C-ordered float32, nor the result is copied."""
        number, binding = self._card.number, self._session.io_binding()
        binding.bind_input(self._input, "cuda", number, np.float32, batch.shape, batch.data.ptr)
        binding.bind_output(self._output[0], "cuda", number)
        self._session.run_with_iobinding(binding)
        output = binding.get_outputs()[0]
        shape = tuple(output.shape())
        memory = cupy.cuda.UnownedMemory(output.data_ptr(), 4 * int(np.prod(shape)), (output, binding), number)
        return cupy.ndarray(shape, np.float32, cupy.cuda.MemoryPointer(memory, 0))


@functools.lru_cache(maxsize=8)
def on_device(model: Model, device: str) -> CardModel:
    return CardModel(model, device)
