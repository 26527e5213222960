"""Gathers the commands, and turns expected failures into one line and an exit status."""

import atexit
import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

import fastpam
from fastpam.cli import commands
from fastpam.errors import FastpamError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


@app.callback(invoke_without_command=True)
def root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Find, classify and trace the calls of toothed whales in hydrophone audio."""
    if version:
        print(fastpam.__version__)
        raise typer.Exit


def main() -> None:
    # Numba's many objects last as long as the process: searching them for cycles takes a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="fastpam")
    except FastpamError as error:
        sys.exit(f"fastpam: {error}")
    except OSError as error:
        sys.exit(f"fastpam: {error.filename}: {error.strerror}" if error.filename else f"fastpam: {error}")
