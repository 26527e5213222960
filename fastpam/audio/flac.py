"""The true length of a FLAC file, whose header may give none, a stale one or a planned one (RFC 9639)."""

import io
import re
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

_LENGTH_AT = 18  # 8 bytes that end in the 36-bit count of frames
_LENGTH_MASK = 2**36 - 1
_SYNC = re.compile(rb"\xff[\xf8\xf9]")
_BLOCK_SIZES = {1: 192} | {code: 144 << code for code in range(2, 6)} | {code: 1 << code for code in range(8, 16)}


class Patch(NamedTuple):
    offset: int
    content: bytes


class Length(NamedTuple):
    frames: int
    declared_frames: int
    patch: Patch | None


class PatchedFile(io.FileIO):
    """A file that reads as if a few of its bytes were different."""

    def __init__(self, path: Path, patch: Patch) -> None:
        super().__init__(path)
        self._patch = patch

    def readinto(self, buffer: Any) -> int:
        position = self.tell()
        count = super().readinto(buffer) or 0
        for place, byte in enumerate(self._patch.content, self._patch.offset - position):
            if 0 <= place < count:
                memoryview(buffer)[place] = byte
        return count


def measure(file: BinaryIO, size: int) -> Length | None:
    """From the numbers of the last blocks. None if this is no FLAC file or they cannot be found."""
    file.seek(0)
    head = file.read(_LENGTH_AT + 8)
    if not head.startswith(b"fLaC"):
        return None
    usual_block, packed = int.from_bytes(head[10:12]), int.from_bytes(head[_LENGTH_AT:])
    declared, channels, bits = packed & _LENGTH_MASK, (packed >> 41 & 7) + 1, (packed >> 36 & 31) + 1
    file.seek(max(size - 3 * usual_block * channels * bits // 8 - 1024, 0))
    tail = file.read()
    blocks = [(sync.start(), span) for sync in _SYNC.finditer(tail) if (span := _span(tail, sync.start(), usual_block))]
    # Compressed sound can imitate a block's head, but hardly one that also follows on from another.
    ends = {0, *(stop for _, (_, stop) in blocks)}
    chained = [block for block in blocks if block[1][0] in ends]
    if not chained:
        return None
    place, (start, stop) = max(chained, key=lambda block: block[1])
    frames = stop if _is_whole(tail[place:], followed_by_tags=stop == declared) else start
    patch = Patch(_LENGTH_AT, (packed & ~_LENGTH_MASK | frames).to_bytes(8))
    return Length(frames, declared, None if frames == declared else patch)


def _span(data: bytes, place: int, usual_block: int) -> tuple[int, int] | None:
    """The first frame of the block whose head is at ``place``, and of the next."""
    head = data[place : place + 16].ljust(16, b"\0")
    size_code, rate_code = divmod(head[2], 16)
    leading_ones = 8 - (head[4] ^ 0xFF).bit_length()
    if size_code == 0 or leading_ones in (1, 8):
        return None
    end = 4 + max(leading_ones, 1)
    number = head[4] & 0x7F >> leading_ones
    for byte in head[5:end]:
        number = number << 6 | byte & 0x3F
    size_bytes = {6: 1, 7: 2}.get(size_code, 0)
    frames = _BLOCK_SIZES.get(size_code) or int.from_bytes(head[end : end + size_bytes]) + 1
    end += size_bytes + {12: 1, 13: 2, 14: 2}.get(rate_code, 0)
    check = 0
    for byte in head[: end + 1]:
        check = _CRC8[check ^ byte]
    start = number if head[1] & 1 else number * usual_block
    return None if check else (start, start + frames)


def _is_whole(block: bytes, followed_by_tags: bool) -> bool:
    if followed_by_tags and (block[-128:].startswith(b"TAG") or b"APETAGEX" in block):
        return True
    check = 0
    for byte in block:
        check = (check << 8 & 0xFFFF) ^ _CRC16[check >> 8 ^ byte]
    return check == 0


def _crc_table(polynomial: int, bits: int) -> list[int]:
    table = np.arange(256) << bits - 8
    for _ in range(8):
        table = (table << 1 ^ polynomial * (table >> bits - 1)) & 2**bits - 1
    return table.tolist()


_CRC8, _CRC16 = _crc_table(0x07, 8), _crc_table(0x8005, 16)
