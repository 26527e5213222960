import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def bench(
    file: Annotated[Path | None, typer.Argument(help="Time the first minute of this recording instead.")] = None,
    rate: Annotated[int, typer.Option(metavar="HZ", min=32_000, max=1_000_000, help="Of simulated audio.")] = 288_000,
    format: Annotated[str, typer.Option(help="table, csv or jsonl; the last two carry the machine.")] = "table",
) -> None:
    """Measure the speed and memory of each stage and preset on this machine."""
    import numpy as np

    from fastpam import formats
    from fastpam.audio import open_recording
    from fastpam.bench import suite
    from fastpam.bench.machine import describe_machine
    from fastpam.errors import AudioError

    machine = describe_machine()
    if file:
        recording = open_recording(file)
        if recording.duration_s < 1:
            raise AudioError(f"{file}: lasts under a second, which is too short to time")
        samples = np.ascontiguousarray(recording.read(0, int(suite.SECONDS * recording.sample_rate))[:, 0])
        sample_rate, quiet = recording.sample_rate, None
    else:
        sample_rate, samples, quiet = rate, suite.simulated_audio(rate), suite.simulated_audio(rate, quiet=True)
    print(", ".join(f"{name} {value}" for name, value in machine.items()), file=sys.stderr)
    print(f"{len(samples) / sample_rate:.0f} s of {file or 'simulated audio'} at {sample_rate:g} Hz", file=sys.stderr)
    context = {} if format == "table" else {"sample_rate": sample_rate} | machine
    formats.write_rows((row | context for row in suite.measure(samples, sample_rate, quiet)), format, sys.stdout)
