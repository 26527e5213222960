"""The chunk structure that WAV, RF64, W64 and AIFF share, and where their samples truly end."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np

_NAME = re.compile(rb"[A-Za-z_(][A-Za-z0-9 _)]{3}")
_METADATA = {b"LIST", b"guan", b"bext", b"iXML", b"id3 ", b"ID3 ", b"cue ", b"wamd", b"JUNK", b"_PMX", b"ANNO"}
_MOST_CHUNKS = 1000
_SECTOR = 512
_ID3V1_BYTES = 128


class Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int


@dataclass(frozen=True)
class Dialect:
    """How a family of files writes the head of a chunk."""

    order: str
    name_bytes: int = 4
    size_code: str = "I"
    counts_head: bool = False
    align: int = 2

    @property
    def head_bytes(self) -> int:
        return self.name_bytes + struct.calcsize(self.size_code)


RIFF = Dialect("<")
IFF = Dialect(">")
W64 = Dialect("<", name_bytes=16, size_code="Q", counts_head=True, align=8)


@dataclass(frozen=True)
class ChunkedFile:
    file: BinaryIO
    size: int
    dialect: Dialect

    def bytes_at(self, offset: int, count: int) -> bytes:
        self.file.seek(min(offset, self.size))
        return self.file.read(count)

    def chunks(self, offset: int) -> Iterator[Chunk]:
        """The chunks from ``offset`` on, until something else comes."""
        for _ in range(_MOST_CHUNKS):
            # Writers disagree on whether a chunk of odd length is padded, so both places are tried.
            padding = -offset % self.dialect.align or 1
            chunk = self._chunk_at(offset) or self._chunk_at(offset + padding)
            if chunk is None:
                return
            yield chunk
            offset = chunk.offset + chunk.size

    def end_of_samples(self, start: int, declared: int) -> int:
        """Where the samples end, whether the declared size is right, zero, stale, too long or wrapped at 4 GiB."""
        ends = range(start + declared, self.size + 1, 2**32)
        for end in reversed(ends):
            if end == self.size:
                return self._before_metadata(start, window=4096)
            if self._only_metadata_follows(end, trusted=declared > 0):
                return end
        return self._before_metadata(start, window=2**20)

    def _chunk_at(self, offset: int) -> Chunk | None:
        dialect = self.dialect
        head = self.bytes_at(offset, dialect.head_bytes)
        if len(head) < dialect.head_bytes or not _NAME.match(head):
            return None
        (size,) = struct.unpack_from(dialect.order + dialect.size_code, head, dialect.name_bytes)
        return Chunk(head[:4], offset + len(head), max(size - len(head) * dialect.counts_head, 0))

    def _only_metadata_follows(self, offset: int, trusted: bool) -> bool:
        for chunk in self.chunks(offset):
            if chunk.name in _METADATA:
                return True
            if chunk.offset + chunk.size > self.size:
                break
            offset = chunk.offset + chunk.size
        left = self.size - offset
        rest = self.bytes_at(offset, _SECTOR)
        tagged = re.match(rb"\0?(ID3[\2-\4]\0|APETAGEX)", rest) or (left == _ID3V1_BYTES and rest.startswith(b"TAG"))
        return bool(tagged) or (trusted and left < _SECTOR and not any(rest))

    def _before_metadata(self, start: int, window: int) -> int:
        """Peel off the chunks that end exactly where the file does, which sound all but never imitates."""
        dialect, end = self.dialect, self.size
        for _ in range(_MOST_CHUNKS):
            first = max(start, end - window)
            tail = self.bytes_at(first, max(end - first, 0))
            places = len(tail) - dialect.head_bytes + 1
            if places < 1:
                break
            sizes = np.ndarray(places, dialect.order + dialect.size_code, tail, dialect.name_bytes, 1)
            room = np.arange(places - 1, -1, -1, dtype=sizes.dtype.type) + dialect.head_bytes * dialect.counts_head
            fitting = np.flatnonzero((room - sizes < dialect.align) & (sizes > 0))
            outermost = next((place for place in map(int, fitting) if _NAME.match(tail, place)), None)
            if outermost is None:
                break
            end = first + outermost
        return max(end, start)
