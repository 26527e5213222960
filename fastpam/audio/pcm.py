"""Reading uncompressed samples straight from a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastpam.audio.recording import unusable

# What each stored type is read as. Narrower integers are moved up, so that full scale stays full scale.
READ_AS = {"u1": "int16", "i1": "int16", "i2": "int16", "i3": "int32", "i4": "int32", "f4": "float32", "f8": "float32"}


@dataclass(frozen=True)
class PcmReader:
    """Interleaved frames from byte ``offset`` on. ``stored`` is a key of ``READ_AS``; ``order`` is ``<`` or ``>``."""

    path: Path
    offset: int
    channels: int
    stored: str
    order: str

    @property
    def frame_bytes(self) -> int:
        return self.channels * int(self.stored[1])

    def read(self, start: int, stop: int) -> np.ndarray:
        raw = np.empty((stop - start) * self.frame_bytes, np.uint8)
        with self.path.open("rb") as file:
            file.seek(self.offset + start * self.frame_bytes)
            if file.readinto(raw.data) < len(raw):
                raise unusable(self.path, "has become shorter since it was opened")
        return decoded(raw, self.stored, self.order).reshape(-1, self.channels)


def decoded(raw: np.ndarray, stored: str, order: str) -> np.ndarray:
    """Bytes as samples, without a copy where they are stored as they are read."""
    if stored == "i3":
        from fastpam_kernels.pcm import unpack_24_bit  # Numba is slow to import

        return unpack_24_bit(raw, big_endian=order == ">")
    if stored in ("u1", "i1"):
        return (raw ^ 0x80 if stored == "u1" else raw).view(np.int8).astype(np.int16) << 8
    return raw.view(order + stored).astype(READ_AS[stored], copy=False)
