import numpy as np
import pytest
import scipy.ndimage
import skimage.filters
import skimage.measure
import skimage.transform
from hypothesis import given
from hypothesis import strategies as st

from fastpam import images
from fastpam_kernels import regions

SHAPES = st.tuples(st.integers(1, 70), st.integers(1, 70))


def noise(shape, seed=0):
    return np.random.default_rng([seed, *shape]).random(shape, np.float32)


@given(SHAPES)
def test_changes_of_scale(shape):
    image = noise(shape)
    power = 10 ** (50 * image - 30)
    np.testing.assert_allclose(images.decibels(power, floor_db=-120), np.maximum(10 * np.log10(power), -120), atol=1e-3)
    np.testing.assert_allclose(images.amplify(image, gain=40), np.log1p(40 * image), rtol=1e-5)
    for exponent in (0.5, 1.7):
        np.testing.assert_allclose(images.gamma(image, exponent=exponent), image**exponent, rtol=1e-5)
    if image.size > 1:
        np.testing.assert_allclose(images.min_max(image), (image - image.min()) / np.ptp(image), atol=1e-6)


def test_silence_nan_and_infinity_have_stated_values():
    faults = [[0, np.nan, np.inf, -np.inf, -1, 100]]
    np.testing.assert_allclose(images.decibels(faults, floor_db=-90), [[-90] * 5 + [20]], atol=1e-3)
    np.testing.assert_allclose(images.min_max(faults), [[1 / 101, 0, 0, 0, 0, 1]], rtol=1e-6)
    assert not images.min_max(np.full((3, 3), 7)).any()
    with np.errstate(invalid="ignore", divide="ignore"):
        np.testing.assert_allclose(images.amplify(faults, gain=1), np.log1p(faults), rtol=1e-6)
        np.testing.assert_allclose(images.gamma(faults), np.sqrt(faults), rtol=1e-6)


def test_an_image_of_no_frames():
    empty = images.spectrogram(np.zeros(100, np.int16))
    assert images.blur(images.min_max(images.decibels(empty))).shape == (0, 513)
    assert images.grow_regions(empty, seed=2, grow=1).shape == (0, 6)


@given(SHAPES, st.floats(0.5, 4))
def test_blur_agrees_with_scipy(shape, sigma):
    image = noise(shape)
    expected = scipy.ndimage.gaussian_filter(image, sigma, mode="nearest", radius=4)
    np.testing.assert_allclose(images.blur(image, sigma=sigma), expected, atol=1e-5)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_blur_spreads_a_bad_pixel_as_scipy_does(fault):
    image = noise((30, 30))
    image[12, 2] = fault
    expected = scipy.ndimage.gaussian_filter(image, 1.7, mode="nearest", radius=4)
    np.testing.assert_allclose(images.blur(image), expected, atol=1e-5)


@given(SHAPES, SHAPES)
def test_resize(shape, new_shape):
    torch = pytest.importorskip("torch")
    image, larger = noise(shape), tuple(np.add(shape, new_shape))
    expected = skimage.transform.resize(image, larger, order=1, mode="edge")
    np.testing.assert_allclose(images.resize(image, shape=larger), expected, atol=1e-5)
    if min(*shape, *new_shape) > 1:
        batch = torch.from_numpy(image)[None, None]
        expected = torch.nn.functional.interpolate(batch, new_shape, mode="bilinear", antialias=True)[0, 0]
        np.testing.assert_allclose(images.resize(image, shape=new_shape), expected, atol=1e-5)


def skimage_regions(image, seed, grow, min_area):
    labels = skimage.measure.label(image > grow)
    return sorted(
        (found.bbox[0], found.bbox[2], found.bbox[1], found.bbox[3], found.area, found.intensity_max)
        for found in skimage.measure.regionprops(labels, np.nan_to_num(image, posinf=2.0**100))
        if found.intensity_max > seed and found.area >= min_area
    )


@given(SHAPES, st.sampled_from([0.25, 0.5, 0.625, 0.75]), st.integers(1, 12), st.integers(1, 20))
def test_regions_agree_with_skimage_whole_and_in_blocks(shape, grow, min_area, block):
    image = noise(shape)
    image[noise(shape, 1) < 0.02], image[noise(shape, 2) < 0.01] = np.nan, np.inf
    expected = skimage_regions(image, 0.9, grow, min_area)
    expected = [(*region[:5], np.inf if region[5] > 1 else region[5]) for region in expected]
    assert sorted(map(tuple, images.grow_regions(image, seed=0.9, grow=grow, min_area=min_area))) == expected
    grower, found = regions.RegionGrower(0.9, min_area), []
    for first in range(0, len(image), block):
        rows = image[first : first + block]
        found.extend(grower.push(regions.find_runs(rows, grow, first), first + len(rows)))
    assert sorted(map(tuple, [*found, *grower.close()])) == expected


def test_regions_cover_what_maad_masks():
    rois = pytest.importorskip("maad.rois")
    image = images.min_max(images.blur(noise((200, 131))))
    mask = rois.create_mask(image, "absolute", bin_h=0.8, bin_l=0.6)
    assert images.grow_regions(image, seed=0.8, grow=0.6)[:, regions.AREA].sum() == mask.sum() > 0


@given(st.integers(1, 50), st.integers(1, 40), st.integers(1, 9))
def test_floor_is_the_lower_quartile_of_cell_means(cells, bins, cell_frames):
    levels = 30 * noise((cells * cell_frames, bins))
    means = np.sort(levels.reshape(cells, cell_frames, bins).mean(1), 0)
    np.testing.assert_allclose(images.noise_floor(levels, cell_frames=cell_frames), means[cells // 4], rtol=1e-5)


@pytest.mark.parametrize("intruder", ["long whistle", "chorus", "dropout", "NaN"])
def test_floor_is_not_dragged(intruder):
    random = np.random.default_rng(0)
    power = random.exponential(size=(1_536, 60))
    clean = images.noise_floor(images.decibels(power))
    if intruder == "long whistle":
        power[300:1_200, 20:23] += 1_000
    elif intruder == "chorus":
        power += 1_000 * (random.random((48, 60)) < 0.5).repeat(32, 0)
    else:
        power[100:1_100] = 0 if intruder == "dropout" else np.nan
    assert np.abs(images.noise_floor(images.decibels(power)) - clean).max() < 2
