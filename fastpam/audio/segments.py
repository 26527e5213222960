"""Files that are not continuous: HARP's x.wav and AudioMoth's triggered recordings."""

import re
import struct
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from fastpam.audio.headers import Header
from fastpam.audio.pcm import PcmReader
from fastpam.audio.recording import Segment, unusable

_HARP_HEAD_BYTES, _HARP_ENTRY_BYTES = 56, 32
_HARP_JITTER_S = 0.002  # its times are in whole milliseconds
# A triggered AudioMoth replaces each silence with one sector: 32 samples of +-1 that count the sectors, then zeros.
_SECTOR_FRAMES, _COUNT_BITS = 256, 32
_SCAN_FRAMES = 2**12 * _SECTOR_FRAMES


def harp_segments(path: Path, header: Header) -> list[Segment]:
    """The unbroken stretches of an x.wav file, on its own clock; none for other files."""
    chunk = header.metadata.get(b"harp")
    if not chunk or not isinstance(header.reader, PcmReader):
        return []
    floats = 4 * header.channels if chunk[0] in (2, ord("2")) else 0
    starts: list[tuple[int, datetime]] = []
    frame = 0
    try:
        for index in range(struct.unpack_from("<H", chunk, 36)[0]):
            offset = _HARP_HEAD_BYTES + floats + index * (_HARP_ENTRY_BYTES + floats)
            year, month, day, hour, minute, second, ticks, _, size = struct.unpack_from("<6BHII", chunk, offset)
            if size == 0 or frame >= header.frames:
                continue
            start = datetime(2000 + year % 100, month, day, hour, minute) + timedelta(0, second, 1000 * ticks)
            first_frame, earlier = starts[-1] if starts else (0, datetime.min)
            if abs((start - earlier).total_seconds() - (frame - first_frame) / header.sample_rate) > _HARP_JITTER_S:
                starts.append((frame, start))
            # Lengths are summed because the stored byte offsets wrap at 4 GiB.
            frame += size // header.reader.frame_bytes
    except (struct.error, ValueError):
        raise unusable(path, "has a damaged table of x.wav segments, so its times are unknown") from None
    stops = [first for first, _ in starts[1:]] + [header.frames]
    return [Segment(first, stop - first, start) for (first, start), stop in zip(starts, stops, strict=False)]


def triggered_segments(path: Path, header: Header, start: datetime | None) -> list[Segment]:
    """The stretches between a triggered AudioMoth's left-out silences; none for other files."""
    reader, comment = header.reader, header.metadata.get(b"LIST", b"")
    triggered = re.search(r"\dT\.WAV$", path.name, re.IGNORECASE) or re.search(rb"threshold was|trigger", comment)
    if not triggered or not isinstance(reader, PcmReader) or (reader.stored, reader.channels) != ("i2", 1):
        return []
    segments, first, left_out = [], 0, 0
    for marker, sectors in [*_silences(reader, header.frames), (header.frames, 0)]:
        if marker > first:
            elapsed = timedelta(seconds=(first + left_out) / header.sample_rate)
            segments.append(Segment(first, marker - first, start and start + elapsed))
        first, left_out = marker + _SECTOR_FRAMES, left_out + (sectors - 1) * _SECTOR_FRAMES
    return segments


def _silences(reader: PcmReader, frames: int) -> list[tuple[int, int]]:
    found = []
    for start in range(-reader.offset // 2 % _SECTOR_FRAMES, frames, _SCAN_FRAMES):
        count = min(_SCAN_FRAMES, frames - start) // _SECTOR_FRAMES
        sectors = reader.read(start, start + count * _SECTOR_FRAMES).reshape(count, _SECTOR_FRAMES)
        bits = sectors[:, :_COUNT_BITS]
        for index in np.flatnonzero((np.abs(bits) == 1).all(axis=1) & ~sectors[:, _COUNT_BITS:].any(axis=1)):
            found.append((start + int(index) * _SECTOR_FRAMES, int((bits[index] == 1) @ 2 ** np.arange(_COUNT_BITS))))
    return found
