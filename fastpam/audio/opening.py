"""From a path to a ``Recording``."""

import os
import stat
from pathlib import Path

from fastpam.audio.clock import Clock
from fastpam.audio.headers import Header, read_pcm_header
from fastpam.audio.recording import Recording, Segment, unusable
from fastpam.audio.segments import harp_segments, triggered_segments

MOST_CHANNELS = 1024
HIGHEST_RATE = 10_000_000
_NOTHING_KNOWN = Clock()


def open_recording(path: str | os.PathLike[str], clock: Clock = _NOTHING_KNOWN) -> Recording:
    """Read a file's header and work out its true length and its start. Raises ``AudioError``."""
    path = Path(path)
    try:
        return _timed(path, _header(path), clock)
    except OSError as error:
        raise unusable(path, error.strerror) from error


def _header(path: Path) -> Header:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        os.scandir(path).close()  # raises the cause, if there is one
    if not stat.S_ISREG(status.st_mode):
        raise unusable(path, "is not a file")
    if path.suffix.lower() == ".sud":
        raise unusable(path, "is in SoundTrap's compressed format: expand it to WAV with SoundTrap Host")
    if status.st_size == 0:
        raise unusable(path, "is empty")
    with path.open("rb") as file:
        header = read_pcm_header(path, file, status.st_size)
        if header is None:
            from fastpam.audio.compressed import read_compressed_header  # WAV files need not load libsndfile

            header = read_compressed_header(path, file, status.st_size)
    if not (1 <= header.sample_rate <= HIGHEST_RATE and header.channels <= MOST_CHANNELS):
        raise unusable(path, f"has a damaged header ({header.channels} channels at {header.sample_rate} Hz)")
    if header.frames == 0:
        raise unusable(path, "holds no samples")
    return header


def _timed(path: Path, header: Header, clock: Clock) -> Recording:
    harp = harp_segments(path, header)
    harp_start = harp[0].start if harp else None
    start, source = clock.start_of(path, header.metadata, harp_start)
    if start and harp_start:
        segments = [segment._replace(start=segment.start and start + (segment.start - harp_start)) for segment in harp]
    else:
        segments = triggered_segments(path, header, start) or [Segment(0, header.frames, start)]
    segments = [segment._replace(start=segment.start and clock.zoned(segment.start)) for segment in segments]
    start = start and clock.zoned(start)
    faults = []
    if header.declared_frames != header.frames:
        faults.append(f"the header gives {header.declared_frames} frames, but the file holds {header.frames}")
    if clock.name_pattern and source != "name pattern":
        faults.append("the name does not fit the name pattern")
    if start and clock.zone and not start.tzinfo:
        faults.append(
            f"a change of the clocks in {clock.timezone} repeats or skips its start time: give a fixed offset"
        )
    return Recording(
        path=path,
        sample_rate=header.sample_rate,
        channels=header.channels,
        frames=header.frames,
        dtype=header.dtype,
        segments=tuple(segments),
        reader=header.reader,
        start=start,
        start_source=source,
        faults=tuple(faults),
    )
