"""Rows depend on the samples alone: not on blocks, threads, spans or the other channels."""

import pickle
import tracemalloc

import numpy as np
import pytest

import fastpam
from fastpam import Detections, Pipeline
from fastpam.detection.spans import detect_span
from fastpam.simulation.examples import busy_scene
from fastpam.source import ArraySource

RATE = 48_000
PRESETS = ["default", "roi", "paper-roi"]


@pytest.fixture(scope="module")
def samples(sea):
    """Busy all through, with calls short and long across the marks at 30, 60 and 90 s."""
    made = sea(95, RATE)
    made.samples = np.resize(busy_scene(19, RATE).samples / np.float32(100), len(made.samples))
    made.whistle(29.6, 0.9, lambda t: 16_000 + 4_000 * t**2, 30)
    made.clicks(44, 48, 20, 25)
    made.whistle(47, 15, lambda t: 5_000 + 1_500 * np.sin(7 * t), 30)
    return (100 * made.samples).clip(-32_000, 32_000).astype(np.int16)


def pipeline_for(preset):
    return Pipeline(preset, band_hz=(2_000, 24_000)) if preset == "paper-roi" else Pipeline(preset)


def streamed(pipeline, samples, sizes):
    stream, edges = pipeline.stream(sample_rate=RATE), np.cumsum(sizes)
    parts = [stream.push(block) for block in np.split(samples, edges[edges < len(samples)])]
    return Detections.concatenate([*parts, stream.flush()]).sorted()


@pytest.mark.parametrize("preset", PRESETS)
def test_blocks_spans_and_threads_change_nothing(samples, preset):
    pipeline, random = pipeline_for(preset), np.random.default_rng(0)
    whole = streamed(pipeline, samples, [])
    assert len(whole) > 5
    assert streamed(pipeline, samples, np.full(10_000, 480)) == whole
    assert streamed(pipeline, samples, np.exp(random.uniform(-1, 12.5, 2_000)).astype(int)) == whole
    source = ArraySource(samples[:, None], RATE)
    assert Detections.concatenate(detect_span(pipeline, source, (at, at + 30)) for at in (0, 30, 60, 90)) == whole
    assert fastpam.detect(samples, sample_rate=RATE, preset=pickle.loads(pickle.dumps(pipeline)), threads=3) == whole


def test_only_an_old_event_is_cut_at_a_mark(samples):
    calls = fastpam.detect(samples, sample_rate=RATE)
    across = calls[(calls.start_s // 30 < (calls.end_s - 0.05) // 30)]
    assert ((across.start_s > 29.5) & (across.high_hz > 19_000) & (across.label == "whistle")).any()
    assert (across.start_s % 30 > 20).all()
    trains = calls[(calls.label == "echolocation") & (calls.end_s - calls.start_s > 10)]
    np.testing.assert_allclose(trains.end_s, [60, 90], atol=0.05)


def test_channels_are_analysed_apart_and_left_unchanged(samples):
    stereo = np.stack([samples[: 8 * RATE], samples[8 * RATE : 16 * RATE]], 1)
    before, both = stereo.copy(), fastpam.detect(stereo, sample_rate=RATE)
    for channel in (1, 2):
        alone = fastpam.detect(stereo[:, channel - 1].copy(), sample_rate=RATE)
        assert len(alone) and both[both.channel == channel] == alone.assign(channel=channel)
    np.testing.assert_array_equal(stereo, before)


@pytest.mark.parametrize("gain", [2.0**-20, 2.0**5, 2.0**22])
def test_gain_changes_nothing(samples, gain):
    clip = samples[: 10 * RATE]
    usual, scaled = (fastpam.detect(audio, sample_rate=RATE) for audio in (clip, clip * np.float32(gain)))
    assert list(scaled.label) == list(usual.label)
    np.testing.assert_allclose(scaled.start_s, usual.start_s, atol=0.05)


def test_each_call_is_given_within_three_seconds_of_its_end(samples):
    stream, delays = Pipeline().stream(sample_rate=RATE), []
    for stop in range(4_800, 40 * RATE, 4_800):
        delays.extend(stop / RATE - stream.push(samples[stop - 4_800 : stop]).end_s)
    assert len(delays) > 20 and max(delays) < 3


def test_a_sound_that_never_ends_takes_no_more_memory(sea):
    made = sea(10, RATE)
    made.clicks(0, 10, 20, 25)
    made.whistle(0, 10, lambda t: 9_000 + 2_000 * np.sin(2 * np.pi * t), 25)
    stream, held = Pipeline().stream(sample_rate=RATE), []
    stream.push(made.samples)
    tracemalloc.start()
    for _ in range(24):
        stream.push(made.samples)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[12:]) < 1.2 * max(held[:12])
