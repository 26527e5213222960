import sys
from pathlib import Path
from typing import Annotated

import typer

from fastpam.cli import options

app = typer.Typer()


@app.command()
def bench(
    file: Annotated[Path | None, typer.Argument(help="Time the first minute of this recording instead.")] = None,
    rate: Annotated[int, typer.Option(metavar="HZ", min=32_000, max=1_000_000, help="Of simulated audio.")] = 288_000,
    format: Annotated[str, typer.Option(help="table, csv or jsonl; the last two carry the machine.")] = "table",
    device: options.Device = "cpu",
) -> None:
    """Measure the speed and memory of each stage and preset on this machine.

    A GPU is first checked against the CPU, and then timed against the targets for an H100.
    """
    import numpy as np

    from fastpam import formats
    from fastpam.audio import open_recording
    from fastpam.bench import suite
    from fastpam.bench.machine import describe_machine
    from fastpam.cli.compiling import announce_compiling
    from fastpam.detection.devices import CPU, checked_device
    from fastpam.errors import AudioError

    announce_compiling()
    device, machine = checked_device(device), describe_machine()
    if device != CPU:
        from fastpam.bench import card

        machine |= card.describe_card(device)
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
    context = {} if format.lower() == "table" else {"sample_rate": sample_rate} | machine
    rows, fault = (
        (suite.measure(samples, sample_rate, quiet), None)
        if device == CPU
        else card.verify(samples, sample_rate, device)
    )
    formats.write_rows((row | context for row in rows), format, sys.stdout)
    if fault:
        raise fault
