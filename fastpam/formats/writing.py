"""Detections to any format."""

from collections.abc import Iterable, Mapping

from fastpam.detections import Detections
from fastpam.errors import unknown
from fastpam.formats import own, raven, terminal
from fastpam.formats.chunks import bounded
from fastpam.formats.destination import Destination, opened

_WRITERS = {"table": terminal.write, "csv": own.write_csv, "jsonl": own.write_jsonl, "raven": raven.write}
FORMATS = tuple(_WRITERS)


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
    with opened(destination, overwrite=overwrite) as stream:
        if format == "raven":
            raven.write(bounded(chunks), stream, durations_s)
        else:
            _WRITERS[format](bounded(chunks), stream)
        stream.flush()
