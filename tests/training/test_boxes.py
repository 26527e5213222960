"""Detectors, classifiers and tracers together, with small networks whose weights are set by hand."""

import json
import pickle

import numpy as np
import pytest

import fastpam
from fastpam.archive.tasks import REACH_S
from fastpam.detection.boxes.views import Picture
from fastpam.detection.spans import detect_span
from fastpam.detections import Detections
from fastpam.errors import ModelError
from fastpam.source import ArraySource

onnx, torch = (pytest.importorskip(name) for name in ("onnx", "torch"))
from fastpam.training.export import described, exported  # noqa: E402

RATE = 16_000


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, picture):
        return self.function(picture)


def loud_columns(picture):
    """A box for each column of a picture that is 64 x 64, as YOLO gives them."""
    centres = torch.arange(64.0) + 0.5
    boxes = torch.stack([centres, centres * 0 + 32, centres * 0 + 1, centres * 0 + 32])
    return torch.cat([boxes[None], (20 * picture[:, :1].mean(2) - 2).sigmoid()], 1)


def high_or_low(picture):
    halves = picture[:, 0].unflatten(1, (2, -1)).mean((2, 3))
    return torch.cat([200 * halves, halves[:, :1] * 0 + 0.1], 1).softmax(1)


def model_file(path, function, view, **description):
    metadata = {"task": "classifier", "front_end": view.described()} | description
    path.write_bytes(exported(Function(function), view(np.zeros(100), RATE)[None], {}, metadata))
    return path


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    window, box = (
        Picture((0, 8000), s, 3.0 if s > 1 else 0.5, size=(64, 64), frame_s=0.016, scale="floor", range_db=20)
        for s in (3.0, 0.5)
    )
    classes = ["echolocation", "low", "absence"]
    return {
        "detector": model_file(
            folder / "d.onnx", loud_columns, window, architecture="detr", labels=["call"], overlap=0.5
        ),
        "classifier": model_file(folder / "c.onnx", high_or_low, box, architecture="resnet18", labels=classes),
        "windows": model_file(
            folder / "w.onnx", high_or_low, window, architecture="inception", labels=classes, presences=3
        ),
        "tracer": model_file(folder / "t.onnx", lambda p: p[:, 0].mean(1), box, architecture="contour", labels=["low"]),
    }


@pytest.fixture(scope="module")
def samples():
    """Low bursts here and there, and a train of high clicks that goes on across two marks."""
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.01, 130 * RATE)
    for start_s, band, length_s in [
        *((start_s, (4500, 7500), 0.06) for start_s in np.arange(45, 100, 0.3)),
        *((start_s, (500, 3500), 0.2) for start_s in [0, 5.9, 29.9, 33, 104.4, 119.95, 129.75]),
    ]:
        freq_hz = np.fft.rfftfreq(length := round(length_s * RATE), 1 / RATE)
        spectrum = np.fft.rfft(rng.normal(0, 0.3, length)) * ((freq_hz > band[0]) & (freq_hz < band[1]))
        samples[round(start_s * RATE) :][:length] += np.fft.irfft(spectrum, length)
    return (samples * 20_000).astype(np.int16)


class Watched(ArraySource):
    def read(self, start, stop):
        self.__dict__.setdefault("reads", []).append((start / RATE, stop / RATE))
        return super().read(start, stop)


@pytest.mark.parametrize(
    ("stages", "settings"),
    [
        (["classifier"], {}),
        (["classifier", "tracer"], {"classifier.join_s": 0.3}),
        (["classifier", "windows"], {"paper_regions.band_hz": [100, 8000], "paper_regions.min_area_hz_s": 50}),
        (["detector", "classifier", "tracer"], {"detector.merge": True}),
    ],
)
def test_rows_do_not_depend_on_blocks_or_spans(models, samples, stages, settings):
    chosen = [models[stage] for stage in stages]
    pipeline = pickle.loads(pickle.dumps(fastpam.Pipeline(models=chosen, settings=settings | {"whistles": None})))
    whole = detect_span(pipeline, ArraySource(samples[:, None], RATE), (0, 130))
    assert {"echolocation", "low"} <= set(whole.label) <= set(pipeline.labels)
    assert (whole.end_s - whole.start_s)[whole.label == "echolocation"].max() > 10, "the clicks are one train"
    assert (np.diff(whole.contour_offsets) > 0).any() == ("tracer" in stages)

    stream, parts = pipeline.stream(RATE), []
    for block in np.split(samples, np.sort(np.random.default_rng(1).integers(len(samples), size=300))):
        promised_s = stream.pending_from_s
        parts.append(stream.push(block))
        assert (parts[-1].start_s >= promised_s).all()
    assert Detections.concatenate([*parts, stream.flush()]).sorted() == whole

    parts = []
    for span in [(0, 30), (30, 60), (60, 90), (90, 130)]:
        parts.append(detect_span(pipeline, source := Watched(samples[:, None], RATE), span))
        assert span[0] - REACH_S <= np.min(source.reads) and np.max(source.reads) <= span[1] + REACH_S
    assert Detections.concatenate(parts) == whole


