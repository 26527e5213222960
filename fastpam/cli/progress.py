"""Progress and messages on standard error."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Self, TypeVar

import typer

from fastpam.archive.observer import Observer

Item = TypeVar("Item")

_QUIET_FOR_S = 1
_REDRAW_S, _LOG_EVERY_S = 0.2, 60
_BAR_WIDTH = 20


class Progress(Observer):
    """One line that a terminal redraws, or a line a minute in a log. Short work shows nothing.

    Leaving its ``with`` block ends the command with status 1 if anything failed.
    """

    def __init__(self) -> None:
        self.failures = 0
        self.done_s = 0.0
        self._total_s = 0.0
        self._on_terminal = sys.stderr.isatty()
        self._lock = threading.RLock()
        self._drawn = 0
        self.planned(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._erase()
        if error is None and self.failures:
            if self.failures > 1 or self.done_s:
                self.note(f"finished with {self.failures} failure{'s' * (self.failures > 1)}, named above")
            raise typer.Exit(1)

    def failed(self, message: str) -> None:
        self.failures += 1
        self.note(message)

    def note(self, message: str) -> None:
        with self._lock:
            self._erase()
            print(f"fastpam: {message}", file=sys.stderr, flush=True)

    def planned(self, audio_s: float) -> None:
        self._total_s = audio_s
        self._began = time.monotonic()
        self._due = self._began + (_QUIET_FOR_S if self._on_terminal else _LOG_EVERY_S)

    def advance(self, audio_s: float) -> None:
        with self._lock:
            self.done_s += audio_s
            now = time.monotonic()
            if now < self._due or not 0 < self.done_s < self._total_s:
                return
            share = self.done_s / self._total_s
            left = _length((self._total_s - self.done_s) / self.speed)
            line = f"{share:4.0%} of {_length(self._total_s)}, {self.speed:,.0f}x real time, {left} left"
            if self._on_terminal:
                line = f"[{'#' * int(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {line}"
                print(f"\r{line:<{self._drawn}}", end="", file=sys.stderr, flush=True)
                self._drawn = max(len(line), self._drawn)
            else:
                self.note(line.lstrip())
            self._due = now + (_REDRAW_S if self._on_terminal else _LOG_EVERY_S)

    @property
    def speed(self) -> float:
        """In multiples of real time."""
        return self.done_s / max(time.monotonic() - self._began, 1e-9)

    def summary(self) -> str:
        if not self.done_s:
            return "nothing new to analyse"
        return f"analysed {_length(self.done_s)} at {self.speed:,.0f}x real time"

    def around(self, items: Iterable[Item]) -> Iterator[Item]:
        """Keeps the line off the terminal while each item is printed."""
        for item in items:
            self._erase()
            due, self._due = self._due, float("inf")
            yield item
            self._due = due

    def _erase(self) -> None:
        with self._lock:
            if self._drawn:
                print(f"\r{'':<{self._drawn}}\r", end="", file=sys.stderr, flush=True)
                self._drawn = 0


def _length(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
