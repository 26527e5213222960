"""`fastpam.detect`, and the commands `detect` and `info`."""

import json

import numpy as np
import pytest
import soundfile

import fastpam
from fastpam.archive.calibration import received_levels, without_calibration_tones
from fastpam.audio import open_recording
from fastpam.audio.runs import Run, pieces_of
from fastpam.detections import Detections
from fastpam.errors import AudioError, SettingsError
from fastpam.source import ArraySource


def rows_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_file_and_its_samples_give_the_same_rows_on_any_threads(sea, roi, tmp_path):
    calls_s = [1, 29.7, 59.9, 100, 128]
    samples = sea.samples(130, calls_s)
    path = sea.file(tmp_path / "a.wav", samples)
    samples.flags.writeable = False
    found = fastpam.detect(path, preset="roi", threads=1)
    np.testing.assert_allclose(found.start_s, calls_s, atol=0.05)
    assert found == fastpam.detect(tmp_path.glob("*.wav"), preset=roi, threads=4)
    assert found.assign(file=None) == fastpam.detect(samples, sample_rate=sea.rate, preset=roi, threads=3)


def test_a_call_across_contiguous_files_is_one_and_across_a_gap_two(sea, roi, tmp_path):
    samples = sea.samples(20, [3, 9.7, 15])
    first, second = sea.files(tmp_path, samples, 10)
    found = fastpam.detect(tmp_path, preset=roi)
    assert list(found.file) == [str(first), str(first), str(second)]
    np.testing.assert_allclose([found.start_s, found.end_s], [[3, 9.7, 5], [3.6, 10.3, 5.6]], atol=0.05)
    since_midnight = (found.start_utc - np.datetime64("2024-06-01")) / np.timedelta64(1, "s")
    np.testing.assert_allclose(since_midnight, found.start_s + np.array([0, 0, 10]), atol=2e-6)
    second.rename(tmp_path / sea.name(60))
    np.testing.assert_allclose(fastpam.detect(tmp_path, preset=roi).end_s, [3.6, 10, 0.3, 5.6], atol=0.05)


def test_an_excerpt_is_a_recording_of_its_own_timed_from_the_file(sea, roi, tmp_path):
    samples = sea.samples(20, [2, 8, 16])
    found = fastpam.detect(sea.file(tmp_path / sea.name(0), samples), preset=roi, start_s=5, end_s=12)
    alone = fastpam.detect(samples[5 * sea.rate : 12 * sea.rate], sample_rate=sea.rate, preset=roi)
    assert len(found) == 1 and found.snr_db == alone.snr_db
    assert found.start_s == pytest.approx(alone.start_s + 5)
    assert (found.start_utc - np.datetime64("2024-06-01")) / np.timedelta64(1, "s") == pytest.approx(found.start_s)


def test_channels_stay_apart(sea, roi):
    samples = np.column_stack([sea.samples(6, [1]), sea.samples(6, [4], seed=1)])
    both = fastpam.detect(samples, sample_rate=sea.rate, preset=roi)
    assert list(both.channel) == [1, 2]
    assert fastpam.detect(samples, sample_rate=sea.rate, preset=roi, channel=2) == both[1]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"sample_rate": None}, SettingsError, "sample_rate"),
        ({"sample_rate": float("nan")}, AudioError, "sample rate"),
        ({"channel": 0}, SettingsError, "count from 1"),
        ({"channel": 2}, AudioError, "no channel 2"),
        ({"start_s": 3, "end_s": 2}, SettingsError, "before the end"),
        ({"start_s": 99}, AudioError, "ends at 1 s"),
        ({"threads": 0}, SettingsError, "threads"),
        ({"min_score": 0.5}, SettingsError, "its own settings"),
    ],
)
def test_mistakes_are_named(sea, roi, options, error, words):
    with pytest.raises(error, match=words):
        fastpam.detect(sea.samples(1, []), **{"sample_rate": sea.rate, "preset": roi} | options)


def test_damage_inside_a_file_costs_only_that_stretch(sea, roi, tmp_path):
    paths = sea.files(tmp_path, sea.samples(120, [5, 38, 42, 58, 78, 82, 110]), 40, suffix="flac")
    content = bytearray(paths[1].read_bytes())
    middle = len(content) * 2 // 5
    content[middle : middle + 20_000] = bytes(20_000)
    paths[1].write_bytes(content)
    with pytest.raises(AudioError, match="is damaged"):
        fastpam.detect(tmp_path, preset=roi)
    failures = []
    found = fastpam.detect(tmp_path, preset=roi, threads=2, on_error=failures.append)
    np.testing.assert_allclose(found.start_s, [5, 38, 2, 38, 2, 30], atol=0.05)
    assert failures and all(paths[1].name in message for message in failures)


