"""Each kernel against a plain oracle, or the CPU's twin that is itself tested against one. No size fills its blocks."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from dtaidistance import dtw
from numpy.testing import assert_allclose, assert_array_equal

import fastpam
from fastpam import images
from fastpam.errors import SettingsError
from fastpam_kernels import bands, excess, gate, moments, ridges

SHAPES = [(1, 1), (1, 131), (9, 3), (67, 45), (259, 17)]
FAULTS = np.float32([[0, np.nan, np.inf, -np.inf, -1, 100]])


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def tiles_of(cupy, levels, floors, rows):
    """``rows`` are each tile's first row, rows, rows behind, own rows and frame."""
    from fastpam_kernels.cuda.tiles import TILE, Tiles

    table = np.array([(*row, number, 0, 0) for number, row in enumerate(rows)], TILE)
    return Tiles(cupy.asarray(levels), cupy.asarray(floors), table)


@pytest.mark.parametrize(
    ("n_fft", "hop", "bins"), [(256, 128, None), (75, 31, range(3, 20)), (640, 700, range(320, 321))]
)
@pytest.mark.parametrize(("dtype", "scale"), [("i2", 2**15), ("i4", 2**31), ("f2", 1), ("f4", 1), ("f8", 1)])
def test_cuda_spectrogram_of_strided_channels(cupy, n_fft, hop, bins, dtype, scale):
    samples = (noise(2, 60_011, 3) * scale / 8).astype(dtype)
    frames = np.lib.stride_tricks.sliding_window_view(samples[:, 5:, 1].astype(float) / scale, n_fft, -1)[:, ::hop]
    expected = np.abs(np.fft.rfft(frames * scipy.signal.get_window("hann", n_fft)))[..., bins or slice(None)] ** 2
    power = fastpam.spectrogram(cupy.asarray(samples)[:, 5:, 1], n_fft=n_fft, hop=hop, bins=bins)
    assert_allclose(power.get(), expected, atol=1e-5 * expected.max())


def test_cuda_spectrogram_fills_out_and_refuses_one_elsewhere(cupy):
    samples, out = noise(5_000), cupy.empty((8, 513), np.float32)
    assert fastpam.spectrogram(cupy.asarray(samples), out=out) is out
    assert_allclose(out.get(), fastpam.spectrogram(samples), atol=0.02)
    assert fastpam.spectrogram(cupy.asarray(samples[:100])).shape == (0, 513)
    for here, there in ((samples, out), (cupy.asarray(samples), out.get())):
        with pytest.raises(SettingsError, match="out is on the device"):
            fastpam.spectrogram(here, out=there)


@pytest.mark.parametrize("shape", SHAPES)
def test_cuda_changes_of_scale(cupy, shape):
    image = np.abs(noise(*shape))
    twin, power = cupy.asarray(image), 10 ** (10 * image - 15)
    expected = np.maximum(10 * np.log10(power), -120)
    assert_allclose(images.decibels(cupy.asarray(power), floor_db=-120).get(), expected, atol=1e-3)
    assert_allclose(images.amplify(twin, gain=40).get(), np.log1p(40 * image), rtol=1e-5)
    for exponent in (0.5, 1.7):
        assert_allclose(images.gamma(twin, exponent=exponent).get(), image**exponent, rtol=1e-5)
    assert_allclose(images.min_max(twin).get(), (image - image.min()) / (np.ptp(image) or 1), atol=1e-6)


def test_cuda_silence_nan_and_infinity_are_as_on_the_cpu(cupy):
    for step in (images.decibels, images.min_max, images.gamma, lambda image: images.amplify(image, gain=1)):
        assert_allclose(step(cupy.asarray(FAULTS)).get(), step(FAULTS), atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_cuda_blur_and_regions(cupy, shape):
    image = noise(*shape)
    expected = scipy.ndimage.gaussian_filter(image, 1.7, mode="nearest", radius=4)
    assert_allclose(fastpam.blur(cupy.asarray(image)).get(), expected, atol=1e-5)
    labels, _ = scipy.ndimage.label(image > 0.6, np.ones((3, 3)))
    regions = [
        (rows.start, rows.stop, columns.start, columns.stop, np.sum(labels == label), image[labels == label].max())
        for label, (rows, columns) in enumerate(scipy.ndimage.find_objects(labels), 1)
    ]
    found = fastpam.grow_regions(cupy.asarray(image), seed=1.5, grow=0.6, min_area=2)
    assert sorted(map(tuple, found)) == sorted(region for region in regions if region[5] > 1.5 and region[4] >= 2)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0)])
