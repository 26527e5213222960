"""SoundTrap's log files."""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

_NAME = re.compile(r"(?<!\d)\d{3,10}[._]\d{12}(?!\d)")
_LARGEST_LOG = 2**24


def log_of(path: Path) -> str | None:
    stem = os.fspath(path).rpartition(".")[0]
    return next(filter(os.path.isfile, (stem + ".log.xml", stem + ".LOG.XML")), None)


def is_soundtrap(path: Path) -> bool:
    return bool(_NAME.search(path.name) or log_of(path))


def logged_start(log: str, named: datetime | None) -> datetime | None:
    """When the ``wav`` stream began. Logs hold NUL bytes and may be cut short, so no XML parser will take them."""
    with Path(log).open("rb") as file:
        text = file.read(_LARGEST_LOG).replace(b"\0", b"").decode("latin-1").upper()
    streams = [part for part in text.split("<CFG ") if re.search(r"<SUFFIX>\s*WAV\s*<", part)]
    stream = re.search(r'ID="\d+"', streams[0]) if streams else None
    if stream is None:
        return None
    events = dict(re.findall(rf'<PROC_EVENT {stream[0]}\s*>\s*<WAVFILEHANDLER\s+(\w+)="([^"]*)"', text))
    start = _parsed(events.get("SAMPLINGSTARTTIMEUTC", "").removesuffix(" GMT"), named)
    microseconds = re.fullmatch(r"(\d{1,6}) US", events.get("SAMPLINGSTARTTIMESUBS", ""))
    return start and start.replace(tzinfo=UTC) + timedelta(microseconds=int(microseconds[1]) if microseconds else 0)


def _parsed(text: str, named: datetime | None) -> datetime | None:
    """Older logs write the date as the offloading computer does; the name then tells the day from the month."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    for date in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"):
        for time in ("%I:%M:%S %p", "%H:%M:%S"):
            try:
                start = datetime.strptime(text, f"{date} {time}")
            except ValueError:
                continue
            if named and abs(start - named.replace(tzinfo=None)) < timedelta(days=1):
                return start
    return None
