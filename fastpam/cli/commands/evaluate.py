"""``fastpam evaluate``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()


@app.command()
def evaluate(
    subject: Annotated[
        str, typer.Argument(metavar="MODEL_OR_DETECTIONS", help="A preset, an ONNX model, a survey, or detections.")
    ],
    data: Annotated[
        Path, typer.Argument(help="Recordings with label files, a folder a class, a label file, or a reviewed survey.")
    ],
    format: Annotated[str, typer.Option(help="table, csv or jsonl. The first row is the summary.")] = "table",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="Draw curves and the worst errors there.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="Score only this class; repeatable.")] = None,
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class; repeatable.")] = None,
    min_score: options.MinScore = None,
    complete: Annotated[
        bool | None,
        typer.Option(
            "--complete/--partial",
            help="Recordings without labels hold no calls / not every call is labelled, so no detection is false.",
        ),
    ] = None,
    label_column: options.LabelColumn = None,
    class_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help=r"Finds each clip's class in its file name, like 'S\d\d'.")
    ] = None,
    add_noise: Annotated[
        list[float] | None, typer.Option(metavar="DB", help="Score again with the noise floor raised; repeatable.")
    ] = None,
    window: Annotated[float, typer.Option(metavar="SECONDS", help="Window of the multi-label figures.")] = 3.0,
    preset: Annotated[
        str | None, typer.Option(help="A preset for the model to run in. Default: it runs alone.")
    ] = None,
    model: options.Models = None,
    settings: options.Settings = None,
    threads: Annotated[int | None, typer.Option(help="Default: the usable cores.")] = None,
    device: options.Device = "cpu",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files in -o.")] = False,
) -> None:
    """Score a preset, a model or detections against labels."""
    from fastpam import evaluation, formats
    from fastpam.cli.compiling import announce_compiling
    from fastpam.cli.progress import Progress

    announce_compiling()
    formats.check_row_format(format)
    if output:
        from fastpam.evaluation import pictures

        pictures.refuse_used_folder(output, overwrite)
    with Progress() as progress:
        result = evaluation.evaluate(
            subject,
            data,
            preset=preset,
            models=model or (),
            settings=options.parsed_settings(settings),
            complete="labelled" if complete is None else "all" if complete else "stated",
            labels=label or (),
            renames=options.pairs(rename, "--rename"),
            min_score=min_score,
            label_column=label_column,
            class_pattern=class_pattern,
            added_noise_db=add_noise or (),
            window_s=window,
            threads=threads,
            device=device,
            observer=progress,
        )
        for note in result.notes:
            progress.note(note)
    if output:
        written = pictures.save(result, output, overwrite=overwrite)
        progress.note(f"wrote {', '.join(map(str, written))}")
    formats.write_rows(result.rows(known_only=format.lower() == "table"), format, sys.stdout)
