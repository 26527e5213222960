"""The two things that fill a feed: raw PCM from a pipe, and a sound card."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastpam.audio.pcm import decoded
from fastpam.errors import AudioError, FastpamError, require, unknown
from fastpam.live.feed import Feed

ENCODINGS = {"s16le": "i2", "s24le": "i3", "s32le": "i4", "f32le": "f4"}
_READ_BYTES = 2**18
_CARD_BLOCK_S = 0.05
_FILE_SIGNATURES = (b"RIFF", b"RF64", b"riff", b"fLaC", b"FORM")


@contextmanager
def from_pipe(descriptor: int, channels: int, encoding: str) -> Iterator[Feed]:
    if encoding not in ENCODINGS:
        raise unknown("encoding", encoding, ENCODINGS)
    feed = Feed()
    threading.Thread(target=_pump, args=(descriptor, channels, ENCODINGS[encoding], feed), daemon=True).start()
    try:
        yield feed
    finally:
        feed.close()


@contextmanager
def from_sound_card(device: str | None, sample_rate: float | None, channels: int) -> Iterator[tuple[Feed, float]]:
    """Gives the rate too, which is the card's own if none is asked for. ``device`` is a number or part of a name."""
    try:
        sounddevice = require("sounddevice", "live")
    except OSError as error:
        raise FastpamError("a sound card needs the PortAudio library: on Debian, install libportaudio2") from error
    feed = Feed()

    def deliver(samples: np.ndarray, _frames: int, _time: Any, status: Any) -> None:
        feed.offer(samples.copy(), after_loss=status.input_overflow)

    chosen = int(device) if device and device.isdigit() else device or None
    try:
        rate = sample_rate or sounddevice.query_devices(chosen, "input")["default_samplerate"]
        stream = sounddevice.InputStream(
            device=chosen,
            samplerate=rate,
            channels=channels,
            dtype="float32",
            blocksize=round(rate * _CARD_BLOCK_S),
            callback=deliver,
            finished_callback=lambda: feed.close(AudioError("the sound card stopped")),
        )
        stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise AudioError(f"sound card: {cause}; list them with: python -m sounddevice") from error
    try:
        yield feed, rate
    finally:
        stream.close()


def _pump(descriptor: int, channels: int, stored: str, feed: Feed) -> None:
    frame_bytes, held, first = channels * int(stored[1]), bytearray(), True
    try:
        while not feed.closed and (received := os.read(descriptor, _READ_BYTES)):
            if first and received.startswith(_FILE_SIGNATURES):
                raise AudioError("the input is an audio file, not raw PCM: give it to detect, or have it sent raw")
            first = False
            held += received
            if whole := len(held) - len(held) % frame_bytes:
                feed.put(decoded(np.frombuffer(held[:whole], np.uint8), stored, "<").reshape(-1, channels))
                del held[:whole]
    except Exception as error:  # raised again by the thread that listens
        feed.close(error)
    feed.close()
