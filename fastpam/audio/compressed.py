"""Everything else that libsndfile decodes: FLAC, MP3, Ogg and more."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from fastpam.audio import flac
from fastpam.audio.headers import Header
from fastpam.audio.recording import unusable

_LOSSLESS = {"PCM_S8": "int16", "PCM_U8": "int16", "PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32"}
_BLOCK_SAMPLES = 2**19
# A lossy decoder gives wrong samples just after a seek, until it has seen the frames that the next ones lean on.
_LOSSY_RUN_IN = 2**14
_UNKNOWN_LENGTH = 2**60
_latest = threading.local()


@dataclass(frozen=True, eq=False)
class DecodingReader:
    """Decodes fixed blocks, so that a sample's value never depends on what was read before it."""

    path: Path
    frames: int
    channels: int
    dtype: str
    patch: flac.Patch | None

    def read(self, start: int, stop: int) -> np.ndarray:
        size = _BLOCK_SAMPLES // self.channels
        firsts = range(start - start % size, stop, size)
        return np.concatenate([self._block(first, size)[max(start - first, 0) : stop - first] for first in firsts])

    def _block(self, first: int, size: int) -> np.ndarray:
        if getattr(_latest, "key", None) != (self, first):
            _latest.block = self._decode(first, min(size, self.frames - first))
            _latest.key = (self, first)
        return _latest.block

    def _decode(self, first: int, count: int) -> np.ndarray:
        run_in = min(first, _LOSSY_RUN_IN) if self.dtype == "float32" else 0
        try:
            with _opened(self.path, self.patch) as sound:
                if sound.seekable():
                    sound.seek(first - run_in)
                else:
                    for done in range(0, first - run_in, _BLOCK_SAMPLES):
                        sound.read(min(_BLOCK_SAMPLES, first - run_in - done), self.dtype)
                block = sound.read(run_in + count, self.dtype, always_2d=True)[run_in:]
        except soundfile.LibsndfileError as error:
            raise unusable(self.path, f"is damaged ({error.error_string.rstrip('.')})") from error
        if len(block) < count:
            raise unusable(self.path, "is damaged (it holds fewer samples than its header says)")
        return block


def read_compressed_header(path: Path, file: BinaryIO, size: int) -> Header:
    length = flac.measure(file, size)
    patch = length and length.patch
    try:
        with _opened(path, patch) as sound:
            dtype = _LOSSLESS.get(sound.subtype, "float32")
            frames = length.frames if length else sound.frames
            if sound.format == "MP3":
                frames = _decodable_frames(sound)
            if frames >= _UNKNOWN_LENGTH:
                raise unusable(path, "gives no length, and ends before any whole block of samples")
            declared = length.declared_frames if length else frames
            reader = DecodingReader(path, frames, sound.channels, dtype, patch)
            comments = {b"ANNO": sound.comment.encode()}
            return Header(sound.samplerate, sound.channels, frames, declared, dtype, reader, comments)
    except soundfile.LibsndfileError as error:
        raise unusable(path, f"is not audio that can be read ({error.error_string.rstrip('.')})") from error


def _decodable_frames(sound: soundfile.SoundFile) -> int:
    """An MP3's stated length may be an estimate."""
    frames = 0
    while count := len(sound.read(_BLOCK_SAMPLES, "int16")):
        frames += count
    return frames


@contextmanager
def _opened(path: Path, patch: flac.Patch | None) -> Iterator[soundfile.SoundFile]:
    # Python opens the file, because libsndfile cannot take every name.
    file = flac.PatchedFile(path, patch) if patch else io.FileIO(path)
    with file, soundfile.SoundFile(file if patch else file.fileno(), closefd=False) as sound:
        yield sound