@pytest.mark.parametrize(("subtype", "stated_db"), [("PCM_16", 176), ("PCM_24", -176), ("FLOAT", 176)])
def test_a_tone_of_known_level(sea, roi, tmp_path, subtype, stated_db):
    time_s = np.arange(6 * sea.rate) / sea.rate
    tone = np.sqrt(2) * 10 ** ((140 - 176) / 20) * np.sin(2 * np.pi * 15_000 * time_s) * (abs(time_s - 3) < 0.4)
    swell = 0.3 + 0.2 * np.sin(2 * np.pi * 50 * time_s)
    soundfile.write(tmp_path / "a.wav", tone + swell + sea.samples(6, []) / 2**15, sea.rate, subtype)
    found = fastpam.detect(tmp_path / "a.wav", preset=roi, calibration_db=stated_db)
    assert found.extra["level_db"].tolist() == pytest.approx([140], abs=0.3)


def test_the_level_of_noise_is_its_share_of_the_band():
    noise = np.random.default_rng(0).normal(0, 0.1, (480_000, 1)).astype(np.float32)
    boxes = Detections.build([0, 2], end_s=[10, 2.3], low_hz=6000, high_hz=12_000)
    assert received_levels(ArraySource(noise, 48_000), boxes, 100) == pytest.approx(80 - 6.02, abs=0.3)


def test_a_soundtraps_opening_tones_are_not_whistles(sea, tmp_path):
    time_s = np.arange(0, 1, 0.005)
    tone, stairs, whistle = np.full(200, 5000), 3000 + 1000 * np.floor(time_s * 3), 9000 + 3000 * np.sin(3 * time_s)
    contours = [(time_s, tone), (time_s + 1, stairs), (time_s + 2, whistle), (time_s + 20, tone)]
    found = Detections.build([0, 1, 2, 20], contours=contours)
    for name, kept in (("6338.170724120000.wav", [2, 20]), ("other.wav", [0, 1, 2, 20])):
        recording = open_recording(sea.file(tmp_path / name, sea.samples(1, [])))
        assert list(without_calibration_tones(Run.of(pieces_of(recording, name)), found).start_s) == kept


def test_a_bad_file_costs_only_itself(sea, cli, tmp_path):
    sea.file(tmp_path / "b_20240601_120000.wav", sea.samples(4, [2]))
    (tmp_path / "a.wav").write_text("not audio at all")
    soundfile.write(tmp_path / "c.wav", np.zeros(100), 1000)
    result = cli("detect", tmp_path, "--preset", "roi", "--format", "jsonl", "--timezone", "+02:00")
    assert result.returncode == 1
    assert [row["start_utc"][:18] for row in rows_of(result)] == ["2024-06-01T10:00:0"]
    first, second, last = result.stderr.splitlines()
    assert "a.wav: is not audio" in first and "c.wav" in second and "1000" in second and "2 failures" in last


@pytest.mark.parametrize("arguments", [["gone.wav"], ["gone.wav", "-o", "s.db"], [".", "--set", "oops"], ["."]])
def test_one_clear_line(cli, tmp_path, arguments):
    result = cli("detect", "--preset", "roi", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert not list(tmp_path.iterdir())


def test_info_lists_gaps_overlaps_and_faults(sea, cli, tmp_path):
    for start_s in (0, 2, 10, 11):
        path = sea.file(tmp_path / sea.name(start_s), sea.samples(2, []))
    path.write_bytes(path.read_bytes()[:-96_000])
    (tmp_path / "empty.wav").touch()
    result = cli("info", tmp_path, "--format", "jsonl")
    rows = rows_of(result)
    assert [(row["gap_s"], row["overlap_s"]) for row in rows[:4]] == [(None, None), (0, 0), (6, 0), (0, 1)]
    assert (rows[2]["start_utc"], rows[2]["start_source"]) == ("2024-06-01T00:00:10.000Z", "name")
    assert [row["faults"] for row in rows[3:]] == [
        ["the header gives 96000 frames, but the file holds 48000"],
        ["is empty"],
    ]
    assert result.returncode == 1
