import array
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import fastpam
from fastpam_kernels import stft

FULL_SCALE = {"int16": 2**15, "int32": 2**31, "float32": 1}


def oracle(samples, n_fft, hop):
    window = scipy.signal.get_window("hann", n_fft)
    frames = [samples[at : at + n_fft] * window for at in range(0, len(samples) - n_fft + 1, hop)]
    return np.abs(np.fft.rfft(np.reshape(frames, (-1, n_fft)))) ** 2


def assert_close(ours, expected):
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-6 * expected.max(initial=0))


@given(st.integers(2, 300), st.integers(1, 400), st.integers(0, 3_000), st.sampled_from(list(FULL_SCALE)), st.data())
def test_any_size_type_and_band(n_fft, hop, length, dtype, data):
    samples = (np.random.default_rng(length).uniform(-1, 1, length) * FULL_SCALE[dtype]).astype(dtype)
    low = data.draw(st.integers(0, n_fft // 2))
    bins = range(low, data.draw(st.integers(low + 1, n_fft // 2 + 1)))
    expected = oracle(samples / FULL_SCALE[dtype], n_fft, hop)
    assert_close(fastpam.spectrogram(samples, n_fft=n_fft, hop=hop), expected)
    whole = fastpam.spectrogram(samples, n_fft=n_fft, hop=hop)
    assert_close(fastpam.spectrogram(samples, n_fft=n_fft, hop=hop, bins=bins), whole[:, bins.start : bins.stop])


def test_agrees_with_scipy_over_many_blocks():
    samples = np.random.default_rng(0).standard_normal(700_001).astype(np.float32)
    transform = scipy.signal.ShortTimeFFT(scipy.signal.get_window("hann", 1024), 512, fs=1)
    ours = fastpam.spectrogram(samples, n_fft=1024, hop=512)
    assert_close(ours, transform.spectrogram(samples, p0=1, p1=len(ours) + 1).T)


def test_silence_and_clipping():
    assert not fastpam.spectrogram(np.zeros(5_000, np.int16)).any()
    clipped = np.where(np.arange(5_000) % 50 < 25, 32_767, -32_768).astype(np.int16)
    assert_close(fastpam.spectrogram(clipped), oracle(clipped / 32_768, 1024, 512))


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_bad_sample_spoils_only_its_frames(fault):
    samples = np.random.default_rng(0).standard_normal(8_192).astype(np.float32)
    samples[3_000] = fault
    assert np.flatnonzero(~np.isfinite(fastpam.spectrogram(samples)).all(1)).tolist() == [4, 5]


def test_views_buffers_and_leading_axes():
    stereo = np.random.default_rng(0).integers(-9_000, 9_000, (6_000, 2), np.int16)
    stereo.flags.writeable = False
    expected = fastpam.spectrogram(stereo[:, 1].copy())
    for samples in (stereo[:, 1], stereo[:, 1].astype(">i2"), array.array("h", stereo[:, 1])):
        np.testing.assert_array_equal(fastpam.spectrogram(samples), expected)
    out = np.empty((2, *expected.shape), np.float32)
    assert fastpam.spectrogram(stereo.T, out=out) is out
    np.testing.assert_array_equal(out[1], expected)


def test_a_strided_input_is_not_copied_whole():
    samples = np.zeros((4_000_000, 2), np.float32)[:, 0]
    out = fastpam.spectrogram(samples)
    tracemalloc.start()
    fastpam.spectrogram(samples, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 4


@pytest.mark.parametrize(
    "options", [{"n_fft": 1}, {"n_fft": 64.5}, {"hop": 0}, {"bins": range(600)}, {"out": np.empty((3, 513))}]
)
def test_bad_arguments_are_named(options):
    with pytest.raises(fastpam.FastpamError, match=next(iter(options))):
        fastpam.spectrogram(np.zeros(2_048, np.float32), **options)


def test_runs_on_scipy_without_pyfftw(monkeypatch):
    monkeypatch.setattr(stft, "_fftw", lambda: None)
    samples = np.random.default_rng(0).standard_normal(9_000).astype(np.float32)
    assert_close(fastpam.spectrogram(samples), oracle(samples, 1024, 512))


def test_works_with_no_writable_cache_and_leaves_pyfftw_usable():
    program = """
import numba.core.caching, numpy
def refuse(self): raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
import fastpam
print(fastpam.spectrogram(numpy.ones(1024, numpy.float32))[0, 0])
import pyfftw
print(pyfftw.builders.fft(numpy.ones(4))()[0].real)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.split() == ["262144.0", "4.0"], result.stderr
