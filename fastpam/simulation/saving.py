"""Writes simulated audio."""

from pathlib import Path

import numpy as np
import soundfile

from fastpam.formats.destination import opened


def save_wav(path: Path, samples: np.ndarray, sample_rate: int, overwrite: bool = False) -> None:
    """As 24-bit PCM, because the floor of a scene with a loud call in it can lie under the last of 16 bits."""
    with opened(path, binary=True, overwrite=overwrite) as file:
        soundfile.write(file, samples, sample_rate, "PCM_24", format="WAV")
