"""Fails when the shipped models get worse. Each floor lies a little under what they reach on these fixed scenes."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fastpam
from fastpam.evaluation import evaluate


def by_class(cli, folder, preset, *options):
    assert cli("simulate", "-o", folder, "--seconds", 5, "--seed", 77, *options).returncode == 0
    return {row["label"]: row for row in evaluate(preset, folder).tables["class"]}


def test_default_on_simulated_dolphins(cli, tmp_path):
    rows = by_class(cli, tmp_path, "default", "--count", 60, "--rate", 64_000)
    for label, floor in {"whistle": 0.7, "echolocation": 0.72, "pulsed_call": 0.77}.items():
        assert rows[label]["f1"] > floor
    assert rows["whistle"]["coverage"] > 0.89


def test_beluga_on_simulated_belugas(cli, tmp_path):
    rows = by_class(cli, tmp_path, "beluga", "--count", 40, "--rate", 192_000, "--cast", "belugas")
    for label, floor in {"echolocation": 0.78, "contact_call": 0.9, "hfpc": 0.8}.items():
        assert rows[label]["share_classified"] > floor


@pytest.mark.parametrize("colour", [0, 0.98])
def test_noise_gives_nothing(colour):
    noise = lfilter([1], [1, -colour], np.random.default_rng(0).standard_normal(300 * 48_000))
    assert not len(fastpam.detect(noise, sample_rate=48_000))


def test_real_recordings(real_data):
    assert len(fastpam.detect(real_data / "no-dolphins")) <= 3
    assert evaluate("whistles", real_data / "recordings")["f1"] > 0.8
