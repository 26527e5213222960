"""Puts the page together."""

import os
from datetime import UTC, datetime
from pathlib import Path

from fastpam.analysis.figures import style
from fastpam.errors import FormatError
from fastpam.formats.destination import Destination, opened, refuse_existing
from fastpam.report.findings import Findings
from fastpam.report.markup import Markup, joined, tag
from fastpam.report.sections import headlines, sections
from fastpam.survey import Survey, is_survey

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(
    survey: str | os.PathLike[str], destination: Destination, *, title: str | None = None, overwrite: bool = False
) -> list[str]:
    """Write one HTML file that needs nothing else. Returns notes on anything that was left out."""
    with Survey(survey) as source, style():
        if isinstance(destination, str | os.PathLike):
            if is_survey(destination):
                raise FormatError(f"{destination}: is a survey; give the report another name")
            refuse_existing(Path(destination), overwrite)
        found, title = Findings(source), title or "Passive acoustic survey"
        contents = {name: joined(parts) for name, parts in sections(found).items()}
    anchors = {name: name.lower().replace(" ", "-") for name in contents}
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        tag("title", title),
        tag("style", Markup(Path(__file__).with_name("style.css").read_text())),
    ]
    body = [
        tag("h1", title),
        tag("p", f"From {Path(survey).name}, on {datetime.now(UTC):%Y-%m-%d}", class_="byline"),
        headlines(found),
        tag("nav", *(tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
        *(tag("section", tag("h2", name), content, id=anchors[name]) for name, content in contents.items()),
    ]
    with opened(destination, overwrite=overwrite) as stream:
        stream.write(f"<!doctype html>\n{tag('html', tag('head', *head), tag('body', *body), lang='en')}\n")
    return found.faults[:1]
