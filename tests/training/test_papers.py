"""Each of the papers' architectures, tiny and with no download, from training through export to detection."""

import os

import numpy as np
import pytest

import fastpam
from fastpam.detection.model import load_model
from fastpam.evaluation import evaluate
from fastpam.training.job import train

os.environ["YOLO_OFFLINE"] = "true"
torch = pytest.importorskip("torch")
PICTURE = {"scale": "floor", "frame_s": 0.016, "batch": 8}


@pytest.fixture
def fitted(tmp_path, device):
    def fit(task, architecture, data, settings, **options):
        model = tmp_path / f"{architecture}.onnx"
        options |= {"architecture": architecture, "complete": True, "settings": settings, "device": device}
        return model, train(task, data, model, **options)

    return fit


@pytest.fixture(scope="module")
def two_kinds(tmp_path_factory, make):
    folder = tmp_path_factory.mktemp("two")
    return make(folder / "data", ("up", "buzz"), count=12), make(folder / "unseen", ("up", "buzz"), 2, first_seed=100)


def test_resnet18_names_call_types(fitted, two_kinds):
    pytest.importorskip("timm")
    settings = PICTURE | {"size": [32, 32], "window_s": 0.5, "epochs": 8}
    model, trained = fitted("classifier", "resnet18", two_kinds[0], settings, weights="none")
    assert trained.evaluation["balanced_accuracy"] > 0.8
    assert evaluate(model, two_kinds[1])["f1"] > 0.7


@pytest.mark.parametrize(
    ("architecture", "options", "settings"),
    [
        ("resnet18", {"presence": "up"}, {"size": [32, 32], "epochs": 4}),
        ("inception", {}, {"size": [75, 75], "epochs": 20, "frozen": True}),
    ],
)
def test_presence_in_windows(fitted, two_kinds, architecture, options, settings):
    pytest.importorskip("timm")
    settings = PICTURE | settings | {"window_s": 1.0, "band_hz": [0, 5000]}
    model, _ = fitted("classifier", architecture, two_kinds[0], settings, weights="none", **options)
    assert evaluate(model, two_kinds[1], window_s=1)["mean_balanced_accuracy"] > 0.7


def test_aves_from_a_folder_or_an_onnx_file(fitted, tmp_path, two_kinds):
    transformers, _ = (pytest.importorskip(name) for name in ("transformers", "skl2onnx"))
    torch.manual_seed(0)
    convolutions = {"conv_dim": [32] * 3, "conv_kernel": [32, 4, 4], "conv_stride": [8, 4, 4]}
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    encoder = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**convolutions, **sizes)).eval()
    encoder.save_pretrained(tmp_path / "encoder")
    options = {"weights": str(tmp_path / "encoder"), "presence": "up"}
    model, trained = fitted("classifier", "aves", two_kinds[0], {"rate_hz": 12_000}, **options)
    assert trained.evaluation["balanced_accuracy"] > 0.8 and trained.evaluation["presence_balanced_accuracy"] > 0.8
    assert evaluate(model, two_kinds[1])["f1"] > 0.7

    published = tmp_path / "published.onnx"
    axes = {"x": {0: "batch", 1: "samples"}}
    torch.onnx.export(
        encoder, torch.randn(1, 4000), published, input_names=["x"], dynamic_axes=axes, opset_version=14, dynamo=False
    )
    options = {"weights": str(published), "search": True, "overwrite": True}
    _, trained = fitted("classifier", "aves", two_kinds[0], {"spread": True}, **options)
    assert trained.evaluation["balanced_accuracy"] > 0.8


