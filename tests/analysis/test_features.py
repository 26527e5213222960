import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from fastpam import Detections
from fastpam.analysis import PAPER_SELECTION, compare, whistle_features
from fastpam.analysis.contours import TurnRule, inflections, shape_class
from fastpam.analysis.levels import level_and_snr
from fastpam.errors import AudioError, FormatError, SettingsError
from fastpam.formats import write
from fastpam.source import ArraySource

TIME = np.linspace(0, 1, 101)


def traced(*contours, **columns):
    edges = {"start_s": [min(time) for time, _ in contours], "end_s": [max(time) for time, _ in contours]}
    return Detections.build(contours=contours, **{"label": "whistle"} | edges | columns)


def sweep_in_noise(rate, amplitude=0.1, noise=0.01):
    """From 8 to 12 kHz, between 0.5 and 1.5 s."""
    time = np.arange(2 * rate) / rate - 0.5
    sweep = amplitude * np.sin(2 * np.pi * (8000 * time + 2000 * time**2)) * ((time >= 0) & (time <= 1))
    return (sweep + np.random.default_rng(0).normal(0, noise, len(time))).astype(np.float32)


SWEEP = (0.5 + TIME, 8000 + 4000 * TIME)


def test_features_of_a_contour_with_uneven_steps_out_of_order():
    row = whistle_features(traced(([3, 2.5, 2], [9000, 14000, 8000]), ([5, 5.1, 6], [1000, 2000, 2000]))).table
    expected = {"duration_s": 1, "start_hz": 8000, "end_hz": 9000, "min_hz": 8000, "max_hz": 14000, "mean_hz": 11250}
    expected |= {"range_hz": 6000, "gradient_hz_per_s": 1000, "inflections": 1, "shape": "convex"}
    assert row.loc[0, list(expected)].to_dict() == expected
    assert row.loc[1, "mean_hz"] == 1950


def test_a_single_point_has_no_gradient_and_nothing_gives_no_rows():
    row = whistle_features(traced(([2.0], [9000.0]))).table.iloc[0]
    assert (row.duration_s, row.mean_hz, row.inflections) == (0, 9000, 0)
    assert np.isnan(row.gradient_hz_per_s)
    assert whistle_features(Detections.build(), where=PAPER_SELECTION).table.empty


def test_other_sounds_and_rejected_whistles_are_left_out():
    found = traced(SWEEP, SWEEP, SWEEP, label=["whistle", "harmonic", "whistle"], review=[None, None, "rejected"])
    measured = whistle_features(found)
    assert len(measured.table) == len(measured.detections) == 1
    assert "1 harmonic" in measured.notes[0]


def test_boxes_without_contours_and_times_in_milliseconds_are_refused():
    with pytest.raises(FormatError, match="no contours"):
        whistle_features(Detections.build([1.0], end_s=2.0, label="whistle"))
    with pytest.raises(FormatError, match="in seconds"):
        whistle_features(traced((1000 * TIME, 9000 + TIME)))


@given(st.integers(0, 7), st.sampled_from([0.001, 0.0053, 0.01, 0.02]), st.integers(0, 1000))
def test_inflections_survive_the_time_step_and_a_bin_of_jitter(turns, step_s, seed):
    time = np.arange(0, 1, step_s)
    jitter = np.random.default_rng(seed).uniform(-94, 94, len(time))
    assert inflections(time, 11_000 + 2000 * np.cos(np.pi * (turns + 1) * time) + jitter, TurnRule()) == turns


def test_steps_and_plateaus_are_no_inflections():
    assert inflections(TIME, 9000 + 500 * np.floor(5 * TIME), TurnRule(0, 0.015)) == 0
    assert inflections(TIME, np.minimum(9000 + 4000 * np.sin(np.pi * TIME), 11_000), TurnRule(0, 0)) == 1


@pytest.mark.parametrize(
    ("shape", "curve"),
    [
        ("upsweep", np.abs(TIME - 0.05)),
        ("downsweep", -TIME),
        ("convex", np.sin(np.pi * TIME)),
        ("concave", -np.sin(np.pi * TIME)),
        ("sinusoidal", np.sin(2 * np.pi * TIME)),
        ("flat", 0.03 * np.sin(9 * TIME)),
    ],
)
def test_shape_classes(shape, curve):
    assert shape_class(TIME, 10_000 + 3000 * curve) == shape


@pytest.mark.parametrize("rate", [44_100, 96_000, 312_500])
def test_level_and_snr_are_those_of_theory_at_any_rate(rate):
    density = 0.01**2 / 48_000
    samples = sweep_in_noise(rate, noise=np.sqrt(density * rate / 2))
    level, snr = level_and_snr(ArraySource(samples[:, None], rate), 1, *SWEEP)
    scalloping, noise_band_hz = 0.6, 1.5 * 93.75
    assert level == pytest.approx(-20 - scalloping, abs=0.3)
    assert snr == pytest.approx(10 * np.log10(0.1**2 / 2 / (density * noise_band_hz)) - scalloping, abs=0.7)


