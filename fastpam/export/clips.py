"""Each detection as a WAV file, in a folder for its label: the layout that ``train`` takes."""

import io
import itertools
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import soundfile

from fastpam.audio import Recording
from fastpam.detections import Detections
from fastpam.errors import AudioError, FormatError, SettingsError
from fastpam.export.names import safe
from fastpam.export.presence import UNLABELLED
from fastpam.formats import write
from fastpam.formats.destination import opened
from fastpam.labels import LabelSource
from fastpam.labels.gathering import CLIP_LIST

_SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT"}
_LONGEST_S, _MOST_PAD_S = 600, 60


def write_clips(
    source: LabelSource, parts: Iterable[tuple[str | None, Detections]], folder: Path, pad_s: float, overwrite: bool
) -> None:
    """Samples are copied unchanged. ``clips.csv`` lists the clips. A missing recording costs only its own."""
    if not 0 <= pad_s <= _MOST_PAD_S:
        raise SettingsError(f"the padding must be from 0 to {_MOST_PAD_S} s, not {pad_s}")
    failures: list[str] = []
    recording_of = lru_cache(maxsize=1)(source.recording)

    def written() -> Iterator[Detections]:
        numbers = itertools.count(1)
        for file, rows in parts:
            for call in (rows[row : row + 1] for row in range(len(rows))):
                try:
                    yield _write_clip(recording_of(file), call, next(numbers), folder, pad_s, overwrite)
                except AudioError as error:
                    failures.append(str(error))

    write(written(), "csv", folder / CLIP_LIST, overwrite=overwrite)
    if failures:
        raise FormatError(f"{len(failures)} clips could not be cut; the first: {failures[0]}")


def _write_clip(
    recording: Recording, call: Detections, number: int, folder: Path, pad_s: float, overwrite: bool
) -> Detections:
    rate, channel = recording.sample_rate, int(call.channel[0])
    start = max(math.floor(round((call.start_s[0] - pad_s) * rate, 3)), 0)
    stop = min(max(math.ceil(round((call.end_s[0] + pad_s) * rate, 3)), start + 1), recording.frames)
    if stop <= start or call.end_s[0] < 0 or channel > recording.channels:
        raise AudioError(f"{recording.path}: has no audio at {call.start_s[0]:.3f} s on channel {channel}")
    if stop - start > _LONGEST_S * rate:
        raise AudioError(f"{recording.path}: the call at {call.start_s[0]:.3f} s makes a clip of over {_LONGEST_S} s")
    # A time in a name is taken for the start of the file, so the recording's own must not stay in it.
    time = recording.time_at(start / rate)
    place = f"{recording.path.stem}_{start / rate:.3f}s"
    if time:
        place = f"{time:%Y%m%dT%H%M%S}.{time.microsecond // 1000:03}{'Z' if time.tzinfo else ''}"
    name = f"{safe(call.label[0] or UNLABELLED)}/call{number}_{safe(place)}.wav"
    content = io.BytesIO()
    samples = recording.read(start, stop)[:, channel - 1]
    soundfile.write(content, samples, round(rate), _SUBTYPES[samples.dtype.name], format="WAV")
    with opened(folder / name, binary=True, overwrite=overwrite) as stream:
        stream.write(content.getbuffer())
    return call.assign(clip=name, clip_start_s=start / rate)
