"""Joining a table of conditions to whistles: by whistle, by file, by time span, or by spans within files."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastpam.analysis.file_names import FileNames
from fastpam.analysis.spans import span_columns, span_times
from fastpam.analysis.tables import (
    FILE_COLUMNS,
    DataFrame,
    TableSource,
    as_table,
    find,
    is_identifier,
    pd,
    plain_name,
    texts,
)
from fastpam.errors import FormatError
from fastpam.formats.table import unique_names

# For each column of the conditions that must agree: the whistles' values and its own.
Keys = dict[str, tuple[Any, Any]]


def joined(whistles: DataFrame, source: TableSource, notes: list[str]) -> DataFrame:
    """Whistles that no row describes are kept, with unknown conditions. A span holds those that start in it."""
    conditions = as_table(source)
    title = os.fspath(source) if isinstance(source, str | os.PathLike) else "the conditions"
    try:
        keys, span = _join_columns(whistles, conditions)
        rows = _matching_rows(whistles, conditions, keys, span)
    except ValueError as error:
        raise FormatError(f"{title}: {error}") from None
    used = [*keys, *span]
    if len(whistles) and (rows < 0).all():
        first = whistles.iloc[0]
        example = f"{first['file']} at {first[['start_utc', 'start_clock', 'start_s']].dropna().iloc[0]}"
        raise FormatError(f"{title}: no whistle matches by {', '.join(used)} (the first is in {example})")
    notes.append(f"{title}: joined by {', '.join(used)} to {(rows >= 0).sum():,} of {len(rows):,} whistles")
    added = conditions.drop(columns=used).reindex(rows).set_axis(whistles.index)
    return pd.concat([whistles, added.set_axis(unique_names(added, whistles), axis=1)], axis=1)


def _join_columns(whistles: DataFrame, conditions: DataFrame) -> tuple[Keys, list[str]]:
    file_column, span = find(conditions, FILE_COLUMNS), span_columns(conditions)
    # Beside spans, or beside a row for each file, a column called just "ID" numbers the table's own rows.
    numbers_rows = span or (file_column and conditions[file_column].is_unique)
    keys: Keys = {}
    for name in filter(is_identifier, whistles):
        if (own := find(conditions, [name])) and not (numbers_rows and plain_name(name) == "id"):
            keys[own] = (texts(whistles[name]), texts(conditions[own]))
    if keys and all(theirs.is_unique for _, theirs in keys.values()):
        span = []  # each row is one whistle's, and its times are that whistle's own
    if file_column:
        mine, theirs = _file_keys(whistles["file"], texts(conditions[file_column]))
        # A table of points may not say which recording each came from; the conditions then do.
        if not keys or any(mine) or whistles["file"].nunique() > 1:
            keys[file_column] = (mine, theirs)
    if not keys and not span:
        raise ValueError("to be joined it needs a column 'file', or 'start_utc' and 'end_utc', or the whistles' IDs")
    if own := find(conditions, ["channel"]):
        keys[own] = (texts(whistles["channel"]), texts(conditions[own]))
    return keys, span


def _file_keys(files: Any, named: Any) -> tuple[list[str | None], list[str | None]]:
    """Both as the conditions spell them. Spellings that a whistle cannot tell apart become one."""
    index = FileNames(named.dropna())
    closest = {file: index.closest(file) for file in files.dropna().unique()}
    usual = {name: names[0] for names in closest.values() for name in names}
    mine = [usual[closest[file][0]] if closest.get(file) else None for file in files]
    return mine, [usual.get(name) for name in named]


def _matching_rows(whistles: DataFrame, conditions: DataFrame, keys: Keys, span: list[str]) -> np.ndarray:
    """For each whistle its row of conditions, or -1."""
    used = [*keys, *span]
    # Without spans, every row covers all time.
    times, starts, ends = np.zeros(len(whistles)), np.zeros(len(conditions)), np.ones(len(conditions))
    if span:
        times, starts, ends = span_times(
            whistles,
            conditions[span[0]],
            conditions[span[1]],
            by_file=bool(set(keys) - {find(conditions, ["channel"])}),
        )
    whistle_keys = _by_row((mine for mine, _ in keys.values()), len(whistles))
    members = defaultdict(list)
    for whistle in np.argsort(times, kind="stable"):
        members[whistle_keys[whistle]].append(whistle)
    in_order = {key: (np.array(group), times[group]) for key, group in members.items() if None not in key}
    meanings = _by_row((texts(conditions[name]) for name in conditions if name not in used), len(conditions))

    rows = np.full(len(whistles), -1)
    for row, key in enumerate(_by_row((theirs for _, theirs in keys.values()), len(conditions))):
        if key not in in_order:
            continue
        group, moments = in_order[key]
        inside = group[slice(*np.searchsorted(moments, [starts[row], ends[row]]))]
        for rival in set(rows[inside].tolist()) - {-1}:
            if meanings[rival] != meanings[row]:
                pair = " and ".join(f"({', '.join(map(str, conditions.loc[each, used]))})" for each in (rival, row))
                raise ValueError(f"two rows give one whistle different conditions: {pair}")
        rows[inside] = row
    return rows


def _by_row(columns: Iterable[Any], count: int) -> list[tuple[Any, ...]]:
    return list(zip(*columns, strict=True)) or [()] * count
