import json
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastpam.analysis import compare, comparison_figure, save_figure
from fastpam.analysis.tables import as_table
from fastpam.errors import FormatError, SettingsError


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    sites = np.repeat(["site 10", "site 2", "site 1"], 40)
    columns = {"whistle_ID": range(120), "file": np.repeat([f"{n}.wav" for n in range(12)], 10), "site": sites}
    duration = (random.random(120) + (sites == "site 2")).round(4)
    return pd.DataFrame(columns | {"net": ["no", "yes"] * 60, "duration_s": duration, "max_hz": random.random(120)})


def test_statistics_by_hand():
    result = compare(pd.DataFrame({"group": list("aaabbbccc"), "value": range(9)}), "group", correction="bonferroni")
    row = result.tests.iloc[0]
    assert (row.H, row.df, row.p, row.epsilon_squared) == pytest.approx((7.2, 2, np.exp(-3.6), 0.9))
    assert result.pairs.p[1] == pytest.approx(3 * 2 * stats.norm.sf(6 / np.sqrt(7.5 * 2 / 3)))
    assert (row.sizes, row.letters) == ({"a": 3, "b": 3, "c": 3}, {"a": "a", "b": "ab", "c": "b"})
    assert result.groups.ci_high[0] == pytest.approx(1 + 4.303 / np.sqrt(3), abs=0.001)


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(2, 40)), min_size=2, max_size=9))
def test_groups_share_a_letter_exactly_when_they_do_not_differ(groups):
    random = np.random.default_rng(0)
    rows = [(name, value) for name, (mean, size) in enumerate(groups) for value in random.normal(mean, 1, size)]
    result = compare(pd.DataFrame(rows, columns=["group", "value"]), "group")
    shared = [bool(set(a) & set(b)) for a, b in combinations(result.groups.letters, 2)]
    assert shared == list(result.pairs.p >= 0.05)


def test_identifiers_are_no_features_and_groups_come_in_natural_order(table):
    tests = compare(table, "Site").tests
    assert list(tests.feature) == ["duration_s", "max_hz"]
    assert list(tests.letters[0].items()) == [("site 1", "a"), ("site 2", "b"), ("site 10", "a")]


def test_two_columns_give_their_combinations(table):
    row = compare(table, ["site", "net"], groups={"site": ["site 2", "site 1"]}).tests.iloc[0]
    assert list(row.sizes) == ["site 2 / no", "site 2 / yes", "site 1 / no", "site 1 / yes"]
    assert pytest.approx(stats.kruskal(*table[40:].groupby(["site", "net"]).duration_s.apply(list))[0]) == row.H


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_units_are_merged_first(table, aggregate):
    row = compare(table, "site", unit="file", aggregate=aggregate).tests.iloc[1]
    merged = table.groupby(["site", "file"]).max_hz.agg(aggregate)
    assert (row.n, row.H) == (12, pytest.approx(stats.kruskal(*merged.groupby("site").apply(list))[0]))
    assert "12 values of file lie in several groups" in compare(table, "net", unit="file").notes[0]


def test_missing_values_are_dropped_and_counted(table):
    table.loc[0:1, "site"] = [None, "n/a"]
    table.loc[2, "site"] = "SITE 10 "
    table.loc[1:3, "duration_s"] = [np.nan, np.nan, np.inf]
    result = compare(table.assign(same=1.0), "site")
    assert result.tests[["n", "missing"]].to_numpy().tolist() == [[116, 4], [118, 2], [118, 2]]
    assert np.isnan(result.tests.H[2])
    assert result.notes == ("site: 'SITE 10' is taken for 'site 10'", "2 rows have no site")


def test_ways_of_typing_a_group_and_a_spreadsheets_errors_make_no_new_groups():
    names = ["r\u00e9cif", "re\u0301cif", "R\u00e9cif.", "bay", "\uff42ay", "#REF!"]
    result = compare(pd.DataFrame({"site": names, "value": ["1", "2", "3", "4", "#DIV/0!", "6"]}), "site")
    assert (list(result.groups.n), result.tests.missing[0]) == ([1, 3], 2)


