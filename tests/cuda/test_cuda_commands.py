"""What is said when the GPU cannot be used, and the commands that install and verify it."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import scipy.ndimage
import soundfile
from typer.testing import CliRunner

import fastpam
from fastpam.bench.plain_regions import plain_regions
from fastpam.cli.app import app
from fastpam.detection.cuda import installing, requirements
from fastpam.detection.devices import DeviceError
from fastpam.errors import SettingsError
from fastpam.simulation.examples import busy_scene

RATE = 48_000


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def refusing(message):
    def refuse(*_, **__):
        raise RuntimeError(message)

    return refuse


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "scene.wav"
    soundfile.write(path, busy_scene(5, RATE).samples, RATE)
    return path


@pytest.fixture
def no_sessions(stand_in):
    from fastpam.detection.cuda.network import on_device

    on_device.cache_clear()


def test_cuda_is_untouched_by_work_on_the_cpu():
    code = """if True:
        import sys, numpy, fastpam, fastpam.cli.app
        fastpam.detect(numpy.zeros(48_000, "i2"), sample_rate=48_000)
        fastpam.dtw_matrix([fastpam.spectrogram(numpy.ones(2_000))[0]])
        sys.exit([name for name in sys.modules if "cupy" in name or ".cuda" in name] or None)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_cuda_without_cupy_names_the_command_to_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    for work in (lambda: fastpam.Pipeline("roi", device="cuda"), lambda: fastpam.dtw_matrix([[1]], device="CUDA:0")):
        with pytest.raises(DeviceError, match="needs CuPy, which is not installed: run fastpam setup-gpu"):
            work()
    with pytest.raises(SettingsError, match="unknown device 'gpu'"):
        fastpam.Pipeline(device="gpu")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("driverGetVersion", lambda: 0, "no NVIDIA driver"),
        ("driverGetVersion", lambda: 12_040, "for CUDA 13, but the driver is for 12: run fastpam setup-gpu --cuda 12"),
        ("driverGetVersion", lambda: 11_080, "the driver is for 11: update the driver"),
        ("getDeviceCount", refusing("cudaErrorNoDevice: none\nmore"), r"\(cudaErrorNoDevice: none\): check nvidia-smi"),
        ("getDeviceCount", lambda: 1, "no device cuda:1: this machine has 1"),
    ],
)
def test_cuda_without_a_fitting_card_says_why(stand_in, monkeypatch, name, value, message):
    monkeypatch.setattr(stand_in.cuda.runtime, name, value)
    with pytest.raises(DeviceError, match=message):
        fastpam.Pipeline("roi", device="cuda:1")


def test_cuda_without_its_libraries_says_so(stand_in, monkeypatch):
    requirements._try_libraries.cache_clear()
    monkeypatch.setattr(stand_in.fft, "rfft", refusing("no libcufft"))
    with pytest.raises(DeviceError, match=r"\(no libcufft\): run fastpam setup-gpu"):
        fastpam.Pipeline("roi", device="cuda")


@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (lambda: onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"], "which is not installed"),
        (lambda: requirements, "installed", list, "both installed"),
        (lambda: onnxruntime.InferenceSession, "get_providers", lambda _: ["CPUExecutionProvider"], "are missing"),
    ],
)
def test_cuda_networks_never_fall_back_but_regions_need_none(
    no_sessions, monkeypatch, recording, owner, name, value, message
):
    monkeypatch.setattr(owner(), name, value)
    with pytest.raises(DeviceError, match=f"{message}.*run fastpam setup-gpu"):
        fastpam.detect(recording, device="cuda")
    assert len(fastpam.detect(recording, preset="roi", device="cuda"))


def test_cuda_failure_stops_a_survey_which_resumes_on_either_device(stand_in, recording, tmp_path):
    arguments = ("detect", recording, "--preset", "roi", "-o", tmp_path / "survey.db")
    stand_in.usage.limit = stand_in.usage.bytes + 1_000_000
    with pytest.raises(DeviceError, match="cuda:0 is out of memory"):
        raise run(*arguments, "--device", "cuda").exception
    assert run(*arguments).exit_code == 0
    assert len(fastpam.load(tmp_path / "survey.db")) == len(fastpam.detect(recording, preset="roi"))


