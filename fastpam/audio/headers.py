"""The headers of WAV, RF64, W64 and AIFF files."""

import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fastpam.audio.chunks import IFF, RIFF, W64, Chunk, ChunkedFile
from fastpam.audio.pcm import READ_AS, PcmReader
from fastpam.audio.recording import Reader, unusable

_DIALECTS = {b"RIFF": RIFF, b"RF64": RIFF, b"BW64": RIFF, b"RIFX": IFF, b"FORM": IFF, b"riff": W64}
_KEPT = {b"fmt ", b"ds64", b"COMM", b"harp", b"guan", b"bext", b"LIST", b"ANNO"}
_LARGEST_KEPT = 2**23
_LARGEST_FILLER = 2**16
_WAVE_KINDS = {1: "i", 3: "f"}
_EXTENSIBLE = 0xFFFE
_AIFC_KINDS = {
    **dict.fromkeys((b"", b"none", b"twos", b"in24", b"in32"), ">i"),
    **{b"sowt": "<i", b"fl32": ">f", b"fl64": ">f", b"raw ": ">u"},
}


@dataclass(frozen=True)
class Header:
    """What a file says of itself, with ``frames`` put right. ``metadata`` holds chunks by name."""

    sample_rate: float
    channels: int
    frames: int
    declared_frames: int
    dtype: str
    reader: Reader
    metadata: dict[bytes, bytes] = field(default_factory=dict)


def read_pcm_header(path: Path, file: BinaryIO, size: int) -> Header | None:
    """None if the file is of another family, or compressed."""
    opening = file.read(12)
    dialect = _DIALECTS.get(opening[:4])
    if dialect is None or (dialect is not W64 and opening[8:] not in (b"WAVE", b"AIFF", b"AIFC")):
        return None
    chunked = ChunkedFile(file, size, dialect)
    metadata: dict[bytes, bytes] = {}
    samples = _collect(chunked, dialect.head_bytes + dialect.name_bytes, metadata)
    if samples is None and (after_filler := chunked.bytes_at(0, _LARGEST_FILLER).find(b"data")) > 0:
        samples = _collect(chunked, after_filler, metadata)
    if samples is None:
        raise unusable(path, "has a damaged header, or ends before its samples begin")
    _, start, declared = samples
    try:
        if samples.name == b"SSND":
            skipped = 8 + int.from_bytes(chunked.bytes_at(start, 4))
            start, declared = start + skipped, max(declared - skipped, 0)
        elif b"ds64" in metadata and declared == 2**32 - 1:
            (declared,) = struct.unpack_from("<Q", metadata[b"ds64"], 8)
        end = chunked.end_of_samples(start, declared)
        _collect(chunked, end, metadata)
        rate, channels, order, stored = (
            _aiff_format(metadata[b"COMM"])
            if samples.name == b"SSND"
            else _wave_format(metadata[b"fmt "], dialect.order)
        )
    except (KeyError, struct.error, ZeroDivisionError, OverflowError):
        raise unusable(path, "has a damaged header") from None
    if stored not in READ_AS:
        return None
    reader = PcmReader(path, start, channels, stored, order)
    frames = (end - start) // reader.frame_bytes
    return Header(rate, channels, frames, declared // reader.frame_bytes, READ_AS[stored], reader, metadata)


def _collect(chunked: ChunkedFile, offset: int, metadata: dict[bytes, bytes]) -> Chunk | None:
    """Gather metadata from ``offset`` up to the chunk of samples, which is returned."""
    for chunk in chunked.chunks(offset):
        if chunk.name in (b"data", b"SSND"):
            return chunk
        if chunk.name in _KEPT and len(earlier := metadata.get(chunk.name, b"")) + chunk.size <= _LARGEST_KEPT:
            metadata[chunk.name] = earlier + chunked.bytes_at(chunk.offset, chunk.size)
    return None


def _wave_format(chunk: bytes, order: str) -> tuple[float, int, str, str]:
    tag, channels, rate, _, frame_bytes, bits = struct.unpack_from(order + "HHIIHH", chunk)
    if tag == _EXTENSIBLE:
        (tag,) = struct.unpack_from(order + "H", chunk, 24)
    # Samples may be narrower than their slots; some recorders leave the channels out of the frame's size.
    width = max(frame_bytes // channels, (bits + 7) // 8)
    kind = "u" if (tag, width) == (1, 1) else _WAVE_KINDS.get(tag, "?")
    return rate, channels, order, f"{kind}{width}"


def _aiff_format(chunk: bytes) -> tuple[float, int, str, str]:
    channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", chunk)
    if not channels:
        raise KeyError("channels")
    rate = mantissa * 2.0 ** (exponent - 16383 - 63)
    code = _AIFC_KINDS.get(chunk[18:22].lower(), ">?")
    return int(rate) if rate.is_integer() else rate, channels, code[0], f"{code[1]}{(bits + 7) // 8}"
