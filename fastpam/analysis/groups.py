"""A column's values as named groups in a set order."""

import re
from collections.abc import Sequence
from typing import Any

from fastpam.analysis.tables import folded, is_numeric, pd, texts
from fastpam.errors import unknown


def grouped(values: Any, notes: list[str], order: Sequence[str] | None = None) -> Any:
    """A categorical Series of text. Groups that ``order`` leaves out become missing."""
    labels = texts(values)
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spellings: dict[str, str] = {}
    for label in counts.index:
        if (usual := spellings.setdefault(folded(label), label)) != label:
            notes.append(f"{values.name}: {label!r} is taken for {usual!r}")
    names = list(spellings.values())
    if order is not None:
        asked = [str(name).strip() for name in order]
        if strangers := [name for name in asked if folded(name) not in spellings]:
            raise unknown(f"group of {values.name}", strangers[0], names)
        names = list(dict.fromkeys(spellings[folded(name)] for name in asked))
    elif isinstance(values.dtype, pd.CategoricalDtype):
        names = [name for name in texts(pd.Series(values.cat.categories)) if name in names]
    else:
        names.sort(key=float if is_numeric(values) else _natural)
    kept = {folded(name): name for name in names}
    renamed = labels.map({label: kept.get(folded(label)) for label in counts.index})
    return renamed.astype(object).astype(pd.CategoricalDtype(names))


def _natural(name: str) -> list[Any]:
    """Puts site 2 before site 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", folded(name)))]