def test_gain_moves_the_level_and_not_the_snr_and_noise_alone_is_near_zero():
    samples = np.column_stack([sweep_in_noise(48_000), sweep_in_noise(48_000) / 10, sweep_in_noise(48_000, 0)])
    loud, quiet, noise = (level_and_snr(ArraySource(samples, 48_000), channel, *SWEEP) for channel in (1, 2, 3))
    assert np.subtract(loud, quiet) == pytest.approx([20, 0], abs=0.01)
    assert abs(noise[1]) < 2


@pytest.mark.parametrize(
    ("channel", "contour"), [(1, (TIME + 9, SWEEP[1])), (1, (TIME, TIME + 30_000)), (2, SWEEP), (3, SWEEP)]
)
def test_no_level_outside_the_audio_or_in_digital_silence(channel, contour):
    samples = np.column_stack([sweep_in_noise(48_000), np.zeros(96_000, np.float32)])
    assert np.isnan(level_and_snr(ArraySource(samples, 48_000), channel, *contour)).all()


def test_the_papers_selection_needs_the_audio_and_finds_it(tmp_path, cli):
    (tmp_path / "audio").mkdir()
    for name, amplitude in (("loud", 0.1), ("faint", 0.001)):
        soundfile.write(tmp_path / "audio" / f"{name}.flac", sweep_in_noise(48_000, amplitude), 48_000)
    short = (SWEEP[0][:15], SWEEP[1][:15])
    write(traced(SWEEP, short, SWEEP, file=["loud.wav", "loud.wav", "faint.wav"]), "jsonl", tmp_path / "calls.jsonl")
    with pytest.raises(SettingsError, match="--audio"):
        whistle_features(tmp_path / "calls.jsonl", where=PAPER_SELECTION)
    with pytest.raises(AudioError, match=r"other\.wav"):
        whistle_features(traced(SWEEP, file="other.wav"), audio=tmp_path / "audio")
    options = ["--audio", "audio", "--paper-selection", "--format", "jsonl"]
    result = cli("whistles", "features", "calls.jsonl", *options, cwd=tmp_path)
    (row,) = map(json.loads, result.stdout.splitlines())
    assert (row["file"], row["duration_s"], round(row["level_dbfs"])) == ("loud.wav", 1, -21)


def test_a_contour_file_takes_its_recording_and_times_from_the_audio_beside_it(tmp_path):
    soundfile.write(tmp_path / "AMAR1.20240501T060000Z.wav", sweep_in_noise(48_000), 48_000)
    write(traced(SWEEP), "silbido", tmp_path / "AMAR1.20240501T060000Z.bin")
    spans = pd.DataFrame({"start_utc": ["2024-05-01 06:00"], "end_utc": ["2024-05-01 06:01"], "net": ["set"]})
    row = whistle_features(tmp_path / "AMAR1.20240501T060000Z.bin", conditions=spans).table.iloc[0]
    assert (row.start_utc, row.net, round(row.level_dbfs)) == (pd.Timestamp("2024-05-01T06:00:00.5Z"), "set", -21)


def test_a_survey_is_measured_in_its_own_recordings(tmp_path, cli):
    (tmp_path / "audio").mkdir()
    soundfile.write(tmp_path / "audio" / "a.wav", sweep_in_noise(48_000), 48_000)
    cli("detect", "audio", "--preset", "whistles", "-o", "survey.db", cwd=tmp_path, check=True)
    row = whistle_features(tmp_path / "survey.db", where=PAPER_SELECTION).table.iloc[0]
    with pytest.raises(FormatError, match="is a survey"):
        compare(tmp_path / "survey.db", "label")
    assert (row["shape"], row.inflections) == ("upsweep", 0)
    assert (row.gradient_hz_per_s, row.level_dbfs) == pytest.approx((4000, -21), rel=0.1)


def test_published_contours_give_the_authors_features(real_data):
    folder = real_data / "dolphinfree"
    measured = whistle_features(folder / "contours.csv.gz", conditions=folder / "whistles_features.csv")
    table = measured.table
    assert (len(table), table["file"].nunique()) == (13_584, 456)
    assert (table.duration_s - table.duration).abs().max() < 1.1e-4
    assert pd.concat([table.start_hz - table.start_freq, table.end_hz - table.end_freq]).abs().max() < 0.06
    # Steps of 10 ms can only pass an extreme by, never beyond it.
    missed = pd.concat([table.min_hz - table.min_freq, table.max_freq - table.max_hz])
    assert missed.min() > -0.06
    assert missed.quantile(0.99) < 50

    chosen = table.query("SNR_refined > 10 and signal_dB_refined > -60 and duration_s > 0.2")
    assert len(chosen) == 8737
    contours = list(measured.detections[chosen.index.to_numpy()].contours())
    assert np.mean([inflections(*contour, TurnRule(0, 0)) for contour in contours]) == pytest.approx(2, abs=0.05)
    random = np.random.default_rng(0)
    rough = [inflections(t[::2], f[::2] + random.uniform(-94, 94, len(f[::2])), TurnRule()) for t, f in contours]
    assert np.mean(rough) == pytest.approx(chosen.inflections.mean(), abs=0.06)
    assert np.mean(rough == chosen.inflections) > 0.9
