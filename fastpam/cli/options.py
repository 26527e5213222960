"""The options that the commands which read audio share. It imports little, because `--help` imports it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastpam.errors import SettingsError

Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Audio files, or folders of them.", readable=False)
]
Preset = Annotated[str, typer.Option(help="default, whistles, roi, beluga, ... or a TOML file.")]
Models = Annotated[
    list[Path] | None, typer.Option("--model", metavar="PATH", help="An ONNX model for its stage; repeatable.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Override the preset; repeatable.")
]
Device = Annotated[str, typer.Option(help="cpu, cuda, or cuda:N for one of several GPUs.")]
Channels = Annotated[list[int] | None, typer.Option("--channel", help="Only this channel, from 1; repeatable.")]
Band = Annotated[tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="Only this band, in Hz.")]
MinScore = Annotated[float | None, typer.Option(help="Only calls that score this much, from 0 to 1.")]
Calibration = Annotated[
    float | None, typer.Option(metavar="DB", help="Level of full scale in dB re 1 uPa, like 176: adds level_db.")
]
Timezone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="Of times that state no zone: UTC, +02:00, Europe/Oslo.")
]
NamePattern = Annotated[
    str | None, typer.Option(metavar="PATTERN", help="How names give the start time, like site_%d-%m-%Y_%H%M%S.")
]
LabelColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The label file's column that holds the labels.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output; a survey starts afresh.")]


def parsed_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Values are read as in a preset's TOML, but text needs no quotes."""
    import tomllib

    settings = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set takes section.key=value, not {assignment!r}")
        try:
            settings[name.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name.strip()] = text.strip()
    return settings


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    """From repeated options of the form OLD=NEW."""
    parts = [text.rpartition("=") for text in texts or []]
    if not all(old and new for old, _, new in parts):
        raise typer.BadParameter("write it as two names with = between them", param_hint=option)
    return {old.strip(): new.strip() for old, _, new in parts}
