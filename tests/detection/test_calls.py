"""The shipped networks, on sounds whose right rows are known."""

import numpy as np
import pytest

import fastpam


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
