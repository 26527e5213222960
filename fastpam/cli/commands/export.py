"""``fastpam export``."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fastpam.cli import options

app = typer.Typer()
_FORMATS = "csv, jsonl, parquet, table, raven, audacity, silbido, clips, presence or makara"
_TIME = "a date and time (2024-05-31T22:00), or seconds into each file"


def _code(help: str) -> Any:
    return typer.Option(metavar="CODE", help=f"Makara: {help}")


@app.command()
def export(
    source: Annotated[Path, typer.Argument(help="A survey, or a label file of any known format.")],
    format: Annotated[str | None, typer.Option(help=f"{_FORMATS}. Default: what -o shows, or csv.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help="A file or folder. Default: standard output.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="Keep only this label. May be repeated.")] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out detections that score less.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=f"Keep calls from {_TIME}.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Keep calls that start before this.")] = None,
    per_file: Annotated[bool, typer.Option("--per-file", help="Write a file for each recording into -o.")] = False,
    label_column: options.LabelColumn = None,
    audio: Annotated[Path | None, typer.Option(help="A label file's recording, or the folder of them.")] = None,
    pad: Annotated[float, typer.Option(metavar="SECONDS", help="Clips: audio kept either side of a call.")] = 0.1,
    organization: Annotated[str | None, _code("your organization, such as NEFSC.")] = None,
    deployment: Annotated[str | None, _code("the deployment.")] = None,
    sound_source: Annotated[str | None, _code("the species, such as BELU, or UNDO for any dolphin.")] = None,
    recording: Annotated[str | None, _code("the recording, for analyses.csv.")] = None,
    detector: Annotated[str | None, _code("the detector, for analyses.csv.")] = None,
    analysis: Annotated[str, _code("a name for this analysis.")] = "FASTPAM",
    call_type: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=CODE", help="Makara: a label's call type.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Convert a survey or label file to tables, label files, audio clips or hourly presence."""
    from fastpam import export as exporting
    from fastpam.formats.rows import shown
    from fastpam.formats.writing import BINARY_FORMATS

    path = None if output == "-" else output
    if not path and (format or "").lower() in BINARY_FORMATS and sys.stdout.isatty():
        raise typer.BadParameter(f"{format} is not text: name a file", param_hint="-o")
    call_types = options.pairs(call_type, "--call-type")
    notes = exporting.export(
        source,
        path or sys.stdout,
        format,
        selection=exporting.Selection(label or (), min_score, since, until),
        per_file=per_file,
        label_column=label_column,
        audio=audio,
        pad_s=pad,
        codes=exporting.MakaraCodes(organization, deployment, sound_source, recording, detector, analysis, call_types),
        overwrite=overwrite,
    )
    for note in notes:
        print(f"fastpam: {shown(note)}", file=sys.stderr)
