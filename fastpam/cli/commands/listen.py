import math
import os
import signal
import stat
import sys
import threading
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options
from fastpam.errors import AudioError, SettingsError

app = typer.Typer()


@app.command()
def listen(
    source: Annotated[
        str, typer.Argument(help="- for raw PCM on standard input, card or card:NAME for a sound card, or a folder.")
    ],
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="Of raw PCM or the sound card.")] = None,
    channels: Annotated[int, typer.Option(min=1, max=1024, help="How many the raw PCM or sound card has.")] = 1,
    encoding: Annotated[str, typer.Option(help="Of raw PCM: s16le, s24le, s32le or f32le.")] = "s16le",
    preset: options.Preset = "default",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Keep a survey too.")] = None,
    format: Annotated[str, typer.Option(help="jsonl, csv or table.")] = "jsonl",
    channel: options.Channels = None,
    band: options.Band = None,
    min_score: options.MinScore = None,
    model: options.Models = None,
    settings: options.Settings = None,
    calibration: options.Calibration = None,
    start_time: Annotated[
        str | None, typer.Option(metavar="ISO", help="Of the first sample; by default from the system's clock.")
    ] = None,
    stall: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, help="Input this late is a gap; inf for a replay.")
    ] = 2,
    timezone: options.Timezone = None,
    name_pattern: options.NamePattern = None,
    device: options.Device = "cpu",
    overwrite: options.Overwrite = False,
) -> None:
    """Print calls as they are recorded. Ctrl-C prints the last ones and ends."""
    stop = _stop_on_signals()
    start = _parsed_time(start_time)
    from fastpam.cli.progress import Progress
    from fastpam.live import inputs

    with Progress() as progress, ExitStack() as stack:
        # The input is opened first, so that it is buffered while the networks load.
        feed = None
        if source == "-":
            if rate is None:
                raise SettingsError("raw PCM does not say its sample rate: give --rate HZ")
            if stat.S_ISREG(os.fstat(0).st_mode):
                stall = math.inf
            feed = stack.enter_context(inputs.from_pipe(0, channels, encoding))
        elif source.partition(":")[0] == "card":
            feed, rate = stack.enter_context(inputs.from_sound_card(source.partition(":")[2], rate, channels))
        elif not Path(source).is_dir():
            raise AudioError(f"{source}: is no folder; listen takes a folder, - (standard input) or card[:NAME]")

        from fastpam import formats
        from fastpam.archive.job import Job, channel_numbers
        from fastpam.audio import Clock
        from fastpam.cli.compiling import announce_compiling
        from fastpam.detection.pipeline import Pipeline
        from fastpam.live.sessions import Session

        announce_compiling()
        overrides = options.parsed_settings(settings)
        pipeline = Pipeline(
            preset, models=model or (), band_hz=band, min_score=min_score, settings=overrides, device=device
        )
        job = Job(pipeline, Clock(timezone, name_pattern), channel_numbers(channel), calibration_db=calibration)
        session = Session(job, progress, stop, stall, output, overwrite)
        if feed and rate is not None:
            calls = session.of_feed(feed, "stdin" if source == "-" else "card", rate, channels, start)
        else:
            calls = session.of_folder(Path(source))
        formats.write(stack.enter_context(closing(calls)), format, sys.stdout)


def _stop_on_signals() -> threading.Event:
    """The first signal asks for a clean end; a second one is not caught."""
    stop = threading.Event()

    def ask(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask)
    return stop


def _parsed_time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError:
        raise SettingsError(f"--start-time takes a time like 2024-05-31T22:39:11Z, not {text!r}") from None
