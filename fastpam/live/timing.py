"""Gives a feed's samples their times, through stalls, overruns and drift."""

import math
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

from fastpam.archive.observer import Observer
from fastpam.audio import Recording
from fastpam.audio.runs import Piece
from fastpam.live.events import Block, Break, Event
from fastpam.live.feed import Delivery, Feed

_POLL_S = 0.1
# After a stall, what arrives this quickly was only held up on its way, and is not part of the gap.
_BACKLOG_S = 0.3
# A source that sends in bursts may be silent for as long as its last burst lasts, up to this.
_LONGEST_BURST_S = 10
_COMPARE_EVERY_S = 10
_JITTER_S, _NOTABLE_S = 0.05, 0.5


class Timekeeper:
    """Counts samples, and compares the count with the system's clock.

    ``stream`` describes the input. Its ``start`` is the time of the first sample; without one that is taken from the
    system's clock, unless ``stall_s`` is infinite, which says that the input does not come in real time.
    """

    def __init__(self, stream: Recording, name: str, stall_s: float, observer: Observer) -> None:
        self._stream, self._name, self._stall_s, self._observer = stream, name, stall_s, observer
        self._rate = stream.sample_rate
        self._position = 0  # in frames, those lost in gaps included
        self._origin: float | None = None  # the system's time at position 0
        self._expected = math.inf  # by when more samples should come
        self._least_delay_s, self._compared = math.inf, 0.0

    def events(self, feed: Feed, stop: threading.Event) -> Iterator[Event]:
        unbroken = False
        while True:
            if stop.is_set():
                feed.close()
            deliveries = feed.take(self._rate, _POLL_S)
            if deliveries is None:
                break
            overrun = bool(deliveries) and deliveries[0].after_loss
            if unbroken and (overrun or (not deliveries and feed.now() > self._expected + self._stall_s)):
                self._say(f"{'overrun' if overrun else 'stalled'}; a gap begins")
                unbroken = False
                yield Break(self._name)
            if deliveries:
                if not unbroken:
                    deliveries = self._resumed(feed, deliveries)
                unbroken = True
                yield from self._blocks(deliveries)
        yield Break(self._name)
        if feed.error and not stop.is_set():
            raise feed.error

    def _resumed(self, feed: Feed, deliveries: list[Delivery]) -> list[Delivery]:
        """Samples cannot arrive before they are recorded, so the promptest of them tells when the first one was."""
        if math.isfinite(self._stall_s):
            feed.pause(max(deliveries[0].arrived + _BACKLOG_S - feed.now(), 0))
            deliveries = deliveries + (feed.take(math.inf, 0, unless_lost=True) or [])
        ends_s = np.cumsum([len(delivery.samples) for delivery in deliveries]) / self._rate
        began = float(min(delivery.arrived - end_s for delivery, end_s in zip(deliveries, ends_s, strict=True)))
        if self._origin is None:
            self._origin = began
        else:
            lost = max(round((began - self._origin) * self._rate) - self._position, 0)
            self._position += lost
            self._say(f"resumed after a gap of {lost / self._rate:.2f} s")
        self._expected, self._least_delay_s, self._compared = 0.0, math.inf, deliveries[-1].arrived
        return deliveries

    def _blocks(self, deliveries: list[Delivery]) -> Iterator[Block]:
        samples = np.concatenate([delivery.samples for delivery in deliveries])
        piece = Piece(self._stream, self._name, self._position, len(samples), self._start())
        for delivery in deliveries:
            self._position += len(delivery.samples)
            self._compare(delivery)
        step = math.ceil(self._rate)
        for first in range(0, len(samples), step):
            yield Block(self._name, piece.cut(first, first + step), samples[first : first + step])

    def _compare(self, delivery: Delivery) -> None:
        """A sample clock drifts by seconds a day, and a source may drop samples without a word."""
        assert self._origin is not None
        lasts_until = max(self._expected, delivery.arrived) + len(delivery.samples) / self._rate
        self._expected = min(lasts_until, delivery.arrived + _LONGEST_BURST_S)
        delay_s = delivery.arrived - (self._origin + self._position / self._rate)
        self._least_delay_s = -math.inf if delivery.backed_up else min(self._least_delay_s, delay_s)
        if delivery.arrived - self._compared < _COMPARE_EVERY_S:
            return
        error_s, self._least_delay_s, self._compared = self._least_delay_s, math.inf, delivery.arrived
        # Far ahead of the clock means a replay, not a drift.
        if abs(error_s) > _JITTER_S and error_s > -_LONGEST_BURST_S and math.isfinite(self._stall_s):
            self._origin += error_s
            if error_s > _NOTABLE_S:
                self._say(f"a gap: {error_s:.2f} s too few samples came in the last {2 * _COMPARE_EVERY_S} s")

    def _start(self) -> datetime | None:
        elapsed = timedelta(seconds=self._position / self._rate)
        if self._stream.start or self._origin is None or math.isinf(self._stall_s):
            return self._stream.start and self._stream.start + elapsed
        return datetime.fromtimestamp(self._origin, UTC) + elapsed

    def _say(self, news: str) -> None:
        self._observer.note(f"{self._name}, at {self._position / self._rate:.2f} s: {news}")