def loud_span(picture):
    """One box, from the first loud column to the last."""
    loud, columns = picture[:, 0].mean(1) > 0.5, torch.arange(64.0)
    first, stop = torch.where(loud, columns, 64).amin(1), torch.where(loud, columns + 1, 0).amax(1)
    box = [(first + stop) / 2, first * 0 + 32, (stop - first).relu(), first * 0 + 32, (stop > first) * 0.9]
    return torch.stack(box, 1)[:, :, None]


@pytest.mark.parametrize("overlap", [0.25, 0.5])
def test_a_call_that_outlasts_a_window_is_one_row_until_it_is_old_at_a_mark(tmp_path, overlap):
    view = Picture((0, 8000), 3.0, 3.0, size=(64, 64), scale="dbfs", lowest_dbfs=-60, range_db=20)
    model = model_file(tmp_path / "d.onnx", loud_span, view, architecture="detr", labels=["call"], overlap=overlap)
    pipeline, time_s = fastpam.Pipeline(models=[model], settings={"whistles": None}), np.arange(120 * RATE) / RATE
    calls = [(1.2, 3.9), (8, 15), (21, 95)]
    sounding = sum((time_s > start_s) & (time_s < end_s) for start_s, end_s in calls)
    samples = (np.random.default_rng(0).normal(0, 0.3, len(time_s)) * sounding).astype(np.float32)[:, None]
    whole = detect_span(pipeline, ArraySource(samples, RATE), (0, 120))
    np.testing.assert_allclose([*whole.start_s[:3], *whole.end_s[[0, 1, -1]]], np.ravel(calls, "F"), atol=0.1)
    assert (whole.start_s[3:] == whole.end_s[2:-1]).all() and (whole.start_s[3:] // 30).tolist() == [2, 3]

    parts = []
    for span in [(0, 30), (30, 60), (60, 90), (90, 120)]:
        parts.append(detect_span(pipeline, source := Watched(samples, RATE), span))
        assert np.max(source.reads) <= span[1] + REACH_S
    assert Detections.concatenate(parts) == whole


def test_the_second_rule_joins_clicks_after_classification(models, samples):
    def trains(merge):
        settings = {"whistles": None, "regions.merge": False, "classifier.merge": merge}
        found = fastpam.detect(
            samples[44 * RATE : 50 * RATE], sample_rate=RATE, models=[models["classifier"]], settings=settings
        )
        return (found.label == "echolocation").sum()

    assert trains(merge=True) == 1 and trains(merge=False) > 10


@pytest.mark.parametrize("end_to_end", [False, True])
def test_an_ultralytics_export_runs_as_it_is(tmp_path, end_to_end):
    if end_to_end:
        output = [[64, 48, 128, 56, 0.9, 1], [0, 0, 9, 9, 0.1, 0]]
    else:
        output = np.transpose([[96, 52, 64, 8, 0.1, 0.9], [97, 52, 64, 8, 0.1, 0.8], [9, 9, 9, 9, 0.1, 0]]).tolist()
    network = Function(lambda picture: torch.tensor([output]) + 0 * picture.mean())
    metadata = {"task": "detector", "architecture": "yolov8", "labels": ["a"], "front_end": {"kind": "picture"}}
    model = onnx.load_from_string(exported(network, np.zeros((1, 3, 64, 640), np.float32), {}, metadata))
    names = "{0: 'whistle', 1: \"Risso's\"}"
    onnx.helper.set_model_props(
        model, {"task": "detect", "names": names, "imgsz": "[64, 640]", "end2end": str(end_to_end)}
    )
    onnx.save(model, tmp_path / "best.onnx")
    found = fastpam.detect(np.zeros(4 * 48_000, np.float32), sample_rate=48_000, models=[tmp_path / "best.onnx"])
    assert [values.tolist() for values in (found.label, found.start_s, found.end_s, found.low_hz, found.high_hz)] == [
        ["Risso's"], [0.6], [1.2], [6000], [12_000]
    ]  # fmt: skip


@pytest.mark.parametrize(
    "damage",
    [
        {"front_end": {"kind": "picture"}},
        {"front_end": "picture"},
        {"labels": ["one"]},
        {"presences": 9},
        {"presences": "all"},
        {"architecture": "unheard-of"},
        {"provenance": []},
        {"size": [10**6, 10**6]},
        {"size": [32, 32]},
    ],
)
def test_a_damaged_description_is_named(tmp_path, models, samples, damage):
    metadata = json.loads(onnx.load(models["classifier"]).metadata_props[0].value)
    (metadata["front_end"] if "size" in damage else metadata).update(damage)
    (tmp_path / "bad.onnx").write_bytes(described(models["classifier"].read_bytes(), metadata))
    with pytest.raises(ModelError, match=r"bad\.onnx"):
        fastpam.detect(
            samples[: 7 * RATE], sample_rate=RATE, models=[tmp_path / "bad.onnx"], settings={"whistles": None}
        )


@pytest.mark.parametrize("name", ["roi-resnet", "roi-aves", "detr-resnet", "detr-aves", "multilabel", "dyoc"])
def test_a_missing_model_names_the_command_that_trains_it(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match=r"run: fastpam train \w+ simulated:\w+ --arch \w+.* -o \S+\.onnx$"):
        fastpam.Pipeline(f"paper-{name}")
