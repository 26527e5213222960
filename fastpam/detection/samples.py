"""Takes in other people's arrays without copying them."""

from typing import Any

import numpy as np

from fastpam.detection.devices import is_on_card, settled
from fastpam.errors import AudioError


def as_samples(samples: Any) -> np.ndarray:
    """A NumPy view of anything that has the buffer protocol or DLPack and holds int16, int32 or floats.

    What lies on a GPU gives a CuPy view.
    """
    if not isinstance(samples, np.ndarray):
        try:
            samples = _view(samples)
        except (TypeError, ValueError, BufferError, RuntimeError) as error:
            raise AudioError(f"a {type(samples).__name__} cannot be read as an array of samples: {error}") from error
    working_type(samples.dtype)
    if samples.ndim == 0:
        raise AudioError("samples must be an array, not a single number")
    return np.asarray(samples) if isinstance(samples, np.ndarray) else samples


def _view(samples: Any) -> Any:
    if is_on_card(samples):
        return settled(samples)
    return np.from_dlpack(samples) if hasattr(samples, "__dlpack__") else np.asarray(memoryview(samples))


def working_type(dtype: np.dtype) -> np.dtype:
    """The type in which the kernels take samples of this type. Others are converted to it a block at a time."""
    if dtype.kind == "f":
        return np.dtype(np.float32)
    if dtype.kind == "i" and dtype.itemsize in (2, 4):
        return dtype.newbyteorder("=")
    raise AudioError(f"samples must be int16, int32 or floats, not {dtype}; for raw bytes use numpy.frombuffer")
