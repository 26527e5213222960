"""Unpacking of 24-bit PCM."""

import numpy as np

from fastpam_kernels.jit import kernel


def unpack_24_bit(packed: np.ndarray, *, big_endian: bool = False) -> np.ndarray:
    """Contiguous bytes, three a sample, as int32 with the sample in the upper 24 bits."""
    samples = np.empty(len(packed) // 3, np.int32)
    (_from_big_endian if big_endian else _from_little_endian)(packed, samples)
    return samples


@kernel
def _from_little_endian(packed: np.ndarray, samples: np.ndarray) -> None:
    for i in range(len(samples)):
        samples[i] = (
            (np.int32(packed[3 * i]) << 8) | (np.int32(packed[3 * i + 1]) << 16) | (np.int32(packed[3 * i + 2]) << 24)
        )


@kernel
def _from_big_endian(packed: np.ndarray, samples: np.ndarray) -> None:
    for i in range(len(samples)):
        samples[i] = (
            (np.int32(packed[3 * i]) << 24) | (np.int32(packed[3 * i + 1]) << 16) | (np.int32(packed[3 * i + 2]) << 8)
        )
