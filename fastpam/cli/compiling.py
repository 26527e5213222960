"""Tells the user why a first run is slow."""

import sys

from numba.core import event

NOTICE = "fastpam: compiling kernels for this machine; they are kept for later runs"


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            print(NOTICE, file=sys.stderr, flush=True)

    def on_end(self, _: event.Event) -> None:
        pass


def announce_compiling() -> None:
    """One line, when the first kernel is not found in the cache."""
    event.register("numba:compile", _Announcer())
