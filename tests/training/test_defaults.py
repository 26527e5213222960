"""The three default architectures, from a user's labels to detections."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.ndimage import gaussian_filter1d

import fastpam
from fastpam.detection.boxes import textures
from fastpam.detection.model import load_model
from fastpam.errors import FastpamError
from fastpam.evaluation import evaluate
from fastpam.labels import load_data
from fastpam.review.calls import calls_where
from fastpam.review.editing import decide
from fastpam.review.importing import import_labels
from fastpam.review.journal import Journal
from fastpam.survey import Survey
from fastpam.training import splits
from fastpam.training.job import train


@pytest.fixture(scope="module")
def classifier(tmp_path_factory, clips, cli):
    model = tmp_path_factory.mktemp("model") / "mine.onnx"
    done = cli("train", "classifier", clips, "-o", model, "--format", "jsonl", "--threads", 1)
    assert done.returncode == 0, done.stderr
    return model, [json.loads(line) for line in done.stdout.splitlines()]


def test_clips_of_several_rates_give_a_model_figures_and_a_picture(classifier):
    model, rows = classifier
    assert rows[0]["balanced_accuracy"] > 0.9
    assert {row["true"] for row in rows if row["table"] == "confusion"} == {"up", "down", "buzz"}
    assert sorted(path.name for path in model.parent.iterdir()) == ["mine.onnx", "mine.training.png"]


def test_the_classifier_detects_with_no_settings_and_no_torch(classifier, unseen):
    result = evaluate(classifier[0], unseen)
    assert result["recall"] > 0.8 and result["precision"] > 0.8
    script = (
        f"import sys, fastpam; found = fastpam.detect({str(unseen / 'r0.wav')!r}, models=[{str(classifier[0])!r}]);"
        "assert len(found) > 3 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_pitch_is_the_cepstrum_that_stored_models_learnt_with():
    levels = np.random.default_rng(0).random((3, 901), np.float32)
    cepstrum = np.fft.irfft(levels - gaussian_filter1d(levels, 901 / 15), 7_200)
    lags = np.rint(np.geomspace(12, 0.41 * 7_200, 160)).astype(int)
    np.testing.assert_allclose(textures._pitches(levels), np.maximum(cepstrum[:, lags], 0), atol=1e-6)


@pytest.mark.parametrize(("shape", "share"), [((4, 2), 0.25), ((3, 41), 0.25), ((5_000,), 0.999)])
def test_the_fast_quantile_is_numpys(shape, share):
    values = np.random.default_rng(0).exponential(size=shape)
    np.testing.assert_allclose(textures._quantile(values, share), np.quantile(values, share, -1))


def test_the_classifier_resumes_to_the_same_model(tmp_path, clips, monkeypatch):
    monkeypatch.setattr("fastpam.training.textures._STRANGERS", 10)
    monkeypatch.setattr("fastpam.training.textures._CHUNK", 5)

    def interrupt(message):
        if message.startswith("described 10 "):
            raise KeyboardInterrupt

    train("classifier", clips, tmp_path / "whole.onnx", folds=2)
    with pytest.raises(KeyboardInterrupt):
        train("classifier", clips, tmp_path / "cut.onnx", folds=2, report=interrupt)
    train("classifier", clips, tmp_path / "cut.onnx", folds=2, report=(notes := []).append)
    assert next(note for note in notes if note.startswith("described")).startswith("described 15 ")
    assert (tmp_path / "cut.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()


def test_whole_clips_are_scored_without_a_detector(classifier, clips):
    assert evaluate(classifier[0], clips)["balanced_accuracy"] == 1


@pytest.mark.parametrize(("complete", "labels"), [(False, {"up", "buzz"}), (True, {"up", "buzz", "absence"})])
def test_unlabelled_time_is_negative_only_if_labels_are_complete(tmp_path, make, complete, labels, monkeypatch):
    monkeypatch.setattr("fastpam.training.textures._STRANGERS", 10)
    data = make(tmp_path / "data", ("up", "buzz"), count=1, slots=18, format="raven")
    trained = train("classifier", data, tmp_path / "m.onnx", complete=complete, folds=2)
    assert set(trained.evaluation.confusion.labels) == labels
    assert trained.evaluation["balanced_accuracy"] > 0.8
    assert load_model(tmp_path / "m.onnx").metadata["provenance"]["validation"]["split_by"] == "time"


def test_a_detector_learns_new_classes_from_audacity_labels(tmp_path, make, unseen, device):
    data = make(tmp_path / "data", format="audacity")
    settings = {"steps": 150, "scenes": 2, "rate": 1}
    train("detector", data, tmp_path / "m.onnx", complete=True, settings=settings, device=device)
    result = evaluate(tmp_path / "m.onnx", unseen, labels=["buzz"])
    assert result["f1"] > 0.7
    assert fastpam.Pipeline(models=[tmp_path / "m.onnx"]).labels == ["buzz", "down", "up"]


def test_a_survey_teaches_only_what_was_accepted(tmp_path, make, unseen):
    import_labels(tmp_path / "survey.db", make(tmp_path / "data", count=6))
    with Survey(tmp_path / "survey.db") as survey:
        journal = Journal(survey, "a")
        for label, review in (("up", "accepted"), ("buzz", "accepted"), ("down", "rejected")):
            decide(journal, calls_where(survey, "label = ?1", [label]), review)
    trained = train("classifier", tmp_path / "survey.db", tmp_path / "m.onnx", folds=2)
    assert set(trained.evaluation.confusion.labels) == {"up", "buzz", "absence"}
    result = evaluate(tmp_path / "m.onnx", unseen, labels=["up", "buzz"])
    assert result["recall"] > 0.8 and result["precision"] > 0.8


def test_scenes_are_made_on_the_spot_and_cleared_away(tmp_path, device):
    options = {"scenes": 10, "settings": {"steps": 5, "scenes": 1}, "device": device}
    trained = train("tracer", "simulated:whistlers", tmp_path / "m.onnx", **options)
    assert trained.evaluation["coverage"] > 0.6
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_a_tracer_resumes_to_the_same_model(tmp_path, make):
    data, settings = make(tmp_path / "data", ("up", "down"), count=5), {"steps": 20, "scenes": 1}

    def interrupt(message):
        if message.startswith("step 10 "):
            raise KeyboardInterrupt

    whole, notes = train("tracer", data, tmp_path / "whole.onnx", settings=settings), []
    with pytest.raises(KeyboardInterrupt):
        train("tracer", data, tmp_path / "cut.onnx", settings=settings, report=interrupt)
    train("tracer", data, tmp_path / "cut.onnx", settings=settings, report=notes.append)
    assert next(note for note in notes if note.startswith("step")).startswith("step 12 ")
    assert (tmp_path / "cut.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    assert whole.evaluation["recall"] > 0.7 and whole.evaluation["contour_rmse_hz"] < 100


def test_no_audio_is_on_both_sides_of_a_split(tmp_path, make, clips):
    (whole,) = load_data(make(tmp_path / "data", count=1, slots=24))
    parts, _ = splits.divisible([whole], 5)
    assert np.array_equal(np.concatenate([part.audio.read(0, 10**9) for part in parts]), whole.audio.read(0, 10**9))
    assert sum(len(part.labels) for part in parts) == len(whole.labels)

    shutil.copytree(clips, tmp_path / "clips")
    shutil.copy(clips / "up" / "0.wav", tmp_path / "clips" / "up" / "copy.wav")
    for sides in splits.split(splits.divisible(load_data(tmp_path / "clips"), 5)[0], 5, seed=0):
        twins = [sum(one.file.endswith(("up/0.wav", "copy.wav")) for one in side) for side in sides]
        assert sorted(twins) == [0, 2]
        assert {one.labels.label[0] for one in sides[1]} == {"up", "down", "buzz"}


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("clasifier", {}, "did you mean 'classifier'"),
        ("detector", {}, "pass --complete"),
        ("detector", {"architecture": "resnet18"}, "choose from bands, detr, yolov8"),
        ("tracer", {"settings": {"step": 3}}, "did you mean 'steps'"),
        ("tracer", {"settings": {"steps": -3}}, "steps cannot be -3"),
        ("tracer", {"labels": ["buzz"]}, "learns from contours"),
        ("classifier", {"labels": ["up"]}, "needs two classes"),
        ("classifier", {"folds": 1}, "from 2 to 100 folds"),
        ("classifier", {"search": True}, "--search does not apply"),
    ],
)
def test_mistakes_are_named_before_training(tmp_path, recordings, task, options, message):
    with pytest.raises(FastpamError, match=message):
        train(task, recordings, tmp_path / "m.onnx", **options)
    assert not list(tmp_path.iterdir())


def test_poor_data_is_named_before_training(tmp_path, clips, make):
    data = shutil.copytree(clips, tmp_path / "clips")
    (data / "rare").mkdir()
    with pytest.raises(FastpamError, match="rare: this class holds no clips"):
        train("classifier", data, tmp_path / "m.onnx")
    soundfile.write(data / "rare" / "a.wav", np.ones(8000), 8000)
    with pytest.raises(FastpamError, match=r"too few examples of rare \(1\)"):
        train("classifier", data, tmp_path / "m.onnx")
    data = make(tmp_path / "data", count=1)
    soundfile.write(data / "r0.wav", np.ones(16_000), 16_000)
    with pytest.raises(FastpamError, match="labels lie outside"):
        train("classifier", data, tmp_path / "m.onnx")


def test_orca_call_types(real_data, tmp_path):
    options = {"class_pattern": r"S\d\d", "min_examples": 5}
    assert (
        train("classifier", real_data / "orca-calls", tmp_path / "m.onnx", **options).evaluation["balanced_accuracy"]
        >= 0.85
    )
