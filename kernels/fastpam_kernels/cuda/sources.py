"""The CUDA C++ text of the kernels. Its constants are those of the CPU's kernels."""

import functools
import re
from pathlib import Path

import numpy as np

from fastpam_kernels import bands, blur, excess, levels, moments, regions, ridges

FOLDER = Path(__file__).parent
BLOCK_THREADS = 128
BLUR_ROWS = 8  # that one thread blurs
C_TYPES = {"short": np.int16, "int": np.int32, "i64": np.int64, "float": np.float32, "double": np.float64}

_SIGNATURE = re.compile(r"^KERNEL (\w+)\(([^)]*)\)", re.MULTILINE)


def source(file: str, element: str = "float") -> str:
    """All of one ``.cu`` file, with ``element`` for the type that it calls ``T``."""
    lines = [f"typedef {element} T;", f"#define BLUR_ROWS {BLUR_ROWS}"]
    for module in (bands, blur, excess, levels, moments, regions, ridges):
        lines.append(f"namespace {module.__name__.rpartition('.')[2]} {{")
        for name, value in vars(module).items():
            if name.isupper() and isinstance(value, int | float | np.floating):
                kind = "int" if isinstance(value, int) else "float"
                lines.append(f"[[maybe_unused]] constexpr {kind} {name.lstrip('_')} = {value};")
        lines.append("}")
    lines.append(f"#define PROBES {{{', '.join(map(repr, ridges.PROBES))}}}")
    return "\n".join([*lines, *((FOLDER / name).read_text() for name in ("common.cuh", f"{file}.cu"))])


@functools.cache
def signatures(file: str) -> dict[str, list[str]]:
    """The types of each kernel's parameters, such as ``float*``."""
    found = _SIGNATURE.findall((FOLDER / f"{file}.cu").read_text())
    return {name: [parameter.split()[-2] for parameter in parameters.split(",")] for name, parameters in found}
