"""Detections to any format."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from fastpam.detections import Detections
from fastpam.errors import unknown
from fastpam.formats import audacity, jsonl, own, parquet, raven, silbido, terminal
from fastpam.formats.chunks import bounded, of_one_recording
from fastpam.formats.destination import Destination, opened

_WRITERS: dict[str, Callable[..., Any]] = {
    "table": terminal.write,
    "csv": own.write,
    "jsonl": jsonl.write,
    "raven": raven.write,
    "parquet": parquet.write,
    "audacity": audacity.write,
    "silbido": silbido.write,
}
FORMATS = tuple(_WRITERS)
BINARY_FORMATS = ("parquet", "silbido")
ONE_RECORDING_FORMATS = ("audacity", "silbido")


def write(
    chunks: Detections | Iterable[Detections],
    format: str,
    destination: Destination,
    *,
    durations_s: Mapping[str, float] | None = None,
    overwrite: bool = False,
) -> None:
    """Write detections, chunk by chunk as they come, to a path or a stream.

    ``durations_s`` lists every recording in order, with or without detections: a Raven table over several files
    counts its times through them.
    """
    format = format.lower()
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    writer = partial(raven.write, durations_s=durations_s) if format == "raven" else _WRITERS[format]
    chunks = bounded(chunks)
    with opened(destination, binary=format in BINARY_FORMATS, overwrite=overwrite) as stream:
        writer(of_one_recording(chunks, format) if format in ONE_RECORDING_FORMATS else chunks, stream)
        stream.flush()