def test_a_typing_error_in_a_feature_is_named(table):
    table["max_hz"] = ["1O.5", *map(str, table.max_hz[1:])]
    assert "'1O.5' is not a number" in compare(table, "site").notes[0]


def test_a_spreadsheets_table_gives_the_same_result(table, tmp_path):
    text = table.to_csv(sep=";", decimal=",", index=False).replace("\n", "\r\n;;;;;\r\n", 3)
    (tmp_path / "sheet.csv").write_text("Whistles of 2024\n" + text, encoding="utf-8-sig")
    table.to_parquet(tmp_path / "table.parquet")
    table.to_json(tmp_path / "table.jsonl", orient="records", lines=True)
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(compare(path, "site").tests, compare(table, "site").tests)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "sight"}, "did you mean 'site'"),
        ({"by": "max_hz"}, "2 to 50 groups"),
        ({"by": "net", "where": "net = NO"}, "net has 1"),
        ({"by": "net", "where": "max_hz > 9"}, "no rows to compare.*keeps 0 of 120"),
        ({"by": "net", "where": "max_hz"}, "cannot read the rule"),
        ({"by": "net", "groups": {"net": ["yse", "no"]}}, "did you mean 'yes'"),
        ({"by": "net", "features": "site"}, "is not a number"),
    ],
)
def test_mistakes_are_named(table, options, cause):
    with pytest.raises(SettingsError, match=cause):
        compare(table, **options)


def test_the_figure_shows_the_letters_and_means_and_keeps_text_as_text(table, tmp_path):
    settings = dict(mpl.rcParams)
    result = compare(table.replace("site 1", r"$\bad$"), ["site", "net"])
    assert len(comparison_figure(compare(table.assign(score=table.max_hz), "net")).axes) == 2
    assert len(comparison_figure(compare(table, "net", features=["duration_s", "whistle_ID", "max_hz"])).axes) == 3
    figure = comparison_figure(result)
    violins, means = figure.axes
    assert [text.get_text() for axes in figure.axes for text in axes.texts] == list(result.groups.letters)
    assert [bar.lines[0].get_ydata()[0] * 1000 for bar in means.containers] == pytest.approx(
        list(result.groups["mean"][6:])
    )
    assert violins.get_ylabel() == "Duration (s)"
    save_figure(figure, tmp_path / "figure.svg")
    assert r">$\bad$<" in (tmp_path / "figure.svg").read_text()
    assert dict(mpl.rcParams) == settings
    with pytest.raises(FormatError, match="exists"):
        save_figure(figure, tmp_path / "figure.svg")


def test_command(table, tmp_path, cli):
    table.to_csv(tmp_path / "t.csv", index=False)
    command = ["whistles", "compare", "t.csv", "--by", "site"]
    result = cli(*command, "--beside", "net", "--figure", "f.pdf", "--format", "jsonl", cwd=tmp_path)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["by"], row["df"]) for row in rows] == [("site", 2), ("site", 2), ("net", 1), ("net", 1)]
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    assert "also an input" in cli(*command, "-o", "t.csv", "--overwrite", cwd=tmp_path).stderr


def test_the_papers_seven_values(real_data):
    table = as_table(real_data / "dolphinfree" / "whistles_features.csv")
    selection = ["SNR_refined > 10", "signal_dB_refined > -60", "duration > 0.2"]
    for by, rules, expected in [
        ("behaviour", [], {"SNR_refined": 521.6, "duration": 38.3, "max_freq - min_freq": 80.9}),
        ("fishing_net", [], {"SNR_refined": 958.7, "max_freq": 16.5}),
        ("activation_state", ["activation_state != Control"], {"SNR_refined": 109.3, "duration": 41.2}),
    ]:
        tests = compare(table, by, features=list(expected), where=selection + rules, correction="bonferroni").tests
        assert list(tests.H.round(1)) == list(expected.values())
    assert tests.letters[0] == {"BEF": "bc", "BEF+DUR": "a", "DUR": "b", "DUR+AFT": "c", "AFT": "d"}
