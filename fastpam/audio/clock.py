"""When a recording began, and in which zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from fastpam.audio import soundtrap
from fastpam.audio.names import compile_pattern, fixed_zone, time_in_name
from fastpam.errors import SettingsError

_ISO = r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?)(Z|[+-]\d\d?(?::?\d\d)?)?"
_GUANO = re.compile(rf"^\s*Timestamp:\s*{_ISO}", re.MULTILINE)
_OPENSOUNDSCAPE = re.compile(rf'"recording_start_time": "{_ISO}')
_CREATED = re.compile(rf"ICRD....{_ISO}", re.DOTALL)
_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \((UTC[^)]*)\)")
_BROADCAST = re.compile(r"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)")
# Zones are at least 15 minutes apart, so two times this close are in the same one.
_AGREEMENT = timedelta(minutes=7)


@dataclass(frozen=True)
class Clock:
    """What the user knows of a recorder's clock.

    ``timezone`` (``UTC``, ``+02:00``, ``Europe/Oslo``) applies to times that state none. ``name_pattern`` finds the
    time in a file's name, with ``strptime`` codes and ``*``, and overrules every other source.
    """

    timezone: str | None = None
    name_pattern: str | None = None

    def __post_init__(self) -> None:
        if self.name_pattern:
            compile_pattern(self.name_pattern)
        _ = self.zone

    @cached_property
    def zone(self) -> tzinfo | None:
        if self.timezone is None:
            return None
        try:
            return fixed_zone(self.timezone) or ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise SettingsError(f"unknown timezone {self.timezone!r}: write it as UTC, +02:00 or Europe/Oslo") from None

    def zoned(self, moment: datetime) -> datetime:
        """In UTC where that is certain. A time that a change of the clocks repeats or skips stays without a zone."""
        if moment.tzinfo is None:
            if self.zone is None or self.zone.utcoffset(moment) != self.zone.utcoffset(moment.replace(fold=1)):
                return moment
            moment = moment.replace(tzinfo=self.zone)
        return moment.astimezone(UTC)

    def start_of(
        self, path: Path, metadata: dict[bytes, bytes], first_segment: datetime | None
    ) -> tuple[datetime, str] | tuple[None, None]:
        """The most trusted start time, and where it came from."""
        found = [(start, source) for start, source in self._candidates(path, metadata, first_segment) if start]
        found = [(start, source) for start, source in found if 1900 < start.year < 2200]
        if not found:
            return None, None
        start, source = found[0]
        for other, _ in found:
            if other.tzinfo and not start.tzinfo and abs(other.replace(tzinfo=None) - start) < _AGREEMENT:
                start = start.replace(tzinfo=other.tzinfo)
        return start, source

    def _candidates(
        self, path: Path, metadata: dict[bytes, bytes], first_segment: datetime | None
    ) -> Iterator[tuple[datetime | None, str]]:
        if self.name_pattern and (patterned := time_in_name(path.name, self.name_pattern)):
            yield patterned.start, "name pattern"
        named = None if self.name_pattern else time_in_name(path.name)
        comments = (metadata.get(b"LIST", b"") + metadata.get(b"ANNO", b"")).decode("latin-1")
        yield first_segment, "x.wav header"
        yield _iso(_OPENSOUNDSCAPE.search(comments)), "comment"
        yield _iso(_GUANO.search(metadata.get(b"guan", b"").decode("latin-1"))), "GUANO"
        if moth := _AUDIOMOTH.search(comments):
            yield _moment(moth.expand(r"\4-\3-\2T\1"), moth[5]), "comment"
        if log := soundtrap.log_of(path):
            yield soundtrap.logged_start(log, named.start if named else None), "SoundTrap log"
        if named:
            yield named.start, "name"
        # These come last because sound editors set them to the time of saving.
        yield _iso(_CREATED.search(comments)), "creation date"
        if broadcast := _BROADCAST.match(metadata.get(b"bext", b"")[320:338].decode("latin-1")):
            yield _moment(broadcast.expand(r"\1-\2-\3T\4:\5:\6"), ""), "bext"


def utc_and_clock(moment: datetime | None) -> tuple[np.datetime64, np.datetime64]:
    """A time as the columns ``start_utc`` and ``start_clock`` hold it: in one of them, with NaT in the other."""
    unknown = np.datetime64("NaT", "us")
    if moment is None:
        return unknown, unknown
    if moment.tzinfo is None:
        return unknown, np.datetime64(moment, "us")
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "us"), unknown


def _iso(match: re.Match[str] | None) -> datetime | None:
    return _moment(match[1], match[2] or "") if match else None


def _moment(text: str, zone: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=fixed_zone(zone))
    return None