@pytest.fixture
def bench(stand_in, monkeypatch, recording):
    monkeypatch.setattr("fastpam.bench.card.TIMED_SAMPLES", 3 * RATE)
    monkeypatch.setattr("fastpam.bench.card.CONTOURS", 12)
    monkeypatch.setattr("fastpam.bench.card._plain_libraries", lambda: (np, scipy.ndimage))

    def rows():
        result = run("bench", recording, "--device", "cuda", "--format", "jsonl")
        return [json.loads(line) for line in result.stdout.splitlines()], result.exception

    return rows


def test_cuda_bench_checks_and_then_times(bench):
    rows, error = bench()
    assert error is None
    assert all(row["met"] and row["work"].startswith("off the CPU") for row in rows[:-4])
    figures = [(row["unit"], row["target"]) for row in rows[-4:]]
    assert figures == [("x real time", 30_000), ("x plain CuPy", 3), ("x real time", 10_000), ("s", 1)]


def test_cuda_bench_times_no_card_that_is_wrong(bench, stand_in, monkeypatch):
    right = stand_in.fft.rfft
    monkeypatch.setattr(stand_in.fft, "rfft", lambda frames: stand_in.asarray(np.roll(right(frames).get(), 9, -1)))
    rows, error = bench()
    assert "disagrees with the CPU" in str(error)
    assert all(row["work"].startswith("off the CPU") for row in rows)
    failed = {row["work"].removeprefix("off the CPU: ") for row in rows if not row["met"]}
    assert failed >= {"spectrogram", "preset roi, region", "preset default, whistle"}


def test_cuda_bench_does_the_rest_without_cuda_inference(bench, no_sessions, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    rows, error = bench()
    assert "the preset default was left out" in str(error)
    assert [row["work"] for row in rows[-3:]] == ["preset roi", "preset roi", "DTW of 12 contours"]


def test_cuda_bench_passes_on_a_real_card(card, cli):
    result = cli("bench", "--device", "cuda")
    assert result.returncode == 0, result.stdout + result.stderr


def test_cuda_peer_finds_the_regions_that_roi_does():
    samples, pipeline = busy_scene(8.2, RATE).samples, fastpam.Pipeline("roi", settings={"regions.merge": False})
    finder, found = pipeline.region_finders(RATE, 0)[0], fastpam.detect(samples, sample_rate=RATE, preset=pipeline)
    starts_s = finder.grid.time_s(plain_regions(samples, finder, np, scipy.ndimage)[0][:, 0])
    assert len(starts_s) == pytest.approx(len(found), rel=0.25)
    assert np.mean(np.abs(found.start_s[:, None] - starts_s).min(axis=1) < 0.02) > 0.75


@pytest.mark.parametrize(("failing", "steps"), [(None, 4), ("download", 1)])
def test_cuda_setup_removes_both_runtimes_only_once_it_has_the_new_one(monkeypatch, failing, steps):
    commands = []

    def pretend(command, **_):
        commands.append(command[3:])
        return SimpleNamespace(returncode=failing in command)

    monkeypatch.setattr(installing, "subprocess", SimpleNamespace(run=pretend))
    monkeypatch.setattr(installing, "installed", lambda names: [name for name in names if name != "cupy"])
    result = run("setup-gpu", "--cuda", 12)
    assert len(commands) == steps
    if failing:
        assert "nothing was changed" in str(result.exception)
    else:
        assert commands[1] == ["uninstall", "--yes", "cupy-cuda12x", "cupy-cuda13x", "onnxruntime", "onnxruntime-gpu"]
        assert {"--no-index", "cupy-cuda12x[ctk]>=14", "onnxruntime-gpu[cuda,cudnn]>=1.21,<1.27"} < set(commands[2])
