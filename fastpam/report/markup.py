"""HTML in which every string is text, unless it was made here."""

import base64
import html
import io
import warnings
from collections.abc import Iterable, Sequence

from matplotlib.figure import Figure

from fastpam.formats.cells import printable

UNKNOWN = "\N{EN DASH}"
_MOST_ROWS = 5000


class Markup(str):
    __slots__ = ()


def joined(parts: Iterable[object]) -> Markup:
    return Markup("".join(part if isinstance(part, Markup) else html.escape(printable(str(part))) for part in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    named = "".join(f' {key.rstrip("_")}="{joined([value])}"' for key, value in attributes.items())
    return Markup(f"<{name}{named}>" + ("" if name in ("img", "meta") else f"{joined(children)}</{name}>"))


def text(*sentences: str) -> Markup:
    return tag("p", " ".join(filter(None, sentences)))


def warning(sentence: str) -> Markup:
    return tag("p", sentence, class_="warning")


def table(heads: Sequence[str], rows: Sequence[Sequence[object]], kind: str = "numbers") -> Markup:
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows[:_MOST_ROWS]]
    if len(rows) > _MOST_ROWS:
        body.append(tag("tr", tag("td", f"and {len(rows) - _MOST_ROWS:,} more", colspan=len(heads))))
    return tag("table", tag("thead", tag("tr", *(tag("th", head) for head in heads))), tag("tbody", *body), class_=kind)


def image(figure: Figure, description: str, format: str = "png") -> Markup:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a label in a script that the font lacks is in the tables too
        figure.savefig(content, format=format, dpi=160)
    return tag(
        "img", src=f"data:image/{format};base64,{base64.b64encode(content.getvalue()).decode()}", alt=description
    )


def duration(seconds: float) -> str:
    for unit, size, least in (("days", 86_400, 10), ("h", 3600, 1), ("min", 60, 1)):
        if seconds >= least * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.1f} s" if seconds else "none"


def percent(part: float, whole: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if not whole:
        return UNKNOWN
    share = 100 * part / whole
    if 0 < share < 0.1 or 99.9 < share < 100:
        return "<0.1%" if share < 50 else ">99.9%"
    return f"{round(share, 1):g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
