"""Whole pipelines on the card against the CPU."""

import functools
import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import fastpam
from fastpam.detection.boxes.views import Picture
from fastpam.detection.calls import CallFinder
from fastpam.detection.whistles import WhistleFinder
from fastpam.detections import Detections
from fastpam.errors import AudioError
from fastpam.simulation.examples import busy_scene

RATE = 48_000
LOW_BAND = {"paper_regions.band_hz": (2_000, 24_000), "paper_regions.min_area_hz_s": 100}


@pytest.fixture(scope="module")
def scene():
    return busy_scene(14, RATE).samples


@pytest.fixture
def whole_band(monkeypatch):
    """The CPU too shows the whistle network every bin, which leaves only rounding between the devices."""
    monkeypatch.setattr("fastpam.detection.whistles._SURROUND_BINS", 10_000)


def assert_same_rows(one, other):
    assert len(one) == len(other) > 0
    for name in ("file", "channel", "label"):
        assert_array_equal(getattr(one, name), getattr(other, name))
    tolerances = {"start_s": 0.006, "end_s": 0.006, "low_hz": 1, "high_hz": 1, "score": 0.002, "snr_db": 0.11}
    for name, tolerance in (tolerances | {"contour_time_s": 1e-6, "contour_freq_hz": 1}).items():
        assert_allclose(getattr(one, name), getattr(other, name), atol=tolerance, err_msg=name)


def streamed(pipeline, samples, sizes, **options):
    stream = pipeline.stream(RATE, **options)
    blocks = [samples[start:stop] for start, stop in zip([0, *sizes], [*sizes, None], strict=True)]
    return Detections.concatenate([*map(stream.push, blocks), stream.flush()]).sorted()


@pytest.mark.parametrize("preset", ["roi", "paper-roi", "default"])
def test_cuda_rows_are_those_of_the_cpu(cupy, scene, whole_band, preset):
    samples = np.stack([scene, scene[::-1]], 1) / np.float32(2**15)
    samples[100_000:160_000], samples[300_000, 0], samples[400_000, 1] = 0, np.nan, np.inf
    options = {"sample_rate": RATE, "preset": preset, "settings": LOW_BAND if preset == "paper-roi" else {}}
    assert_same_rows(fastpam.detect(samples, device="cuda", **options), fastpam.detect(samples, **options))


def test_cuda_whistles_are_within_the_stated_tolerance(cupy):
    from fastpam.bench.agreement import check_preset

    rows = list(check_preset(busy_scene(10, 288_000).samples, 288_000, fastpam.Pipeline(device="cuda")))
    assert len(rows) == 5
    assert all(row["met"] for row in rows), rows
    assert "rows of 0" not in [row["unit"] for row in rows]


@pytest.mark.parametrize("frames", [0, 1, 63, 64, 192, 319, 320, 321, 1_663, 1_664, 1_793])
def test_cuda_evidence_is_that_of_the_cpu_wherever_the_recording_ends(cupy, scene, whole_band, monkeypatch, frames):
    """A whistle's points carry the noise floor, so these also hold each tile's cells to those of the CPU."""
    taken = {"cpu": {}, "cuda": {}}

    def spy(finder, evidence, add):
        for label, rows in enumerate([evidence] if isinstance(evidence, np.ndarray) else evidence):
            taken[device].setdefault((type(finder), label), []).extend(rows)
        add(finder, evidence)

    for kind in (WhistleFinder, CallFinder):
        monkeypatch.setattr(kind, "_add", functools.partialmethod(spy, add=kind._add))
    samples = (scene * np.linspace(1, 3, len(scene), dtype=np.float32))[: 256 + 256 * frames]
    for device in taken:
        streamed(fastpam.Pipeline(device=device), samples, [len(samples) - 20_000] * (frames > 100))
    assert len(taken["cuda"]) == 3 * bool(frames)
    assert frames < 1_000 or all(taken["cuda"].values())
    for key, rows in taken["cuda"].items():
        assert_allclose(rows, taken["cpu"].get(key, []), rtol=1e-3, atol=0.01)


