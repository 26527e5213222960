"""Start times in file names."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from typing import NamedTuple

from fastpam.errors import SettingsError

_MONTH_DAY = r"(?P<m>0[1-9]|1[0-2]){0}(?P<d>0[1-9]|[12]\d|3[01])"
_YEAR = r"(?P<Y>(?:19|20)\d\d)"
_TIME = r"(?P<H>[0-2]\d)(?P<M>[0-5]\d)(?P<S>[0-6]\d)"
_FRACTION = r"(?:(?:\.|_(?=\d{3}(?:[.Z]|$)))(?P<f>\d{1,6})(?![\dA-F]))?"
# "+1000" is a zone. "-01" may as well number a file, so it counts only with more of the name after it.
_ZONE = r"(?P<z>(?:Z|[ _]?UTC)(?![a-zA-Z+-])|Z(?=-)|[+-](?:0\d|1[0-4])(?::?(?:00|30|45)|(?=_))(?!\d))?"
_END = _FRACTION + _ZONE + r"(?!\d|[+-]\d_)"
_KNOWN = [
    re.compile(r"(?<!\d)" + pattern)
    for pattern in (
        _YEAR + _MONTH_DAY.format("") + r"[-_T$ .]?" + _TIME + _END,
        _YEAR
        + "[-_.]"
        + _MONTH_DAY.format("[-_.]")
        + r"[-_T ]+(?P<H>[0-2]\d)[-_.:h]?(?P<M>[0-5]\d)[-_.:m]?(?P<S>[0-6]\d)"
        + _END,
        r"(?<=\d[._])(?P<y>\d\d)" + _MONTH_DAY.format("") + _TIME + r"(?!\d)",
        r"(?P<y>\d\d)" + _MONTH_DAY.format("") + r"[-_T]" + _TIME + _END,
        _YEAR + _MONTH_DAY.format("") + r"[-_T](?P<H>[0-2]\d)(?P<M>[0-5]\d)" + _ZONE + r"(?!\d)",
        r"(?P<y>\d\d)" + _MONTH_DAY.format("") + r"_(?P<H>[0-2]\d)(?P<M>[0-5]\d)(?!\d)",
        # Day first, and only where it cannot be the month instead.
        r"(?P<H>[0-2]\d)(?P<M>[0-5]\d)-(?P<d>1[3-9]|[23]\d|(\d\d)(?=\4))(?P<m>\d\d)" + _YEAR + r"(?!\d)",
    )
]
# Early AudioMoths: Unix time in hexadecimal. One without a letter is more likely a date or a serial number.
_HEXADECIMAL = re.compile(r"(?:(?=\d*[A-F])[56][0-9A-F]{7}|0{8})(?=\.(?i:wav|flac)$)")
_FIELDS = {
    **dict.fromkeys("ymdHMS", r"\d\d"),
    **{"Y": r"\d{4}", "j": r"\d{3}", "f": r"\d{1,6}", "b": "[A-Za-z]{3}", "z": r"Z|[+-]\d\d(?::?\d\d)?"},
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class NamedTime(NamedTuple):
    """``rest`` is the name without its times: the files of one recorder share it."""

    start: datetime
    rest: str


def time_in_name(name: str, pattern: str | None = None) -> NamedTime | None:
    """By ``pattern`` (``strptime`` codes, found anywhere in the name), or else as recorders are known to write it."""
    for expression in [compile_pattern(pattern)] if pattern else _KNOWN:
        for match in expression.finditer(name):
            try:
                return NamedTime(_moment(match.groupdict()), expression.sub("", name))
            except (ValueError, OverflowError):
                continue
    if not pattern and (stamp := _HEXADECIMAL.match(name)):
        return NamedTime(datetime.fromtimestamp(int(stamp[0], 16), UTC), name[stamp.end() :])
    return None


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    codes = re.findall("%(.?)", pattern)
    given = set(codes)
    dated = given & {"Y", "y"} and ("j" in given or ("d" in given and given & {"m", "b"}))
    if not dated or "H" not in given or len(given) < len(codes) or not given <= _FIELDS.keys():
        raise SettingsError(
            f"name pattern {pattern!r} must give a date and an hour, using each of %{' %'.join(_FIELDS)} at most once"
        )
    parts = re.split("%(.)", pattern)
    parts[::2] = [re.escape(text).replace(r"\*", ".*?") for text in parts[::2]]
    parts[1::2] = [f"(?P<{code}>{_FIELDS[code]})" for code in codes]
    return re.compile(r"(?<!\d)" * pattern.startswith("%") + "".join(parts))


def fixed_zone(text: str) -> timezone | None:
    """``Z``, ``UTC``, ``UTC+1``, ``+1000`` or ``-04:30`` as a zone; None for anything else."""
    match = re.fullmatch(r"[ _]?(?=.)(?:Z|UTC|GMT)?(?:([+-])([01]?\d)(?::?([0-5]\d))?)?", text, re.IGNORECASE)
    if match is None:
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def _moment(fields: dict[str, str | None]) -> datetime:
    def number(code: str, otherwise: int = 0) -> int:
        return int(fields.get(code) or otherwise)

    year = number("Y") or number("y") + (2000 if number("y") < 69 else 1900)
    month = _MONTHS.index(name.lower()) + 1 if (name := fields.get("b")) else number("m", 1)
    # Added instead of set, because recorders write hour 24 and second 60.
    time = timedelta(hours=number("H"), minutes=number("M"), seconds=number("S"))
    if time > timedelta(days=1) or number("M") > 59 or number("S") > 60 or not 1 <= number("j", 1) <= 366:
        raise ValueError("not a time")
    midnight = datetime(year, month, number("d", 1), tzinfo=fixed_zone(fields.get("z") or ""))
    return midnight + time + timedelta(days=number("j", 1) - 1, seconds=float(f"0.{fields.get('f') or 0}"))
