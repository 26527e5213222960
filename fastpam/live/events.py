"""What a live source tells the listener."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from fastpam.audio.runs import Piece


class Block(NamedTuple):
    """Samples that follow on from the recorder's last, unless a ``Break`` came between. ``piece`` places them."""

    recorder: Hashable
    piece: Piece
    samples: np.ndarray


class Break(NamedTuple):
    """Nothing that comes later continues what came before."""

    recorder: Hashable


Event = Block | Break