def test_cuda_rows_depend_neither_on_blocks_nor_on_threads(cupy, scene, monkeypatch):
    samples = np.resize(scene, 95 * RATE)
    # A sweep too slow to end and too fast to join the floor, which is cut at the marks of 30 and 60 s.
    turn = np.abs(np.arange(50 * RATE) / RATE % 4 - 2)
    samples[15 * RATE : 65 * RATE] += (900 * np.sin(np.cumsum(5_000 + 7_000 * turn) * 2 * np.pi / RATE)).astype("i2")
    pipeline, expected = fastpam.Pipeline("roi", device="cuda"), streamed(fastpam.Pipeline("roi"), samples, [])
    assert np.isclose(expected.end_s[:, None], [30, 60], atol=0.01).any(axis=0).all()
    assert_same_rows(streamed(pipeline, samples, []), expected)
    assert_same_rows(streamed(pipeline, samples, [0, 1, 100, 90_001, 90_002, 29 * RATE, 31 * RATE]), expected)
    monkeypatch.setattr("fastpam.detection.pipeline.CARD_BLOCK", (240, 1_000_003))
    assert_same_rows(fastpam.detect(samples, sample_rate=RATE, preset=pipeline, threads=3), expected)


def test_cuda_stream_joins_a_recording_midway_and_keeps_no_block(cupy, scene):
    found, given = [], []
    for device in ("cpu", "cuda"):
        stream, block = fastpam.Pipeline("roi", device=device).stream(RATE, first_sample=1_234_567), scene[:RATE].copy()
        parts = []
        for first in range(0, len(scene), RATE):
            block[:] = scene[first : first + RATE]
            parts.append(stream.push(block))
        given.append(list(map(len, parts)))
        found.append(Detections.concatenate([*parts, stream.flush()]))
    assert_same_rows(*found)
    assert given[0] == given[1]


def test_cuda_arrays_are_analysed_where_they_lie(stand_in, scene):
    options = {"sample_rate": RATE, "preset": "roi", "calibration_db": 176}
    samples, expected = stand_in.asarray(np.stack([scene, scene], 1))[:, 1], fastpam.detect(scene, **options)
    assert_same_rows(streamed(fastpam.Pipeline("roi"), samples, [70_001]), expected)
    assert not stand_in.usage.uploaded
    assert stand_in.usage.downloaded < scene.nbytes / 2
    assert_allclose(fastpam.detect(samples, **options).extra["level_db"], expected.extra["level_db"], atol=0.11)
    stream = fastpam.Pipeline("roi").stream(RATE)
    stream.push(scene[:10])
    with pytest.raises(AudioError, match="began on the device cpu"):
        stream.push(samples)


def test_cuda_uploads_are_integers_and_pinned_samples_are_not_copied(stand_in, scene):
    pinned, pipeline = stand_in.empty_pinned(len(scene), np.int16), fastpam.Pipeline("roi", device="cuda")
    pinned[:] = scene
    expected = streamed(pipeline, scene.astype(">i2"), [])
    assert {part.dtype for part in stand_in.usage.uploaded} == {np.dtype(np.int16)}
    assert sum(map(len, stand_in.usage.uploaded)) == len(scene)
    stand_in.usage.uploaded.clear()
    assert_same_rows(streamed(pipeline, pinned, []), expected)
    assert [np.shares_memory(part, pinned) for part in stand_in.usage.uploaded] == [True]


def test_cuda_memory_does_not_grow_with_the_recording(stand_in, scene, monkeypatch):
    monkeypatch.setattr("fastpam.detection.pipeline.CARD_BLOCK", (10, 1 << 25))
    before, peaks = stand_in.usage.bytes, []
    for seconds in (30, 120):
        samples, stand_in.usage.peak = np.resize(scene, seconds * RATE), 0
        fastpam.detect(samples, sample_rate=RATE, preset="roi", device="cuda", threads=1)
        peaks.append(stand_in.usage.peak - before)
    assert peaks[1] < 1.1 * peaks[0]
    assert stand_in.usage.bytes <= before


