import sys
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()


@app.command()
def info(
    paths: options.Paths,
    format: Annotated[str, typer.Option(help="table, csv or jsonl.")] = "table",
    timezone: options.Timezone = None,
    name_pattern: options.NamePattern = None,
) -> None:
    """List an archive: rates, channels, lengths, start times and their source, gaps, overlaps and faults."""
    from fastpam.archive.inventory import for_reading, inventory, summary
    from fastpam.audio import Clock, find_recordings
    from fastpam.cli.progress import Progress
    from fastpam.formats import write_rows

    rows = inventory(find_recordings(paths), Clock(timezone, name_pattern))
    readable = [row for row in rows if not row["error"]]
    with Progress() as progress:
        write_rows(for_reading(readable) if format.lower() == "table" else rows, format, sys.stdout)
        if format.lower() == "table" and len(readable) > 1:
            progress.note(summary(readable))
        for row in rows:
            if row["error"]:
                progress.failed(f"{row['file']}: {row['error']}")
