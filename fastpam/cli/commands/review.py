"""``fastpam review``."""

import getpass
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()


@app.command()
def review(
    source: Annotated[Path, typer.Argument(help="A survey; or a label file, or a folder of labelled recordings.")],
    labels: Annotated[
        list[Path] | None, typer.Option("--import", metavar="PATH", help="Add a label file to it first; repeatable.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The survey to keep labels in. Default: NAME.review.db.")
    ] = None,
    audio: Annotated[Path | None, typer.Option(help="The recording or folder that holds the audio.")] = None,
    label_column: options.LabelColumn = None,
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login.")] = None,
    model: Annotated[Path | None, typer.Option(help="A tracer of your own, for boxes drawn round whistles.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any that is free.", show_default=False)] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Accept, reject and correct detections in the browser, at the address printed."""
    from fastpam.formats.rows import shown
    from fastpam.review.serving import serve
    from fastpam.survey import Survey, catalogue, is_survey

    def note(message: str) -> None:
        print(f"fastpam: {shown(message)}", file=sys.stderr)

    def announce(address: str) -> None:
        print(address, flush=True)
        note(f"each decision is saved in {survey} as it is made; press Ctrl+C to stop")

    survey, imports = source, labels or []
    if not is_survey(source) and (source.exists() or not imports):
        from fastpam.review.importing import survey_beside

        survey, imports = output or survey_beside(source), [source, *imports]
    elif output:
        raise typer.BadParameter("a survey keeps its own decisions", param_hint="-o")
    elif audio and source.exists():
        with Survey(source) as opened:
            note(f"found {catalogue.relocate(opened, audio)[0]:,} of the survey's files at new places")
    for path in imports:
        from fastpam.review.importing import import_labels

        imported = import_labels(survey, path, audio, label_column)
        note(
            f"{path}: added {imported.added:,} labels" + f"; {imported.known:,} were in already" * bool(imported.known)
        )
    with suppress(KeyboardInterrupt):
        serve(survey, reviewer or getpass.getuser(), announce, port=port, browser=browser, model=model)
