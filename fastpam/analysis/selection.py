"""Rows chosen by rules such as ``snr_db > 10`` or ``behaviour = Foraging,Travelling``."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastpam.analysis.tables import DataFrame, column, folded, is_numeric, numbers, texts
from fastpam.errors import SettingsError

PAPER_MINIMUMS = {"level_dbfs": -60.0, "snr_db": 10.0, "duration_s": 0.2}
_RULE = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==|=|<|>)\s*(\S.*?)\s*")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def minimum_rules(minimums: Mapping[str, float]) -> list[str]:
    return [f"{name} > {least}" for name, least in minimums.items()]


PAPER_SELECTION = tuple(minimum_rules(PAPER_MINIMUMS))


def selected(table: DataFrame, rules: Sequence[str], notes: list[str]) -> DataFrame:
    """The rows that meet every rule. A missing value meets only ``!=``."""
    kept = table
    for rule in rules:
        if not (parts := _RULE.fullmatch(rule)):
            raise SettingsError(f"cannot read the rule {rule!r}: write it as 'snr_db > 10' or 'behaviour != Milling'")
        name, sign, value = parts.groups()
        values = table[column(table, name)]
        if len(values) and values.isna().all():
            hint = (
                ": level and SNR are measured on the recordings (--audio)" if name in ("level_dbfs", "snr_db") else ""
            )
            raise SettingsError(f"the rule {rule!r} cannot be applied, because no row has a {name}{hint}")
        before, blank = len(kept), values[kept.index].isna().sum()
        kept = kept[_meets(values, sign, value, rule, notes)[kept.index]]
        notes.append(
            f"{rule}: keeps {len(kept):,} of {before:,} rows" + (f" ({blank:,} have no {name})" if blank else "")
        )
    return kept


def _meets(values: Any, sign: str, value: str, rule: str, notes: list[str]) -> Any:
    if sign in _ORDERINGS:
        return _ORDERINGS[sign](numbers(values), _number(value, rule))
    choices = [value, *(part.strip() for part in value.split(","))]
    if is_numeric(values):
        among = values.isin([_number(choice, rule) for choice in choices[1:]])
    else:
        labels = texts(values).map(folded, na_action="ignore")
        among = labels.isin([folded(choice) for choice in choices])
        if folded(value) not in (present := set(labels)):
            notes += [f"{rule}: no row has {choice!r}" for choice in choices[1:] if folded(choice) not in present]
    return ~among if sign == "!=" else among


def _number(text: str, rule: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise SettingsError(f"in the rule {rule!r}, {text!r} is not a number") from None
