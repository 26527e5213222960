"""Splits a long recording into spans that can be analysed apart, and give the rows of one unbroken stream."""

import math
from collections.abc import Callable, Sequence

from fastpam.detection.grid import LONG_EVENT_S, MARK_S
from fastpam.detection.pipeline import Pipeline
from fastpam.detection.tiles import HISTORY_S
from fastpam.detections import Detections
from fastpam.source import Source

Span = tuple[float, float]
LONGEST_SPAN_S = 600

# To know that an event is to be cut at the span's first mark takes its last 10 s, and the floor under those.
_WARM_UP_S = LONG_EVENT_S + HISTORY_S + 2
_TAIL_BLOCK_S = 2


def plan_spans(source: Source, threads: int) -> list[Span]:
    """Spans of about equal length that start on marks, as many as keep the threads busy to the end."""
    duration_s = source.frames / source.sample_rate
    marks = max(1, round(duration_s / MARK_S))
    count = min(marks, threads * math.ceil(marks * MARK_S / LONGEST_SPAN_S / threads))
    starts_s = [float(marks * index // count * MARK_S) for index in range(count)]
    return list(zip(starts_s, [*starts_s[1:], duration_s], strict=True))


def detect_span(
    pipeline: Pipeline,
    source: Source,
    span: Span,
    channels: Sequence[int] | None = None,
    progress: Callable[[float], None] | None = None,
) -> Detections:
    """The detections that start in the span. ``progress`` is told the seconds of it that each block covered."""
    (start_s, end_s), rate = span, source.sample_rate
    position = max(0, int((start_s // MARK_S * MARK_S - _WARM_UP_S - pipeline.warm_up_s) * rate))
    numbers = range(1, source.channels + 1) if channels is None else channels
    streams = {number: pipeline.stream(rate, first_sample=position) for number in numbers}
    block, end = pipeline.block_frames(rate, source.channels), math.ceil(end_s * rate)
    parts: dict[int, list[Detections]] = {number: [] for number in numbers}
    while streams and position < source.frames:
        stop = min(position + block, max(end, position + int(_TAIL_BLOCK_S * rate)), source.frames)
        samples = source.read(position, stop)
        for number, stream in list(streams.items()):
            parts[number].append(stream.push(samples[:, number - 1]))
            if stop >= end and stream.pending_from_s >= end_s:
                del streams[number]
        del samples  # so that the next block can take its memory
        if progress:
            progress(max(0.0, min(stop / rate, end_s) - max(position / rate, start_s)))
        position = stop
    for number, stream in streams.items():
        parts[number].append(stream.flush())
    found = Detections.concatenate(Detections.concatenate(own).assign(channel=number) for number, own in parts.items())
    return found[(found.start_s >= start_s) & (found.start_s < end_s)].sorted()
