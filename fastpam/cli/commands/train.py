"""``fastpam train``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options
from fastpam.errors import SettingsError, require

app = typer.Typer()

_DATA = "A folder a class, recordings with label files, a reviewed survey, simulated:CAST, or a recipe's TOML file."
_ARCHITECTURES = (
    "classifier: textures (default), resnet18, aves, inception. detector: bands (default), detr, yolov8."
    " tracer: ridges (default), contour."
)


@app.command()
def train(
    task: Annotated[str, typer.Argument(help="classifier, detector or tracer.")],
    data: Annotated[str, typer.Argument(help=_DATA)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.onnx", help="The model to write.")],
    arch: Annotated[str | None, typer.Option(help=_ARCHITECTURES)] = None,
    folds: Annotated[int | None, typer.Option(help="Cross-validate, then learn from all the data.")] = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="Every call is labelled, so all other sound is a negative example.")
    ] = False,
    label: Annotated[list[str] | None, typer.Option(help="Learn only this class; repeatable.")] = None,
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename or join classes.")] = None,
    min_examples: Annotated[int, typer.Option(min=0, help="Leave out classes with fewer examples.")] = 0,
    label_column: options.LabelColumn = None,
    class_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help=r"Finds each clip's class in its file name, like 'S\d\d'.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(help="What to start from: a Hugging Face name, a folder, an ONNX file, or none.")
    ] = None,
    presence: Annotated[
        str | None, typer.Option(metavar="CLASS", help="resnet18, aves: learn whether a window holds this class.")
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="aves: try several heads, and keep the best.")] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Like epochs=10; repeatable.")
    ] = None,
    scenes: Annotated[int, typer.Option(min=5, help="How many scenes simulated:CAST makes.")] = 400,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="For a recipe: recordings without toothed whales.")
    ] = None,
    contours: Annotated[Path | None, typer.Option(metavar="PATH", help="For a recipe: real whistle contours.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
    threads: Annotated[int | None, typer.Option(min=1, help="Default: the usable cores.")] = None,
    device: options.Device = "cpu",
    format: Annotated[str, typer.Option(help="table, csv or jsonl. The first row is the summary.")] = "table",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model and its picture.")] = False,
) -> None:
    """Fit a model to your own labels. Run it again to resume."""
    from fastpam import formats
    from fastpam.cli.progress import Progress
    from fastpam.formats.destination import refuse_existing
    from fastpam.threads import usable_cores

    formats.check_row_format(format)
    refuse_existing(output, overwrite)
    torch, *_ = (require(module, "train") for module in ("torch", "onnx", "sklearn"))
    torch.set_num_threads(threads or usable_cores())
    torch.set_flush_denormal(True)  # weights that have decayed to nearly nothing slow a processor severalfold
    note = Progress().note
    if data.lower().endswith(".toml"):
        from fastpam.training.recipe import run_recipe

        if arch or folds or weights or settings or seed or device != "cpu":
            raise SettingsError(f"{data}: a recipe holds its own architecture, seed and settings, and runs on the CPU")
        output.parent.mkdir(parents=True, exist_ok=True)
        run_recipe(Path(data), output, note, backgrounds=backgrounds or [], contours=contours)
        return
    if backgrounds or contours:
        raise SettingsError("--backgrounds and --contours are for a recipe, or for `fastpam simulate`")

    from fastpam.training import job
    from fastpam.training.pictures import save_picture

    picture = output.with_suffix(".training.png")
    trained = job.train(
        task,
        data,
        output,
        architecture=arch,
        folds=folds,
        complete=complete,
        labels=label or (),
        renames=options.pairs(rename, "--rename"),
        min_examples=min_examples,
        label_column=label_column,
        class_pattern=class_pattern,
        scenes=scenes,
        overwrite=overwrite,
        report=note,
        seed=seed,
        device=device,
        weights=weights,
        presence=presence,
        search=search,
        settings=options.parsed_settings(settings),
    )
    save_picture(trained, picture, overwrite=True)
    rows = [
        row for row in trained.evaluation.rows(known_only=True) if row["table"] in ("summary", "class", "confusion")
    ]
    formats.write_rows(rows, format, sys.stdout)
    note(f"wrote {picture}; to use the model, run: fastpam detect RECORDINGS --model {output}")
