"""Reads presets into settings, and refuses what is mistyped."""

import dataclasses
import math
import tomllib
import types
import typing
from pathlib import Path
from typing import Any

from fastpam.detection.settings import Settings
from fastpam.errors import SettingsError, unknown

SHIPPED = {path.stem: path for path in (Path(__file__).parents[1] / "presets").glob("*.toml")}
_LARGEST_BYTES = 1 << 20
_KINDS = {float: "a number, 0 or more", bool: "true or false", str: "text"}


def read_preset(preset: str | Path) -> dict[str, Any]:
    """The tables of a shipped preset or a TOML file. A file's models are looked for beside it.

    Those of a shipped preset are looked for in the working folder.
    """
    path = SHIPPED.get(str(preset).lower(), Path(preset))
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise unknown("preset", str(preset), SHIPPED)
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise SettingsError(f"{preset}: is over 1 MB, so it is not a preset")
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{preset}: cannot read the preset: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{preset}: is not a TOML file in UTF-8: {error}") from error
    for table in () if path in SHIPPED.values() else tables.values():
        if isinstance(table, dict) and str(table.get("model")).lower().endswith(".onnx"):
            table["model"] = str(path.parent / table["model"])
    return tables


def override(tables: dict[str, Any], name: str, value: Any) -> None:
    """Set ``key`` or ``stage.key``. Naming a stage that the preset lacks adds it."""
    stage, _, key = name.rpartition(".")
    table = tables.setdefault(stage, {}) if stage else tables
    if not isinstance(table, dict):
        raise SettingsError(f"{name}: {stage} is a value, not a stage")
    table[key] = value


def settings_from(tables: dict[str, Any]) -> Settings:
    return _converted(tables, Settings, "")


def _converted(value: Any, kind: Any, name: str) -> Any:
    options = typing.get_args(kind)
    if isinstance(kind, types.UnionType):
        return None if value is None else _converted(value, options[0], name)
    if typing.get_origin(kind) is typing.Literal:
        if str(value).lower() not in options:
            raise unknown(name, str(value), options)
        return value.lower()
    if typing.get_origin(kind) is tuple:
        if not isinstance(value, list | tuple) or len(value) != len(options):
            raise SettingsError(f"{name} must be {len(options)} numbers, such as [2000, 20000], not {value!r}")
        return tuple(_converted(part, float, name) for part in value)
    if dataclasses.is_dataclass(kind):
        return _stage(value, kind, name)
    if kind is float and isinstance(value, typing.SupportsFloat) and not isinstance(value, bool):
        if 0 <= float(value) < math.inf:
            return float(value)
    elif isinstance(value, kind) or (kind is str and isinstance(value, Path)):
        return kind(value)
    raise SettingsError(f"{name} must be {_KINDS[kind]}, not {value!r}")


def _stage(table: Any, kind: Any, name: str) -> Any:
    if not isinstance(table, dict):
        raise SettingsError(f"{name} is a stage, so it must be a table of settings, not {table!r}")
    prefix, kinds = name and f"{name}.", {field.name: field.type for field in dataclasses.fields(kind)}
    for key in table.keys() - kinds.keys():
        raise unknown("setting", prefix + key, (prefix + known for known in kinds))
    return kind(**{key: _converted(value, kinds[key], prefix + key) for key, value in table.items()})
