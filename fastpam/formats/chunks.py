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
