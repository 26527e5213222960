from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()


@app.command()
def relocate(survey: Annotated[Path, typer.Argument(help="The survey's file.")], paths: options.Paths) -> None:
    """Tell a survey where its audio is now."""
    from fastpam.cli.progress import Progress
    from fastpam.survey import Survey, catalogue

    with Progress() as progress, Survey(survey) as opened:
        moved, missing = catalogue.relocate(opened, paths)
        progress.note(f"found {moved:,} of the survey's files at new places")
        if missing:
            progress.failed(f"{survey}: {missing:,} of its files are still missing")