def test_cuda_short_files_share_launches(stand_in, scene, whole_band, tmp_path, monkeypatch):
    from fastpam.detection.cuda.batching import Batcher
    from fastpam.detection.cuda.card import card_named

    for number, length in enumerate([70_000, 600, 81_234, 55_555, 77_001, 66_000]):
        soundfile.write(tmp_path / f"{'abcdef'[number]}.wav", scene[number * 90_000 :][:length], RATE)
    pipeline, waiting, submit = fastpam.Pipeline(device="cuda"), threading.Semaphore(0), Batcher.submit
    monkeypatch.setattr(Batcher, "submit", lambda *arguments: (submit(*arguments), waiting.release())[0])
    busy = threading.Event()
    with ThreadPoolExecutor() as pool:  # the card is busy until all six wait for it
        pool.submit(card_named("cuda:0").run, lambda: (busy.set(), [waiting.acquire(timeout=30) for _ in range(6)]))
        busy.wait()
        found = fastpam.detect(tmp_path, preset=pipeline, threads=6)
    assert stand_in.usage.launches.count("band_levels") == 1
    assert_same_rows(found, fastpam.detect(tmp_path))
    assert len(set(found.file)) > 3


def test_cuda_pipeline_survives_pickling_for_a_cluster(cupy, scene):
    pipeline = fastpam.Pipeline("whistles", device="cuda")
    copied = pickle.loads(pickle.dumps(pipeline))
    assert (copied.device, copied.settings) == (pipeline.device, fastpam.Pipeline("whistles").settings)
    assert_same_rows(streamed(copied, scene[: 3 * RATE], []), streamed(pipeline, scene[: 3 * RATE], []))


def brightness_model(folder, presences=0):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        brightness (float[1, 1, 16, 16] picture) => (float[1, 2] chances) {
            level = ReduceMean<axes = [2, 3], keepdims = 0>(picture)
            other = Neg(level)
            logits = Concat<axis = 1>(level, other)
            chances = Softmax(logits)
        }""")
    view = Picture((2_000, 24_000), 0.5, 0.5, size=(16, 16), scale="floor", range_db=20)
    description = {"task": "classifier", "architecture": "resnet18", "labels": ["loud", "faint"], "format_version": 1}
    description |= {"front_end": view.described(), "presences": presences}
    onnx.helper.set_model_props(model, {"fastpam": json.dumps(description)})
    onnx.save(model, folder / "brightness.onnx")
    return folder / "brightness.onnx"


def test_cuda_box_classifier_takes_the_regions_of_the_card(cupy, scene, tmp_path):
    options = {"sample_rate": RATE, "preset": "roi", "models": [brightness_model(tmp_path)]}
    assert_same_rows(fastpam.detect(cupy.asarray(scene), **options), fastpam.detect(scene, **options))


@pytest.mark.parametrize("scale", ["peak", "floor", "box", "dbfs"])
def test_cuda_pictures_are_those_of_the_cpu(cupy, scene, scale):
    view = Picture((2_000, 30_000), 1, 1, size=(37, 53), scale=scale, gamma=0.5, dark_is_loud=True, channels=3)
    drawn = view(cupy.asarray(scene[:40_000]), RATE).get()
    assert drawn.std() > 0.02
    assert_allclose((1 - drawn) ** 2, (1 - view(scene[:40_000], RATE)) ** 2, atol=1e-3)


@pytest.mark.parametrize("presences", [0, 2])
def test_cuda_pictures_never_leave_the_card(stand_in, scene, tmp_path, presences):
    samples = scene / np.float32(2**15)
    samples[::50_000] = np.nan
    options = {"preset": "roi", "models": [brightness_model(tmp_path, presences)]}
    expected = streamed(fastpam.Pipeline(**options), samples, [])
    assert_same_rows(streamed(fastpam.Pipeline(**options), stand_in.asarray(samples), [70_001, 300_000]), expected)
    assert "crop_resize" in stand_in.usage.launches
    assert stand_in.usage.downloaded < samples.nbytes / 4


def test_cuda_batches_hold_one_kind_up_to_a_size_and_share_a_failure():
    from fastpam.detection.cuda.batching import Batcher

    def work(items):
        batches.append("".join(items))
        return [{"x": 1}[item] if item == "!" else item.upper() for item in items]

    batches, go = [], threading.Event()
    with ThreadPoolExecutor(1) as worker:
        worker.submit(go.wait)
        batcher = Batcher(work, worker, largest=10)
        requests = [(1, 4, "a"), (2, 4, "b"), (1, 7, "c"), (1, 6, "d"), (2, 1, "!"), (1, 99, "e")]
        answers = {request[2]: batcher.submit(*request) for request in requests}
        go.set()
    assert batches == ["ad", "b!", "c", "e"]
    assert [answers[item].result() for item in "acde"] == list("ACDE")
    assert all(isinstance(answers[item].exception(), KeyError) for item in "b!")
