"""Detections in pieces of bounded size, so that writing takes flat memory."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from fastpam.detections import Detections
from fastpam.errors import FormatError

CHUNK_ROWS = 10_000


def bounded(chunks: Detections | Iterable[Detections]) -> Iterator[Detections]:
    """The same rows in chunks that are neither empty nor large."""
    for chunk in [chunks] if isinstance(chunks, Detections) else chunks:
        for start in range(0, len(chunk), CHUNK_ROWS):
            yield chunk if len(chunk) <= CHUNK_ROWS else chunk[start : start + CHUNK_ROWS]


def regrouped(chunks: Iterable[Detections]) -> Iterator[Detections]:
    """Small chunks joined, for a format that pays for each."""
    held: list[Detections] = []
    rows = 0
    for chunk in chunks:
        held.append(chunk)
        rows += len(chunk)
        if rows >= CHUNK_ROWS:
            yield Detections.concatenate(held)
            held, rows = [], 0
    if held:
        yield Detections.concatenate(held)


def of_one_recording(chunks: Iterable[Detections], format: str) -> Iterator[Detections]:
    """For formats that cannot say which file a row belongs to."""
    files: set[str | None] = set()
    for chunk in chunks:
        files.update(chunk.file)
        if len(files) > 1:
            raise FormatError(
                f"one {format} file holds one recording's labels, and here are several: export to a folder"
            )
        yield chunk


def under_one_header(chunks: Iterable[Detections]) -> tuple[list[str], Iterator[Detections]]:
    """The names of the first chunk's extra columns, and all chunks with just those."""
    chunks = iter(chunks)
    first = next(chunks, None)
    if first is None:
        return [], chunks
    names = list(first.extra)

    def filled(chunk: Detections) -> Detections:
        if late := chunk.extra.keys() - names:
            raise FormatError(f"column {min(late)!r} first appears after the header was written: use the jsonl format")
        return chunk.assign(**{name: np.full(len(chunk), None) for name in names if name not in chunk.extra})

    return names, map(filled, itertools.chain([first], chunks))
