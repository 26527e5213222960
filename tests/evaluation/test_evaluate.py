"""Scoring with audio, models and the command."""

import json

import numpy as np
import pytest
import scipy.signal
import soundfile
from pytest import approx

import fastpam_models
from fastpam import Detections, formats
from fastpam.audio import open_recording
from fastpam.errors import FastpamError
from fastpam.evaluation import evaluate
from fastpam.evaluation.levels import measured, with_noise

RATE, NOISE = 96_000, 0.01


def write_sweeps(path, amplitudes, seed=0):
    """A sweep from 8 to 14 kHz in the middle of each second, in white noise. Returns their labels."""
    times = np.arange(RATE // 2) / RATE
    samples = np.random.default_rng(seed).normal(0, NOISE, (len(amplitudes), RATE))
    samples[:, RATE // 4 : -RATE // 4] += np.outer(amplitudes, scipy.signal.chirp(times, 8e3, 0.5, 14e3))
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples.ravel(), RATE, "PCM_16")
    starts = np.arange(len(amplitudes)) + 0.25
    contours = [([start, start + 0.5], [8e3, 14e3]) for start in starts]
    return Detections.build(starts, end_s=starts + 0.5, low_hz=8e3, high_hz=14e3, label="whistle", contours=contours)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three loud whistles, and one that is labelled but far under the noise."""
    folder = tmp_path_factory.mktemp("data")
    formats.write(write_sweeps(folder / "a.wav", [0.02, 0.02, 0.0001, 0.02]), "raven", folder / "a.txt")
    return folder


def test_a_whistles_snr_and_whether_silbido_expects_it(folder):
    labels = measured(formats.read(folder / "a.txt"), open_recording(folder / "a.wav"))
    # In a Hann frame of n samples a sine stands (amplitude / sigma)^2 n / 6 over the noise's mean, or median / ln 2.
    assert labels.snr_db[0] == approx(10 * np.log10(2**2 * 768 / 6 / np.log(2)), abs=1)
    assert labels.extra["loud_share"] == approx([1, 1, 0, 1], abs=0.05)


def test_a_box_of_noise_has_no_snr(folder):
    box = Detections.build([2.0], end_s=3, low_hz=20e3, high_hz=40e3)
    assert measured(box, open_recording(folder / "a.wav")).snr_db[0] == approx(0, abs=0.3)


def test_added_noise_raises_a_coloured_floor_evenly(tmp_path):
    samples = scipy.signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(0, NOISE, 4 * RATE))
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    noisy = with_noise(open_recording(tmp_path / "a.wav"), 10)
    before, after = (scipy.signal.welch(signal, nperseg=64)[1] for signal in (samples, noisy.read(0, 4 * RATE)[:, 0]))
    assert 10 * np.log10(after / before)[2:] == approx(10, abs=0.5)
    assert np.array_equal(noisy.read(1000, 1010), noisy.read(0, 2000)[1000:1010])


def test_a_preset_against_added_noise(folder):
    result = evaluate("whistles", folder, added_noise_db=[40])
    assert [row["recall"] for row in result.tables["noise"]] == [0.75, 0]
    assert (result["precision"], result["silbido_expected"], result["silbido_recall"]) == (1, 3, 1)
    assert result["contour_rmse_hz"] < 100


def test_a_model_and_its_saved_detections_score_alike(folder, tmp_path):
    result = evaluate(fastpam_models.FOLDER / "whistles.onnx", folder)
    formats.write(result.found, "jsonl", tmp_path / "found.jsonl")
    formats.write(result.found, "silbido", tmp_path / "tonals" / "a.det")
    for saved in ("found.jsonl", "tonals"):
        assert evaluate(tmp_path / saved, folder).summary == approx(result.summary, nan_ok=True, rel=0.02)


def test_recordings_without_calls(tmp_path):
    write_sweeps(tmp_path / "a.wav", [0, 0.02, 0])
    assert evaluate("whistles", tmp_path, complete="all")["false_per_hour"] == approx(1200)


def test_a_folder_a_class(tmp_path):
    clips = {
        "Whistle/1": 0.02,
        "Whistle/2": 0.02,
        "Whistle/3": 0.02,
        "Whistle/silent": 0,
        "noise/1": 0,
        "noise/loud": 0.02,
    }
    for seed, (name, amplitude) in enumerate(clips.items()):
        write_sweeps(tmp_path / f"{name}.wav", [amplitude], seed)
    result = evaluate("whistles", tmp_path)
    assert (result["balanced_accuracy"], result["accuracy"], result["exact_match"]) == approx((5 / 8, 4 / 6, 4 / 6))
    assert result.errors.extra["error"].tolist() == ["taken for whistle", "taken for noise"]


def test_detections_of_other_recordings_are_refused(folder):
    with pytest.raises(FastpamError, match="none of its detections is in a labelled recording"):
        evaluate(Detections.build([1], end_s=2, file="b.wav"), folder)


def test_label_files_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("1\t2\tW\n3\t4\tW\n")
    (tmp_path / "found.csv").write_text("file,start_s,end_s,label,score\nx.wav,1,2,w,0.9\n")
    result = evaluate(tmp_path / "found.csv", tmp_path / "mine.txt")
    assert (result["precision"], result["recall"]) == (1, 0.5)
    assert np.isnan(result["false_per_hour"])


def test_the_command(folder, tmp_path, cli):
    done = cli("evaluate", "whistles", folder, "--format", "jsonl", "-o", tmp_path)
    summary = json.loads(done.stdout.splitlines()[0])
    assert (summary["table"], summary["recall"], summary["harmonic_share"]) == ("summary", 0.75, None)
    assert formats.read(tmp_path / "errors.csv").start_s.tolist() == [2.25]
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("curves.png", "worst_errors.png"))
    assert "exists already" in cli("evaluate", "whistles", folder, "-o", tmp_path).stderr
