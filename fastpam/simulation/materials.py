"""Loads real backgrounds and whistle contours for the simulator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fastpam import formats
from fastpam.audio import find_recordings, open_recording
from fastpam.errors import AudioError, FormatError
from fastpam.simulation.contours import Contour
from fastpam.simulation.scene import Materials
from fastpam.simulation.sea import Background, whitened

_BACKGROUND_S = (1, 60)  # the shortest that will do, and how much of each is used
_SHORTEST_CONTOUR_S = 0.12


def load_materials(backgrounds: Sequence[Path] = (), contours: Path | None = None) -> Materials:
    """``backgrounds`` are recordings without toothed whales, or folders of them; ``contours`` is any contour file."""
    seas = [_background(path) for path in find_recordings(backgrounds)] if backgrounds else []
    return Materials(seas, _contours(contours) if contours else [])


def _background(path: Path) -> Background:
    recording = open_recording(path)
    if recording.duration_s < _BACKGROUND_S[0]:
        raise AudioError(f"{path}: a background must last {_BACKGROUND_S[0]} s or more")
    samples = recording.read(0, int(_BACKGROUND_S[1] * recording.sample_rate))[:, 0]
    return whitened(np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0), recording.sample_rate)


def _contours(path: Path) -> list[Contour]:
    usable = [
        (time_s, freq_hz)
        for time_s, freq_hz in formats.read(path).contours()
        if len(time_s) > 2
        and np.ptp(time_s) >= _SHORTEST_CONTOUR_S
        and np.all(np.diff(time_s) > 0)
        and freq_hz.min() > 0
    ]
    if not usable:
        raise FormatError(f"{path}: holds no whistle contour of {_SHORTEST_CONTOUR_S} s or more")
    return usable
