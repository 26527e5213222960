import json

import numpy as np
import pytest
import soundfile

import fastpam
from fastpam.simulation import calls, scene
from fastpam.simulation.canvas import Canvas
from fastpam.simulation.masking import grade_covered_faint
from fastpam.simulation.synthesis import pulses, tone


@pytest.mark.parametrize("cast", scene.CASTS)
@pytest.mark.parametrize(("rate", "seconds"), [(16_000, 0.5), (44_100, 3), (288_000, 1)])
def test_scenes_are_seeded_and_labels_lie_inside_them(cast, rate, seconds):
    for seed in range(6):
        made = fastpam.simulate(seed, seconds=seconds, sample_rate=rate, cast=cast)
        labels = made.labels
        assert len(made.samples) == seconds * rate and 0 < np.abs(made.samples).max() <= 1
        assert ((labels.start_s >= 0) & (labels.start_s < labels.end_s) & (labels.end_s <= seconds)).all()
        assert ((labels.low_hz > 0) & (labels.low_hz <= labels.high_hz) & (labels.high_hz < rate / 2)).all()
        assert cast != "nobody" or not len(labels)
    again = fastpam.simulate(seed, seconds=seconds, sample_rate=rate, cast=cast)
    assert again.labels == labels and np.array_equal(again.samples, made.samples)


def test_levels_are_those_that_the_spectrogram_shows():
    canvas, noise_power = Canvas(np.random.default_rng(0), 100_392, np.zeros(1)), 0.375 * 1_024
    steady = tone(canvas, np.full(200, 100 * 100_392 / 1_024), np.full(200, 20.0))
    assert fastpam.spectrogram(steady)[5].max() / noise_power == pytest.approx(100, rel=0.02)
    click = np.pad(pulses(canvas, np.array([508 / 100_392]), np.array([10.0])), (0, 600))
    assert fastpam.spectrogram(click)[0, 100] / noise_power == pytest.approx(10, rel=0.02)


def test_beluga_calls_are_as_the_paper_describes():
    canvas = Canvas(np.random.default_rng(0), 288_000, np.zeros(30 * 288_000, np.float32))
    for _ in range(6):
        calls.add_contact_call(canvas)
        calls.add_hfpc(canvas)
    labels = scene.labels_of(canvas)
    contact, high = labels[labels.label == "contact_call"], labels[labels.label == "hfpc"]
    assert np.median(contact.end_s - contact.start_s) > 0.6 and np.median(contact.high_hz) > 100_000
    assert np.median(contact.low_hz) < 20_000 < np.median(high.low_hz)


@pytest.mark.parametrize(
    ("rate_hz", "louder_db", "grade"), [(0.5, 15, "clear"), (300, -20, "clear"), (60, 15, "faint"), (900, 15, "faint")]
)
def test_a_train_is_faint_under_or_among_louder_sounds(rate_hz, louder_db, grade):
    canvas = Canvas(np.random.default_rng(1), 96_000, np.zeros(5 * 96_000, np.float32))
    calls.add_sperm_whale(canvas)
    (train,) = canvas.labels
    assert train["grade"] == "clear"
    others_s = canvas.rng.uniform(0, 5, round(5 * rate_hz))
    canvas.add(pulses(canvas, others_s, np.full(len(others_s), train["snr_db"] + louder_db)), 0)
    canvas.samples += canvas.noise(len(canvas.samples))
    grade_covered_faint(canvas)
    assert train["grade"] == grade


def test_the_command_writes_audio_and_labels_and_replaces_nothing(cli, tmp_path):
    arguments = "simulate", "-o", tmp_path, "--count", 2, "--seconds", 5, "--rate", 48_000, "--cast", "whistlers"
    assert cli(*arguments).returncode == 0
    assert soundfile.info(tmp_path / "scene_0002.wav").frames == 240_000
    expected = fastpam.simulate([0, 1], seconds=5, sample_rate=48_000, cast="whistlers").labels
    np.testing.assert_allclose(fastpam.load(tmp_path / "scene_0002.labels.jsonl").start_s, expected.start_s)
    again = cli(*arguments)
    assert again.returncode == 1 and "exists already" in again.stderr


def test_demo_finds_every_kind_and_draws(cli, tmp_path):
    (tmp_path / "demo.png").write_text("mine")
    result = cli("demo", "--format", "jsonl", cwd=tmp_path)
    labels = {json.loads(line)["label"] for line in result.stdout.splitlines()}
    assert labels == {"whistle", "echolocation", "pulsed_call"}
    assert (tmp_path / "demo.png").read_text() == "mine"
    assert (tmp_path / "demo-2.png").read_bytes().startswith(b"\x89PNG")
