"""What these networks see of a stretch of samples. Training and detection both come through here."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastpam import images
from fastpam.detection.grid import FrameGrid
from fastpam.detection.settings import Band

LONGEST_S = 10.0
LARGEST_SIDE = 2048
SCALES = ("peak", "floor", "box", "dbfs")
_WIDEST_NOISE_DB = 6.0  # a wider spread is a call that fills the window
_FEWEST_SAMPLES = 400  # one frame of AVES


@dataclass(frozen=True)
class View:
    """A box is widened by ``pad_s``, and then held between the two lengths by moving its end."""

    band_hz: Band
    shortest_s: float
    longest_s: float
    pad_s: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "band_hz", tuple(self.band_hz))
        low_hz, high_hz = self.band_hz
        if not (0 <= low_hz < high_hz <= 2e6 and 0 < self.shortest_s <= self.longest_s <= LONGEST_S):
            raise ValueError(f"the band must rise, and a window must last from 0 to {LONGEST_S:g} s")
        if not 0 <= self.pad_s <= 1:
            raise ValueError("the padding must be from 0 to 1 s")

    def excerpt(self, start_s: float, end_s: float) -> tuple[float, float]:
        start_s -= self.pad_s
        return start_s, start_s + min(max(end_s + self.pad_s - start_s, self.shortest_s), self.longest_s)

    def of_clip(self, samples: np.ndarray, sample_rate: float) -> np.ndarray:
        """The part of a clip that is looked at: all of it, or its loudest stretch."""
        length, cell = round(self.longest_s * sample_rate), max(1, round(0.02 * sample_rate))
        if len(samples) < length + cell:
            return samples[:length]
        changes = np.diff(samples[: len(samples) // cell * cell].reshape(-1, cell))  # rumble is not the call
        totals = np.cumsum(np.r_[0, np.sqrt(np.square(changes).sum(1))])
        cells = max(1, length // cell)
        return samples[cell * int(np.argmax(totals[cells:] - totals[:-cells])) :][:length]

    def described(self) -> dict[str, Any]:
        return {"kind": type(self).__name__.lower()} | dataclasses.asdict(self)

    def __call__(self, samples: np.ndarray, sample_rate: float) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Waveform(View):
    """Decimated to twice the top of the band, and never padded with more than a network needs."""

    def __call__(self, samples: np.ndarray, sample_rate: float) -> np.ndarray:
        import soxr

        samples = soxr.resample(np.ascontiguousarray(samples), sample_rate, 2 * self.band_hz[1])
        samples = np.pad(samples, (0, max(0, _FEWEST_SAMPLES - len(samples))))
        return (samples - samples.mean()) / (samples.std() + np.float32(1e-12))


@dataclass(frozen=True)
class Picture(View):
    """``(channels, height, width)`` from 0 to 1, with high frequencies on top. What the recording lacks is empty.

    The scale is ``peak`` for the beluga paper's min-max and amplification, or runs over ``range_db``: up from each
    row's noise (``floor``), from the picture's median to at least its peak (``box``), or up from ``lowest_dbfs``.
    Samples on a GPU are drawn there: NumPy's functions hand CuPy's arrays on to CuPy.
    """

    size: tuple[int, int] = (224, 224)
    frame_s: float = 0.00356
    scale: str = "peak"
    range_db: float = 60.0
    amplification: float = 1.0
    lowest_dbfs: float = -60.0
    gamma: float = 1.0
    dark_is_loud: bool = False
    channels: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        height, width = self.size
        if not all(isinstance(side, int) and 8 <= side <= LARGEST_SIDE for side in (height, width)):
            raise ValueError(f"a picture's sides must be from 8 to {LARGEST_SIDE} pixels")
        if not (0.0005 <= self.frame_s <= 0.5 and self.scale in SCALES and self.channels in (1, 3)):
            raise ValueError(f"frames must last from 0.0005 to 0.5 s, and the scale be one of {', '.join(SCALES)}")
        if not (min(self.range_db, self.amplification, self.gamma) > 0 and math.isfinite(self.lowest_dbfs)):
            raise ValueError("the range, the amplification and gamma must be over 0")

    def grid(self, sample_rate: float) -> FrameGrid:
        grid = FrameGrid.choose(sample_rate, self.frame_s, self.frame_s)
        return dataclasses.replace(grid, hop=grid.n_fft // 2)

    def __call__(self, samples: np.ndarray, sample_rate: float) -> np.ndarray:
        grid = self.grid(sample_rate)
        first, stop = (math.ceil(edge_hz / grid.bin_hz) for edge_hz in self.band_hz)
        bins, (height, width) = range(first, min(stop, grid.n_fft // 2)), self.size
        picture = np.zeros_like(samples, np.float32, shape=(height, width))
        if bins and len(samples) >= grid.n_fft:
            power = images.spectrogram(samples, n_fft=grid.n_fft, bins=bins)
            columns = min(width, max(1, round(width * len(samples) / sample_rate / self.shortest_s)))
            rows = max(1, round(height * len(bins) / (stop - first)))
            if self.scale == "floor":  # averaging power first calms the noise, so that faint calls show
                power = images.resize(power, shape=(columns, rows))
            picture[-rows:, :columns] = images.resize(self._scaled(power, grid), shape=(columns, rows)).T[::-1]
        return self.finished(picture)

    def finished(self, picture: np.ndarray) -> np.ndarray:
        picture = images.gamma(picture, exponent=self.gamma) if self.gamma != 1 else picture
        return (1 - picture if self.dark_is_loud else picture)[None].repeat(self.channels, 0)

    def round_box(self, low_hz: float, high_hz: float, sample_rate: float) -> "Picture":
        """The same view of one box, widened to the edges of the bins beside it."""
        bin_hz = self.grid(sample_rate).bin_hz
        band = max(0.5, round(low_hz / bin_hz) - 1.5) * bin_hz, (round(high_hz / bin_hz) + 1.5) * bin_hz
        return dataclasses.replace(self, band_hz=band)

    def _scaled(self, power: np.ndarray, grid: FrameGrid) -> np.ndarray:
        if self.scale == "peak":
            return images.peak_scaled(power, range_db=self.range_db, gain=self.amplification)
        levels, range_db = images.decibels(power), self.range_db
        if self.scale == "dbfs":
            levels -= self.lowest_dbfs + 20 * math.log10(grid.n_fft / 4)  # a full-scale sine under the Hann window
        elif self.scale == "floor":
            quiet, usual = np.quantile(levels, [0.05, 0.25], 0)
            levels -= quiet + min(2 * float(np.median(usual - quiet)), _WIDEST_NOISE_DB)  # in noise, about the median
        else:
            levels -= np.median(levels)
            range_db = max(range_db, float(levels.max()))
        return np.clip(levels / np.float32(range_db), 0, 1)
