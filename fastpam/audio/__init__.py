"""Recordings: their samples as stored, their true lengths and their start times."""

from fastpam.audio.clock import Clock
from fastpam.audio.finding import find_recordings
from fastpam.audio.opening import open_recording
from fastpam.audio.recording import Recording, Segment

__all__ = ["Clock", "Recording", "Segment", "find_recordings", "open_recording"]