def test_every_searched_head_exports():
    onnx, _ = (pytest.importorskip(name) for name in ("onnx", "skl2onnx"))
    from onnxruntime import InferenceSession
    from sklearn.svm import SVC

    from fastpam.training import aves

    text = '<ir_version: 8, opset_import: ["" : 17]> e (float[N, T, 4] x) => (float[N, T, 4] y) { y = Identity(x) }'
    encoder = onnx.parser.parse_model(text)
    aves._pool(encoder.graph, spread=True)
    frames = np.random.default_rng(0).normal(size=(60, 5, 4)).astype(np.float32)
    embeddings = np.hstack([frames.mean(1), frames.std(1)])
    for choices in aves._grid(SVC(), seed=0)[1:]:
        head = choices["head"][0].fit(embeddings, embeddings[:, 3:6].argmax(1))
        session = InferenceSession(aves._with_heads(encoder.SerializeToString(), [head], embeddings[:1]))
        assert np.allclose(session.run(None, {"x": frames})[0], head.predict_proba(embeddings), atol=1e-3)


@pytest.fixture
def tiny_detr(tmp_path):
    transformers, _ = (pytest.importorskip(name) for name in ("transformers", "timm"))
    torch.manual_seed(0)
    stages = {"embedding_size": 16, "hidden_sizes": [32], "depths": [1], "out_features": ["stage1"]}
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "num_queries": 2, "dropout": 0.0}
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(**stages), encoder_layers=1, decoder_layers=2, init_std=0.1, **sizes
    )
    transformers.DetrForObjectDetection(config).save_pretrained(tmp_path / "detr")
    return str(tmp_path / "detr")


def test_detr_finds_calls(fitted, two_kinds, tiny_detr):
    settings = PICTURE | {"size": [8, 64], "window_s": 1.0, "epochs": 44, "second_epochs": 1, "decay_every": [38, 1]}
    settings |= {"rate": 1.5e-3, "backbone_rate": 1e-3}
    model, trained = fitted("detector", "detr", two_kinds[0], settings, weights=tiny_detr)
    assert len(trained.history) == 45
    assert trained.evaluation["map50"] > 0.5
    assert evaluate(model, two_kinds[1])["recall"] > 0.6


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("architecture", ["resnet18", "detr"])
def test_bfloat16_gives_a_float32_model(fitted, two_kinds, tiny_detr, architecture, frozen):
    settings = PICTURE | {"size": [32, 32], "window_s": 1.0, "epochs": 1, "bfloat16": True, "frozen": frozen}
    if architecture == "detr":
        task, weights, settings = "detector", tiny_detr, settings | {"second_epochs": 0}
    else:
        task, weights = "classifier", "none"
    model, trained = fitted(task, architecture, two_kinds[1], settings, weights=weights)
    assert np.isfinite(trained.history[0]["loss"])
    assert load_model(model).run(np.zeros((1, 1, 32, 32), np.float32)).dtype == np.float32


def test_yolo_finds_whistles(fitted, tmp_path, make):
    pytest.importorskip("ultralytics")
    settings = {"variant": "n", "size": [96, 96], "window_s": 2.0, "band_hz": [0, 8000], "epochs": 16, "batch": 4}
    _, trained = fitted("detector", "yolov8", make(tmp_path / "data", ("up",), count=16), settings)
    assert trained.evaluation["map50"] > 0.5


def test_contours_are_drawn_in_any_detectors_boxes(fitted, tmp_path, make):
    pytest.importorskip("timm")
    settings = {"size": [32, 32], "epochs": 6, "batch": 16}
    model, trained = fitted("tracer", "contour", make(tmp_path / "data", ("up", "down")), settings, weights="none")
    assert trained.evaluation["contour_rmse_share"] < 0.15  # a flat line scores 0.29
    time_s = np.arange(24_000) / 16_000
    sweep = np.sin(2 * np.pi * (1000 * time_s + 2000 * time_s**2)) * (abs(time_s - 0.5) < 0.2)
    samples = 0.2 * sweep + np.random.default_rng(0).normal(0, 0.01, len(time_s))
    found = fastpam.detect(samples, sample_rate=16_000, models=[model])
    time_s, freq_hz = found.contour(int(np.argmax(found.end_s - found.start_s)))
    assert len(time_s) == 112 and np.corrcoef(time_s, freq_hz)[0, 1] > 0.8
