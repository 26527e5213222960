"""The errors that fastpam raises on purpose. Each message is one line that names the input and the cause."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class FastpamError(Exception):
    """The root of all of them."""


class AudioError(FastpamError):
    """A recording or an array of samples cannot be used."""


class SettingsError(FastpamError, ValueError):
    """A preset, setting or option is unknown or out of range."""


class ModelError(FastpamError):
    """A model file is missing, foreign or damaged."""


class FormatError(FastpamError):
    """A table, label file or survey cannot be read or written."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> SettingsError:
    """The error for a mistyped name, with the nearest right one."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return SettingsError(f"unknown {kind} {name!r}: {hint}(choose from {', '.join(choices)})")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FastpamError(f"this needs {module}: run pip install 'fastpam[{extra}]'") from error
