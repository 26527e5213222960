from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from typer.testing import CliRunner

from fastpam import Detections
from fastpam.analysis import shape_figure, shape_map, whistle_features
from fastpam.analysis.contours import outline
from fastpam.cli.commands.whistles import app
from fastpam.errors import SettingsError
from fastpam.formats import write


def four_shapes(count):
    """Each at any pitch, range and duration."""
    random = np.random.default_rng(0)
    contours = []
    for number in range(count):
        phase = np.linspace(0, 1, random.integers(20, 120))
        curve = [phase, -phase, np.sin(np.pi * phase), -np.sin(np.pi * phase)][number % 4]
        freq = random.uniform(11e3, 16e3) + random.uniform(2e3, 6e3) * curve + random.normal(0, 50, len(phase))
        contours.append((number + np.arange(len(phase)) / 100, freq))
    return Detections.build(np.arange(count), end_s=np.arange(count) + 2, contours=contours, label="whistle")


def test_an_outline_forgets_pitch_range_and_duration_but_leaves_a_flat_whistle_flat():
    ramp = outline(np.array([0, 0.3]), np.array([8000, 11_000]))
    np.testing.assert_allclose(ramp, outline(np.linspace(5, 7, 200), np.linspace(12_000, 20_000, 200)))
    assert (ramp[0], ramp[-1]) == (-0.5, 0.5)
    assert np.ptp(outline(np.array([0, 0.3]), np.array([10_000, 10_100]))) < 0.1


def test_the_map_gathers_like_shapes_and_is_seeded(tmp_path):
    """The one test that runs UMAP, which compiles for a long time."""
    found = four_shapes(160)
    write(found, "jsonl", tmp_path / "calls.jsonl")
    options = ["-o", f"{tmp_path}/map.csv", "--figure", f"{tmp_path}/map.png", "--seed", "3", "--threads", "2"]
    CliRunner().invoke(app, ["whistles", "shapes", f"{tmp_path}/calls.jsonl", *options], catch_exceptions=False)
    table = pd.read_csv(tmp_path / "map.csv")
    points = table[["umap_1", "umap_2"]].to_numpy()
    assert (KDTree(points).query(points, 5)[1] % 4 == np.arange(160)[:, None] % 4).all()
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")

    whistles = whistle_features(found)
    assert list(shape_map(whistles, seed=3, threads=1).table.umap_1) == list(table.umap_1)
    assert list(shape_map(whistles, seed=4).table.umap_1) != list(table.umap_1)
    assert np.isfinite(shape_map(whistle_features(found[[0] * 5])).table.umap_1).all()


def test_too_few_whistles_are_refused():
    with pytest.raises(SettingsError, match="there are 3"):
        shape_map(whistle_features(four_shapes(3)))


def test_the_figure_has_a_panel_a_column_and_examples_on_the_last():
    whistles = whistle_features(four_shapes(40))
    x, y = np.random.default_rng(0).random((2, 40))
    table = whistles.table.assign(umap_1=x, umap_2=y, pod=[None, *(f"pod {n}" for n in range(39))])
    pods, durations, shapes = shape_figure(
        replace(whistles, table=table), ["pod", "duration_s", "shape"], examples=5
    ).axes
    assert pods.get_legend().texts[-1].get_text() == "other or unknown (n = 28)"
    assert sorted(durations.collections[-1].get_array()) == sorted(table.duration_s)
    assert [text.get_text() for text in shapes.get_legend().texts][:2] == ["upsweep (n = 10)", "downsweep (n = 10)"]
    assert (len(pods.lines), len(shapes.lines)) == (0, 5)
