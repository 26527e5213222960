import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()

_FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".txt": "raven", ".parquet": "parquet"}
_SURVEY_SUFFIXES = (".db", ".sqlite", ".sqlite3")


@app.command()
def detect(
    paths: options.Paths,
    preset: options.Preset = "default",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A survey to keep or resume (survey.db), or a table (calls.csv)."),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="table (on a terminal), csv (otherwise), jsonl, raven, ...")
    ] = None,
    channel: options.Channels = None,
    start: Annotated[float | None, typer.Option(metavar="SECONDS", help="From here in each file.")] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Up to here in each file.")] = None,
    band: options.Band = None,
    min_score: options.MinScore = None,
    model: options.Models = None,
    settings: options.Settings = None,
    calibration: options.Calibration = None,
    timezone: options.Timezone = None,
    name_pattern: options.NamePattern = None,
    threads: Annotated[int | None, typer.Option(help="By default, one for each usable core.")] = None,
    device: options.Device = "cpu",
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the calls in recordings, and print them or keep them in a resumable survey."""
    from fastpam import formats
    from fastpam.archive import scanning
    from fastpam.archive.job import Job, channel_numbers
    from fastpam.archive.workers import Threads, Workers
    from fastpam.audio import Clock, find_recordings
    from fastpam.cli.compiling import announce_compiling
    from fastpam.cli.progress import Progress
    from fastpam.detection.pipeline import Pipeline

    announce_compiling()
    format = _chosen_format(format, output)
    overrides = options.parsed_settings(settings)
    pipeline = Pipeline(
        preset, models=model or (), band_hz=band, min_score=min_score, settings=overrides, device=device
    )
    job = Job(pipeline, Clock(timezone, name_pattern), channel_numbers(channel), start, end, calibration)
    with Progress() as progress, ExitStack() as stack:
        workers: Workers = Threads(threads)
        if scheduler:
            from fastpam.archive.cluster import Cluster

            workers = stack.enter_context(closing(Cluster(scheduler)))
        if output and not format:
            from fastpam.survey.detecting import detect_into

            count = detect_into(output, job, paths, workers, progress, overwrite)
            if progress.done_s or not progress.failures:
                progress.note(f"{progress.summary()}; {output} holds {count:,} detections")
        elif runs := scanning.open_runs(job, find_recordings(paths), progress):
            chunks = progress.around(stack.enter_context(closing(scanning.scan(job, runs, workers, progress))))
            durations_s = scanning.durations_s(runs)
            formats.write(chunks, format or "", output or sys.stdout, durations_s=durations_s, overwrite=overwrite)


def _chosen_format(format: str | None, output: Path | None) -> str | None:
    """None for a survey."""
    if output is None:
        return format or ("table" if sys.stdout.isatty() else "csv")
    suffix = output.suffix.lower()
    return None if suffix in _SURVEY_SUFFIXES else format or _FORMAT_OF_SUFFIX.get(suffix)
