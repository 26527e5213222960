from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill.")] = Path("scenes"),
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 10,
    seconds: Annotated[float, typer.Option(help="The length of each.")] = 10.0,
    rate: Annotated[int, typer.Option(metavar="HZ", help="The sample rate.")] = 96_000,
    cast: Annotated[
        str, typer.Option(help="dolphins, whistlers, soloists, clickers, belugas, storm or nobody.")
    ] = "dolphins",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same scenes.")] = 0,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Recordings without toothed whales; repeatable.")
    ] = None,
    contours: Annotated[Path | None, typer.Option(metavar="PATH", help="A file of real whistle contours.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace scenes that exist.")] = False,
) -> None:
    """Make scenes with exact labels: a WAV file and a JSON Lines file each."""
    from fastpam import formats
    from fastpam.cli.progress import Progress
    from fastpam.formats.destination import refuse_existing
    from fastpam.simulation import scene
    from fastpam.simulation.materials import load_materials
    from fastpam.simulation.saving import save_wav

    paths = [output / f"scene_{number:04}.wav" for number in range(1, count + 1)]
    for path in paths:
        refuse_existing(path, overwrite)
        refuse_existing(path.with_suffix(".labels.jsonl"), overwrite)
    materials, calls = load_materials(backgrounds or (), contours), 0
    with Progress() as progress:
        progress.planned(count * seconds)
        for number, path in enumerate(paths):
            made = scene.simulate([seed, number], seconds=seconds, sample_rate=rate, cast=cast, materials=materials)
            save_wav(path, made.samples, rate, overwrite)
            labels = made.labels.assign(file=path.name)
            formats.write(labels, "jsonl", path.with_suffix(".labels.jsonl"), overwrite=overwrite)
            calls += len(labels)
            progress.advance(seconds)
        progress.note(f"{output} holds {count} scenes with {calls} labelled calls")
