"""silbido's binary files of tonals, with a header or without. All is big-endian."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError
from fastpam.formats.assembly import assemble_contours
from fastpam.formats.cells import printable

MAGIC = b"silbido!"
SUFFIXES = (".bin", ".ann", ".det", ".ton")
_HEADER = struct.Struct(">8shHhi")  # magic, version, mask, user's version, header size
_VERSION = 4
_TIME, _FREQUENCY, _SNR, _PHASE, _SCORE, _CONFIDENCE, _RIDGE, _TIMESTAMP, _COMMENT, _SPECIES, _CALL = (
    1 << bit for bit in range(11)
)


def write(chunks: Iterable[Detections], stream: BinaryIO) -> None:
    """Only rows with a contour. silbido's reader and writer disagree on the order of score and confidence."""
    stream.write(_HEADER.pack(MAGIC, _VERSION, _TIME | _FREQUENCY | _SCORE | _SPECIES | _CALL, 0, _HEADER.size))
    for chunk in chunks:
        species = chunk.extra.get("species", np.full(len(chunk), None))
        for row, contour in enumerate(chunk.contours()):
            if len(contour[0]):
                stream.write(struct.pack(">d", chunk.score[row]) + _packed(species[row]) + _packed(chunk.label[row]))
                stream.write(struct.pack(">qi", 0, len(contour[0])) + np.column_stack(contour).astype(">f8").tobytes())


def read(path: Path) -> Detections:
    data = _Cursor(path)
    version, mask = 0, _TIME | _FREQUENCY
    if data.content.startswith(MAGIC):
        _, version, mask, _, size = _HEADER.unpack(data.take(_HEADER.size))
        # Writers count the header's size in letters or in bytes, so its own strings are the safer guide.
        for _ in range((mask & (_COMMENT | _TIMESTAMP)).bit_count() or size > _HEADER.size):
            data.text()
        if version > _VERSION or not (mask & _TIME and mask & _FREQUENCY):
            raise FormatError(f"{path}: a silbido file that is newer than version {_VERSION}, or holds no contours")
    width = (mask & (_TIME | _FREQUENCY | _SNR | _PHASE | _RIDGE)).bit_count()
    contours, rows = [], []
    while data.position < len(data.content):
        confidence, score = (data.number(">d") if mask & flag else np.nan for flag in (_CONFIDENCE, _SCORE))
        species, call = (data.text() if mask & flag else "" for flag in (_SPECIES, _CALL))
        data.take(8 * (version > 2))  # the graph's number
        points = np.frombuffer(data.take(8 * width * data.number(">i")), ">f8").reshape(-1, width)
        if len(points):
            contours.append((points[:, 0], points[:, 1]))
            snr_db = np.median(points[:, 2]) if mask & _SNR else np.nan
            rows.append((call or "whistle", score, snr_db, confidence, species or None))
    label, score, snr_db, confidence, species = np.array(rows, object).reshape(-1, 5).T
    extra = {"confidence": confidence.astype(float)} if mask & _CONFIDENCE else {}
    extra |= {"species": species} if any(species) else {}
    return assemble_contours(path, contours, extra, label=label, score=score, snr_db=snr_db)


def _packed(text: Any) -> bytes:
    encoded = printable(text if isinstance(text, str) else "").encode()
    if len(encoded) >= 2**16:
        raise FormatError("a silbido file cannot hold a label of 65,536 bytes or more")
    return struct.pack(">H", len(encoded)) + encoded


class _Cursor:
    def __init__(self, path: Path) -> None:
        self.path, self.content, self.position = path, path.read_bytes(), 0

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.content) - self.position:
            raise FormatError(f"{self.path}: cut short at byte {self.position}, or not a silbido file")
        self.position += size
        return self.content[self.position - size : self.position]

    def number(self, layout: str) -> Any:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))[0]

    def text(self) -> str:
        return self.take(self.number(">H")).decode(errors="replace")
