"""``fastpam report``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(
    survey: Annotated[Path, typer.Argument(help="The survey's file.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The HTML file, or - for standard output. Default: NAME.html.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The report's heading.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a survey's effort, presence, call rates and methods as one HTML file, and print its name."""
    from fastpam.formats.rows import shown
    from fastpam.report import write_report

    output = output or survey.absolute().with_suffix(".html")
    piped = str(output) == "-"
    for note in write_report(survey, sys.stdout if piped else output, title=title, overwrite=overwrite):
        print(f"fastpam: some examples are left out: {shown(note)}", file=sys.stderr)
    if not piped:
        print(shown(str(output)))
