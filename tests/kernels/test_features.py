"""The kernels that feed the networks, against plain NumPy."""

import numpy as np
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from fastpam_kernels import bands, excess, fragments, gate, joins, perceptron, regions, ridges
from fastpam_kernels.blur import SIGMA, gaussian_taps


@given(st.integers(1, 12), st.integers(1, 5))
def test_band_measures_do_not_depend_on_the_block(frames, block):
    power = np.random.default_rng(frames).exponential(size=(frames + 2, 90)).astype(np.float32)
    edges = np.array([0, 5, 18, 83])
    earlier, out = power[:2, 3:88].copy(), np.empty((frames, 12), np.float32)
    for first in range(0, frames, block):
        bands.measure_bands(power[2 + first : 2 + first + block], 3, earlier, edges, out[first : first + block])
    for band, (low, high) in enumerate(zip(edges[:-1] + 3, edges[1:] + 3, strict=True)):
        now = power[2:, low:high]
        others = now, power[:-2, low:high], power[2:, low + 2 : high + 2]
        expected = [now.mean(1), *((now * other).mean(1) / now.mean(1) / other.mean(1) for other in others)]
        np.testing.assert_allclose(out[:, band::3], np.transpose(expected), rtol=1e-4)


def test_excess_is_clipped_compressed_and_padded():
    out = excess.scaled_excess(np.float32([[-50, 15, 45, 500]]), np.float32([0, 5, 0, 0]), 0.0, np.ones((2, 6), "f4"))
    np.testing.assert_allclose(out, [[-0.8, 1, 3.1, 4.75, 0, 0], [0] * 6], rtol=1e-6)


@given(st.integers(40, 200))
def test_levelling_takes_off_a_buzz_and_leaves_a_tone(bins):
    levels = np.full((2, bins), excess.NOISE_DB, np.float32)
    levels[:, 20] += 20
    levels[1] += 40
    out = excess.scaled_excess(levels, np.zeros(bins, np.float32), 1.0, np.empty_like(levels))
    np.testing.assert_allclose(out[1], out[0], atol=1e-4)
    assert out[0, 20] > 1.7


def test_gate_finds_a_faint_sweep_and_not_noise():
    found = []
    for power in np.random.default_rng(0).exponential(size=(101, 224, 256)):
        assert gate.tonal_bins(np.float32(10 * np.log10(power)), 4.0, 25.0) == (0, 0)
        power[np.arange(50, 90), np.arange(100, 140)] += 6
        found.append(gate.tonal_bins(np.float32(10 * np.log10(power)), 4.0, 25.0))
    assert all(low < 120 < high for low, high in found)
    low, high = np.median(found, 0)  # how far a path strays beyond the sweep depends on the noise
    assert 95 < low < 120 < high < 160


@given(st.floats(2, 29))
def test_a_gaussian_ridge_is_located_between_bins(centre):
    chance = np.tile(0.9 * np.exp(-0.5 * ((np.arange(32) - centre) / 0.75) ** 2), (8, 1)).clip(1e-8)
    logits = np.log(chance / (1 - chance)).reshape(8, 4, 8).transpose(0, 2, 1).reshape(64, 1, 4)
    points = ridges.find_peaks(np.concatenate([logits, np.full((4, 1, 4), np.arcsinh(2))], dtype="f4"), 0.3, 2, 7)
    assert points[:, ridges.FRAME].tolist() == [2, 3, 4, 5, 6]
    np.testing.assert_allclose(points[:, [ridges.BIN, ridges.SLOPE]], [[centre, 2]] * 5, atol=1e-3)


@given(st.integers(1, 100), st.integers(1, 20), st.sampled_from([-1e-3, 1e-3]))
def test_a_rise_is_found_in_any_row(rows, columns, margin):
    image = np.random.default_rng(rows).normal(size=(rows, columns)).astype(np.float32)
    peak = scipy.ndimage.gaussian_filter(image, SIGMA, mode="nearest", radius=4).max()
    assert regions.rises_anywhere(image, np.full(columns, peak + margin, np.float32), gaussian_taps()) == (margin < 0)


def test_a_join_knows_what_lies_in_its_gap_and_beside_it():
    def level(frames, bin):
        return [(frame, bin) for frame in frames]

    def described(*others):
        places = sorted([*level(range(20), 100), *level(range(31, 50), 100), *others])
        points = np.zeros((len(places), ridges.FIELDS))
        points[:, [ridges.FRAME, ridges.BIN]] = places
        order, offsets = fragments.link_fragments(points)
        pairs, features = joins.candidate_joins(points, order, offsets, 14, 3)
        (row,) = np.flatnonzero((points[order[offsets[pairs]], ridges.BIN] == 100).all(1))
        return features[row]

    hidden, rivals_of_tail, rivals_of_head = 36, 40, 41
    assert not described()[[hidden, rivals_of_tail, rivals_of_head]].any()
    assert described(*level(range(22, 29), 102))[hidden] == 7 / 11
    beside = described(*level(range(31, 60), 108))
    assert beside[rivals_of_tail] > 1 and not beside[[hidden, rivals_of_head]].any()


def test_perceptron():
    normal = np.random.default_rng(0).normal
    features, hidden, output = normal(size=(9, 5)), normal(size=(3, 6)), normal(size=4)
    logits = np.maximum(features @ hidden[:, :-1].T + hidden[:, -1], 0) @ output[:-1] + output[-1]
    np.testing.assert_allclose(perceptron.chances(features, hidden.T.copy(), output), 1 / (1 + np.exp(-logits)))
