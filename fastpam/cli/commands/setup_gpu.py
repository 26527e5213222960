import sys
from typing import Annotated

import typer

app = typer.Typer()


@app.command("setup-gpu")
def setup_gpu(
    cuda: Annotated[int, typer.Option(help="12 or 13: the CUDA version that nvidia-smi shows.")] = 13,
) -> None:
    """Install CuPy and the CUDA libraries, and swap ONNX Runtime for its GPU build, with pip."""
    from fastpam.detection.cuda.installing import install_gpu

    install_gpu(cuda)
    print("Installed. To check the card, run: fastpam bench --device cuda", file=sys.stderr)
