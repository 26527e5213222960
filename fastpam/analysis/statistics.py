"""Whether features differ between groups: Kruskal-Wallis, Dunn's tests and compact letters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from fastpam.analysis.groups import grouped
from fastpam.analysis.selection import selected
from fastpam.analysis.tables import (
    DataFrame,
    TableSource,
    as_table,
    column,
    is_identifier,
    is_numeric,
    listed,
    numbers,
    pd,
    plain_name,
    texts,
)
from fastpam.errors import SettingsError, require, unknown

CORRECTIONS = ("holm", "bonferroni", "sidak", "fdr_bh", "none")
AGGREGATES = ("mean", "median")
MAX_GROUPS = 50
_NOT_FEATURES = {"channel", "selection", "start_s", "end_s", "time_s", "umap_1", "umap_2", "unnamed_0"}


@dataclass(frozen=True)
class Comparison:
    """``tests`` has a row a feature, ``groups`` a row a feature and group, ``pairs`` a row a feature and two groups."""

    by: tuple[str, ...]
    tests: DataFrame
    groups: DataFrame
    pairs: DataFrame
    values: DataFrame  # what was tested, indexed by the ``by`` columns
    notes: tuple[str, ...]  # what was left out or merged, and why
    features_named: bool


def compare(
    table: TableSource,
    by: str | Sequence[str],
    *,
    features: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    groups: Mapping[str, Sequence[str]] | None = None,
    unit: str | None = None,
    aggregate: str = "mean",
    correction: str = "holm",
    alpha: float = 0.05,
) -> Comparison:
    """Test features across the groups of one column, or across the combinations of two.

    Args:
        table: a DataFrame, or the path of a table.
        features: columns, or differences such as ``"max_freq - min_freq"``. By default, every numeric column that
            is not an identifier or a position in the file.
        where: rules that rows must meet, such as ``"snr_db > 10"``.
        groups: for a ``by`` column, the groups to keep, in the order to show them.
        unit: the rows that share this column's value become one row a group, their ``aggregate``.
        correction: of Dunn's p-values, for the pairs of one feature.
        alpha: two groups share a letter if their corrected p-value is at least this.
    """
    if correction not in CORRECTIONS:
        raise unknown("correction", correction, CORRECTIONS)
    if aggregate not in AGGREGATES:
        raise unknown("aggregate", aggregate, AGGREGATES)
    if not 0 < alpha < 1:
        raise SettingsError(f"alpha must lie between 0 and 1, not {alpha}")
    notes: list[str] = []
    rows = selected(as_table(table), listed(where), notes)
    if rows.empty:
        raise SettingsError("; ".join(["there are no rows to compare", *notes]))
    by = tuple(dict.fromkeys(column(rows, name) for name in listed(by)))
    if len(by) not in (1, 2):
        raise SettingsError(f"compare by one column or by two, not by {len(by)}")
    unit = unit and column(rows, unit)
    needed = [*by, unit] if unit else list(by)
    absent = pd.DataFrame({name: texts(rows[name]).isna() for name in needed})
    orders = {column(rows, name): order for name, order in (groups or {}).items()}
    keys = pd.DataFrame({name: grouped(rows[name], notes, orders.get(name)) for name in by})
    wanted = (keys.notna() | absent[list(by)]).all(axis=1)
    rows, keys, absent = rows[wanted], keys[wanted], absent[wanted]
    names = listed(features) or _numeric_features(rows, {*by, unit}, notes)
    values = pd.DataFrame(dict(_feature(rows, name) for name in names)).replace([np.inf, -np.inf], np.nan)

    notes += [f"{count:,} rows have no {name}" for name, count in absent.sum().items() if count]
    placed = ~absent.any(axis=1)
    missing = len(values) - values[placed].count()
    values = values[placed].set_axis(pd.MultiIndex.from_frame(keys[placed]))
    if not 2 <= (count := values.index.nunique()) <= MAX_GROUPS:
        raise SettingsError(f"a comparison needs 2 to {MAX_GROUPS} groups, and {' x '.join(by)} has {count:,}")
    if unit:
        values = _aggregated(values, rows[unit][placed], aggregate, notes)

    tests, summaries, pairs = [], [], []
    for name in values:
        samples = {key: sample.to_numpy() for key, sample in values[name].dropna().groupby(list(by), observed=True)}
        labels = [" / ".join(key) for key in samples]
        test = _kruskal(list(samples.values()))
        p_values, letters = _dunn(list(samples.values()), correction, alpha, testable=not np.isnan(test["H"]))
        head = {"feature": name, "by": " x ".join(by)}
        sizes = dict(zip(labels, map(len, samples.values()), strict=True))
        counts = {"n": sum(sizes.values()), "missing": int(missing[name]), "unit": unit, "sizes": sizes}
        tests.append(
            head | test | counts | {"correction": correction, "letters": dict(zip(labels, letters, strict=True))}
        )
        for label, sample, letter in zip(labels, samples.values(), letters, strict=True):
            summaries.append(head | {"group": label} | _summary(sample) | {"letters": letter})
        for i, j in combinations(range(len(labels)), 2):
            pairs.append(head | {"group": labels[i], "other": labels[j], "p": p_values[i, j], "correction": correction})
    return Comparison(
        by, pd.DataFrame(tests), pd.DataFrame(summaries), pd.DataFrame(pairs), values, tuple(notes), bool(features)
    )


def _numeric_features(rows: DataFrame, taken: set[str | None], notes: list[str]) -> list[str]:
    names = []
    for name in rows:
        if name in taken or plain_name(name) in _NOT_FEATURES or is_identifier(name):
            continue
        if is_numeric(rows[name]):
            names += [name] if rows[name].notna().any() else []
        elif rows[name].dropna().astype(str).str.fullmatch(r"[-+]?[\d.,]+").mean() > 0.5:
            try:
                numbers(rows[name])
                names.append(name)
            except SettingsError as error:
                notes.append(f"not compared: {error}")
    if not names:
        raise SettingsError("; ".join(["there is no numeric column to compare", *notes]))
    return names


def _feature(rows: DataFrame, name: str) -> tuple[str, Any]:
    first, minus, second = name.partition(" - ")
    if minus and name not in rows:
        first, second = column(rows, first), column(rows, second)
        return f"{first} - {second}", numbers(rows[first]) - numbers(rows[second])
    return column(rows, name), numbers(rows[column(rows, name)])


def _aggregated(values: DataFrame, units: Any, aggregate: str, notes: list[str]) -> DataFrame:
    levels = [values.index.get_level_values(level) for level in range(values.index.nlevels)]
    merged = values.groupby([*levels, pd.factorize(units)[0]], observed=True).agg(aggregate)
    if shared := int((merged.index.get_level_values(-1).value_counts() > 1).sum()):
        notes.append(f"{shared:,} values of {units.name} lie in several groups, and count once in each")
    return merged.set_axis(pd.MultiIndex.from_frame(merged.index.to_frame().iloc[:, :-1]))


def _kruskal(samples: list[np.ndarray]) -> dict[str, Any]:
    """Unknown where there is nothing to rank: one group, or one value throughout."""
    h = p = effect = np.nan
    if len(samples) > 1 and np.ptp(pooled := np.concatenate(samples)):
        h, p = stats.kruskal(*samples)
        effect = h / (len(pooled) - 1)
    return {"H": h, "df": max(len(samples) - 1, 0), "p": p, "epsilon_squared": effect}


def _dunn(samples: list[np.ndarray], correction: str, alpha: float, *, testable: bool) -> tuple[np.ndarray, list[str]]:
    """Corrected p-values of all pairs, and letters that start with ``a`` at the group of lowest mean rank."""
    if not testable:
        return np.full((len(samples), len(samples)), np.nan), [""] * len(samples)
    posthocs = require("scikit_posthocs", "analysis")
    members = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    long = pd.DataFrame({"value": np.concatenate(samples), "group": members})
    p_values = posthocs.posthoc_dunn(long, "value", "group", p_adjust=None if correction == "none" else correction)
    ascending = long["value"].rank().groupby(members).mean().sort_values(kind="stable").index
    letters = posthocs.compact_letter_display(p_values.loc[ascending, ascending], alpha=alpha)
    return p_values.to_numpy(), letters.sort_index().str.replace(" ", "").tolist()


def _summary(sample: np.ndarray) -> dict[str, Any]:
    mean = sample.mean()
    margin = stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample) if len(sample) > 1 else np.nan
    return {
        "n": len(sample),
        "median": np.median(sample),
        "mean": mean,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
    }
