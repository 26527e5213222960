import sys
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()

_SECONDS, _RATE_HZ, _SEED = 8, 96_000, 3


@app.command()
def demo(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The picture. Default: demo.png.")] = None,
    format: Annotated[str, typer.Option(help="table, csv or jsonl.")] = "table",
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate a scene, find its calls, and draw them."""
    from matplotlib.figure import Figure

    import fastpam
    from fastpam import formats
    from fastpam.cli.compiling import announce_compiling
    from fastpam.formats.destination import opened
    from fastpam.plotting import draw
    from fastpam.simulation.examples import busy_scene

    announce_compiling()
    names = (Path(f"demo-{number}.png" if number > 1 else "demo.png") for number in range(1, sys.maxsize))
    output = output or next(name for name in names if overwrite or not name.exists())
    scene = busy_scene(_SECONDS, _RATE_HZ, _SEED)
    calls = fastpam.detect(scene.samples, sample_rate=scene.sample_rate)
    formats.write(calls, format, sys.stdout)

    figure = Figure(figsize=(11, 4.2), layout="constrained")
    axis = figure.subplots()
    draw(axis, scene.samples, scene.sample_rate, calls)
    axis.set_title("What fastpam finds in a simulated scene", loc="left")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    with opened(output, binary=True, overwrite=overwrite) as file:
        figure.savefig(file, format="png", dpi=110)
    print(f"fastpam: drew {output}. Next, try your own recordings: fastpam detect FOLDER", file=sys.stderr)
