import numpy as np
import pytest

import fastpam
from fastpam.detection.merging import merge_clicks

RATE = 288_000


def regions(made, preset="roi", **settings):
    stage = "regions" if preset == "roi" else "paper_regions"
    settings = {f"{stage}.{name}": value for name, value in settings.items()}
    return fastpam.detect(made.samples, sample_rate=made.sample_rate, preset=preset, settings=settings)


@pytest.mark.parametrize("preset", ["roi", "paper-roi"])
def test_a_box_fits_its_sound_and_comes_once(sea, preset):
    made = sea(8, RATE)
    made.rush(1.2, 0.6, 30_000, 60_000, 30)  # across the start of a window
    made.rush(4.0, 0.3, 45_000, 80_000, 30)
    found = regions(made, preset)
    assert list(found.label) == ["region"] * 2
    np.testing.assert_allclose([found.start_s, found.end_s], [[1.2, 4.0], [1.8, 4.3]], atol=0.012)
    np.testing.assert_allclose([found.low_hz, found.high_hz], [[30_000, 45_000], [60_000, 80_000]], atol=1_500)


def test_an_empty_sea_gives_nothing_unless_each_window_is_scaled(sea):
    made = sea(20, RATE)
    assert not len(regions(made, sensitivity="high"))
    assert len(regions(made, "paper-roi"))


def test_higher_sensitivity_finds_fainter_sounds(sea):
    made = sea(8, RATE)
    for start_s, level_db in ((2, 4), (4, 8.5), (6, 16)):
        made.rush(start_s, 0.3, 30_000, 60_000, level_db)
    heard = [set(regions(made, sensitivity=level).start_s.astype(int) + 1 & ~1) for level in ("low", "medium", "high")]
    assert heard == [{6}, {4, 6}, {2, 4, 6}]


def test_first_rule_merges_short_regions_only(sea):
    made = sea(6, RATE)
    for start_s, duration_s in ((1.0, 0.05), (1.3, 0.05), (1.6, 0.05), (1.8, 0.3), (2.3, 0.05), (4.0, 0.05)):
        made.rush(start_s, duration_s, 30_000, 80_000)
    found = regions(made)
    np.testing.assert_allclose([found.start_s, found.end_s], [[1, 1.8, 2.3, 4], [1.65, 2.1, 2.35, 4.05]], atol=0.012)
    assert len(regions(made, merge=False)) == 6


def test_second_rule_needs_one_short_neighbour():
    boxes = np.array([[0, 1], [1.3, 1.4], [1.7, 3], [3.2, 4], [4.41, 4.5]], float)
    assert merge_clicks(boxes[::-1]).offsets.tolist() == [0, 3, 4, 5]
