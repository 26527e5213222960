"""What a measurement was made on."""

import importlib
import platform
import re
from pathlib import Path

import fastpam
from fastpam.threads import usable_cores


def describe_machine() -> dict[str, object]:
    import llvmlite.binding

    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return {
        "processor": f"{named[1] if named else platform.processor()} ({llvmlite.binding.get_host_cpu_name()})",
        "cores": usable_cores(),
        "python": platform.python_version(),
        "fastpam": fastpam.__version__,
    } | {library: importlib.import_module(library).__version__ for library in ("numpy", "numba", "onnxruntime")}