def test_cuda_empty_images(cupy, shape):
    image = cupy.zeros(shape, np.float32)
    assert fastpam.blur(image).shape == images.min_max(image).shape == images.decibels(image).shape == shape
    assert not len(fastpam.grow_regions(image, seed=1, grow=0))


@pytest.mark.parametrize("cells", [1, 4, 37, 301])
def test_cuda_noise_floor_leaves_out_silence(cupy, cells):
    levels = 20 * noise(cells * 7, 131)
    levels[7 : 7 * (cells // 3)] = -200
    heard = levels.reshape(cells, 7, -1).mean(axis=1)[levels[::7, 0] > -200]
    floor = images.noise_floor(cupy.asarray(levels), cell_frames=7).get()
    assert_allclose(floor, np.sort(heard, axis=0)[len(heard) // 4], atol=1e-4)
    assert np.isposinf(images.noise_floor(cupy.asarray(np.full((9, 3), -200.0))).get()).all()


@pytest.mark.parametrize("shape", [(1, 1), (13, 50), (151, 7)])
def test_cuda_cropping_and_resizing(cupy, shape):
    from fastpam_kernels.cuda.images import crop_resize

    image, boxes = noise(67, 45), np.array([[0, 67, 0, 45], [5, 6, 44, 45], [30, 61, 7, 20]])
    expected = [images.resize(image[top:bottom, left:right], shape=shape) for top, bottom, left, right in boxes]
    assert_allclose(crop_resize(cupy.asarray(image), boxes, shape).get(), expected, atol=1e-5)
    assert_allclose(images.resize(cupy.asarray(image)[30:61, 7:20], shape=shape).get(), expected[2], atol=1e-5)


def test_cuda_paper_images(cupy):
    from fastpam_kernels.cuda.images import decibels, peak_scaled
    from fastpam_kernels.levels import peak_scaled as on_cpu

    power = 10 ** noise(90, 37)
    power[20], power[21, 3], power[70:] = 0, np.nan, 0
    rows = [(0, 15, 0, 15, 0), (10, 43, 0, 43, 0), (71, 19, 0, 19, 0)]
    tiles = tiles_of(cupy, power, power, rows)._replace(levels=decibels(cupy.asarray(power), -np.inf))
    for range_db, gain in ((30, 1), (200, 25), (60, 0)):
        scaled = peak_scaled(tiles, range_db, gain).levels.get().reshape(3, 43, 37)
        for image, (first, count, *_) in zip(scaled, rows, strict=True):
            assert_allclose(image[:count], on_cpu(power[first : first + count], range_db, gain), atol=1e-4)


@pytest.mark.parametrize(("width", "levelling"), [(5, 0.85), (17, 0.85), (131, 0.85), (131, 0)])
def test_cuda_scaled_excess(cupy, width, levelling):
    from fastpam_kernels.cuda.excess import scaled_excess

    levels, floors = 25 * noise(60, width) + 10, noise(3, width)
    floors[2] = np.inf
    rows = [(0, 23, 0, 19, 0), (15, 13, 4, 9, 19), (30, 27, 4, 19, 0)]
    found = scaled_excess(tiles_of(cupy, levels, floors, rows), (1, 27, width + 3), 4, levelling).get()
    for image, floor, (first, count, behind, *_) in zip(found[:, 0], floors, rows, strict=True):
        expected = np.zeros_like(image)
        excess.scaled_excess(levels[first : first + count], floor, levelling, expected[4 - behind :])
        assert_allclose(image, expected, atol=1e-4)


@pytest.mark.parametrize("width", [3, 127, 301])
def test_cuda_gate(cupy, width):
    from fastpam_kernels.cuda.ridges import tonal_bins

    pictures = 0.3 * noise(5, 41, width)
    for picture, slope in zip(pictures[1:], (0, 1, -2, 0.5), strict=True):
        picture[np.arange(41), (width // 2 + slope * np.arange(41)).astype(int) % width] += 0.8
    expected = [gate.tonal_bins(picture, 0.4, 2.5) for picture in pictures]
    assert expected[0] == (0, 0) != expected[1]
    assert_array_equal(tonal_bins(cupy.asarray(pictures), 0.4, 2.5), expected)


def test_cuda_ridge_points(cupy):
    from fastpam_kernels.cuda.ridges import find_points

    output, levels, floors = 2 * noise(3, 68, 5, 19) - 4, 10 * noise(80, 149) + 8, noise(3, 149)
    rows, ranges = [(0, 32, 0, 24, 0), (16, 29, 8, 21, 24), (50, 13, 8, 5, 480)], [(0, 176), (16, 96), (144, 152)]
    tiles = tiles_of(cupy, levels, floors, rows)
    points, offsets = find_points(cupy.asarray(output), np.array(ranges), 0.25, tiles, 8, 4, 320)
    for number, ((first, count, behind, length, frame), (low, high)) in enumerate(zip(rows, ranges, strict=True)):
        expected = ridges.find_peaks(output[number, :, :, low // 8 : high // 8].copy(), 0.25, 8, 8 + length)
        expected[:, ridges.FRAME] += frame - 8
        expected[:, ridges.BIN] += 4 + low
        ridges.measure_points(expected, levels[first : first + count], floors[number], frame - behind, 4, 320)
        assert_allclose(points[offsets[number] : offsets[number + 1]], expected, atol=1e-4)
    assert points[:, ridges.FRAME :].any(axis=0).all()


def test_cuda_band_levels(cupy):
    from fastpam_kernels.cuda.moments import band_levels

    power, edges = noise(67, 53) ** 2, np.array([0, 4, 9, 30, 51])
    power[10], power[20, 5], power[30, 40] = 0, np.nan, np.inf
    ratios = np.empty((67, 16), np.float32)
    bands.measure_bands(power, 0, np.zeros((2, 53), np.float32), edges, ratios)
    assert_allclose(band_levels(cupy.asarray(power), edges).get(), images.decibels(ratios), atol=1e-3)


def test_cuda_moments(cupy):
    from fastpam_kernels.cuda.moments import find_moments

    output, levels, floors = noise(2, 9, 3, 8), 10 * noise(90, 20), noise(2, 20)
    rows = [(0, 56, 0, 40, 0), (24, 43, 16, 27, 40)]
    found = find_moments(cupy.asarray(output), 0.4, tiles_of(cupy, levels, floors, rows), 16, 8, slice(1, 6))
    for label, (heard, offsets) in enumerate(found):
        assert 0 < len(heard) < 9
        for number, (first, _, behind, length, frame) in enumerate(rows):
            own = levels[first + behind :][:length]
            expected = moments.find_moments(output[number, 2:], label, 0.4, own, floors[number], 8, 1, 6)
            expected[:, :2] += frame
            assert_allclose(heard[offsets[number] : offsets[number + 1]], expected, rtol=1e-5)


@pytest.mark.parametrize("window", [None, 1, 3, 20])
def test_cuda_dtw(cupy, monkeypatch, window):
    monkeypatch.setattr("fastpam_kernels.cuda.dtw.PAIRS_AT_ONCE", 150)
    monkeypatch.setattr("fastpam_kernels.cuda.dtw.WORK_CELLS", 5_000)
    rng = np.random.default_rng(0)
    contours = [rng.normal(size=length).cumsum() for length in [1, 1, 15, 16, 17, 32, 33, *rng.integers(2, 90, 22)]]
    expected = dtw.distance_matrix_fast(contours, window=window, parallel=False, use_pruning=False)
    assert_allclose(fastpam.dtw_matrix(contours, window=window, device="cuda"), expected, rtol=1e-12)
    options = {"window": window, "per_point": True, "normalise": "range", "dtype": np.float32}
    found = fastpam.dtw_matrix(map(cupy.asarray, contours), **options)
    assert found.dtype == np.float32
    assert_allclose(found, fastpam.dtw_matrix(contours, **options), rtol=1e-4)


def test_cuda_launch_refuses_arrays_that_a_kernel_would_misread(cupy):
    from fastpam_kernels.cuda.images import gamma

    for image in (cupy.zeros((4, 4), np.float64), cupy.zeros((4, 4), np.float32)[:, ::2]):
        with pytest.raises(TypeError, match="C-ordered float"):
            gamma(image, 2)
