"""The shipped networks, on sounds whose right rows are known."""

import functools

import numpy as np
import pytest

import fastpam
from fastpam.detection.backlog import Backlog
from fastpam.detection.calls import link_moments


def detect(made, **options):
    return fastpam.detect(made.samples, sample_rate=made.sample_rate, **options)


def arch(t):
    return 8_000 + 6_000 * np.sin(np.pi * t / 0.9)


def error_hz(calls, row, start_s, freq_of):
    time_s, freq_hz = calls.contour(row)
    return np.abs(freq_hz - freq_of(time_s - start_s)).mean()


@pytest.mark.parametrize("rate", [32_000, 44_100, 48_000, 96_000, 192_000, 288_000, 312_500, 576_000])
def test_each_kind_is_one_row_at_every_rate(sea, rate):
    made = sea(8, rate)
    made.whistle(1, 0.8, arch, 22, [-6, -12])
    made.clicks(2.5, 1.5, 18, 16)
    made.clicks(6, 0.6, 450, 14)
    calls = detect(made)
    assert list(calls.label) == ["whistle", "echolocation", "pulsed_call"]
    np.testing.assert_allclose([calls.start_s, calls.end_s], [[1, 2.5, 6], [1.8, 4, 6.6]], atol=0.2)
    assert error_hz(calls, 0, 1, arch) < 20
    assert calls.snr_db[0] == pytest.approx(21, abs=3)
    assert (calls.low_hz[1:] > 4_000).all() and (calls.high_hz <= rate / 2).all()


def test_overlapping_kinds_are_each_reported(sea):
    made = sea(8)
    made.clicks(2, 3, 15, 22)
    made.clicks(3, 0.7, 500, 10)
    made.whistle(3, 0.8, arch, 28)
    assert sorted(detect(made).label) == ["echolocation", "pulsed_call", "whistle"]


def test_a_pulsed_call_is_not_drawn_through_a_lull(real_data):
    """The noise falls by 15 dB from 2.55 to 2.95 s, and after 4.1 s. The last two calls lie between those lulls."""
    calls = fastpam.detect(real_data / "recordings" / "FB272_3_04.wav")
    late = calls[(calls.label == "pulsed_call") & (calls.end_s > 2)]
    assert 2.85 < late.start_s.min() < 3.12 and 3.83 < late.end_s.max() < 4.15


@pytest.mark.parametrize(
    ("label", "powers", "sizes"),
    [
        ("hfpc", [9, 9, 0.5, 0.5, 1], [2, 1]),
        ("hfpc", [9, 0.5, 9], [2]),
        ("hfpc", [0.5, 0.5], None),
        ("echolocation", [9, 9, 0.5, 0.5, 1], [5]),
    ],
)
def test_only_click_trains_go_on_under_the_floor(label, powers, sizes):
    """The second band is loud throughout, but the network does not hear the call in it."""
    rows = [[0.04 * step, 0.04 * (step + 1), 0.9, 1, 0, power, 99] for step, power in enumerate(powers)]
    backlog = Backlog(functools.partial(link_moments, label), 1)
    backlog.add(np.array(rows))
    found = backlog.finished(np.inf)
    assert (found and found.sizes.tolist()) == sizes


def test_crossing_whistles_keep_their_ways(sea):
    made, shapes = sea(4), [lambda t: 7_000 + 5_000 * t + 3_000 * t**2, lambda t: 15_000 - 9_000 * t + 2_000 * t**2]
    made.whistle(2, 1, shapes[0])
    made.whistle(2.1, 1, shapes[1])
    calls = detect(made)
    assert len(calls) == 2
    assert error_hz(calls, 0, 2, shapes[0]) < 30 and error_hz(calls, 1, 2.1, shapes[1]) < 30


def test_a_short_gap_is_bridged(sea):
    made = sea(4)
    made.whistle(2, 0.8, arch, np.where(np.abs(np.arange(800) - 250) < 30, -30, 20))
    calls = detect(made)
    assert len(calls) == 1 and error_hz(calls, 0, 2, arch) < 30


def test_a_clip_that_is_all_whistle(sea):
    made = sea(0.7)
    made.whistle(0, 0.7, arch)
    calls = detect(made)
    assert list(calls.label) == ["whistle"] and calls.end_s[0] - calls.start_s[0] > 0.65


def test_a_whistle_with_no_noise_under_it(sea):
    made = sea(3)
    made.samples[:] = 0
    made.whistle(1, 0.8, arch)
    calls = detect(made)
    assert list(calls.label) == ["whistle"] and error_hz(calls, 0, 1, arch) < 20


@pytest.mark.parametrize(("rate", "step", "level_db"), [(96_000, 2, 50), (48_000, 1, 60), (288_000, 1, 30)])
def test_calibration_tones_and_pings_are_not_calls(sea, rate, step, level_db):
    made = sea(12, rate)
    for second in range(5):
        made.whistle(second, 1, lambda t, hz=1_000 * (1 + step * second): hz + 0 * t, level_db, [-35, -30])
        made.whistle(6 + second, 0.02, lambda t: 12_000 + 0 * t, 35)
    assert not len(detect(made))


@pytest.mark.parametrize("fault", [np.nan, np.inf, 0])
def test_a_damaged_stretch_costs_only_itself(sea, fault):
    made = sea(6)
    made.whistle(4, 0.8, arch)
    made.samples[96_000:300_000] = fault
    assert list(detect(made).label) == ["whistle"]


@pytest.mark.parametrize("length", [0, 1, 700, 1_024, 5_000])
@pytest.mark.parametrize("preset", ["default", "beluga", "roi"])
def test_very_short_input(sea, preset, length):
    assert not len(fastpam.detect(sea(1).samples[:length], sample_rate=96_000, preset=preset))


def test_band_and_score_choose_rows(sea):
    made = sea(6)
    made.whistle(1, 0.8, arch, 25, [-5])
    made.whistle(3, 0.8, lambda t: 12_000 + arch(t))
    assert detect(made, band_hz=(15_500, 40_000)).start_s.round().tolist() == [3]
    assert len(detect(made, min_score=0)) >= len(detect(made)) == 2
