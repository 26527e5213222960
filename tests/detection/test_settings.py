import numpy as np
import pytest

import fastpam
from fastpam import FastpamError, Pipeline


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "belgua"}, "did you mean 'beluga'"),
        ({"preset": "absent.toml"}, "absent.toml: cannot read"),
        ({"settings": {"whistles.min_duraton_s": 1}}, "did you mean 'whistles.min_duration_s'"),
        ({"settings": {"whisles.model": "x"}}, "did you mean 'whistles'"),
        ({"settings": {"whistles.min_duration_s": "long"}}, "whistles.min_duration_s must be a number"),
        ({"settings": {"regions.sensitivity": "hihg"}}, "did you mean 'high'"),
        ({"settings": {"regions.grow_db": 30}}, "over the seed threshold"),
        ({"settings": {"whistles.model": "calls"}}, "is a classifier"),
        ({"band_hz": (9_000, 2_000)}, "from a lower to a higher"),
        ({"min_score": 80}, "from 0 to 1"),
        ({"min_score": float("nan")}, "min_score must be a number"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(FastpamError, match=message):
        Pipeline(**options)


def test_a_preset_of_ones_own_as_notepad_saves_it(tmp_path):
    path = tmp_path / "Mine.TOML"
    path.write_bytes(b'\xef\xbb\xbf[regions]\r\nsensitivity = "High"\r\nband_hz = [5000, 9000]\r\n')
    assert (
        Pipeline(path).settings
        == Pipeline("roi", band_hz=(5e3, 9e3), settings={"regions.sensitivity": "high"}).settings
    )


@pytest.mark.parametrize(("preset", "rate"), [("default", 16_000), ("paper-roi", 32_000), ("roi", 0), ("roi", 1e9)])
def test_a_rate_that_the_preset_cannot_serve(preset, rate):
    with pytest.raises(FastpamError, match="rate"):
        Pipeline(preset).stream(sample_rate=rate)


def test_a_stream_refuses_what_it_would_misread():
    stream = Pipeline("roi").stream(sample_rate=48_000)
    stream.push(np.zeros(100, np.int16))
    for block, message in [
        (np.zeros(100, np.float32), "began with int16"),
        (np.zeros((100, 2), np.int16), "shape"),
        (b"\0\0", "frombuffer"),
        ([1, 2], "list"),
    ]:
        with pytest.raises(FastpamError, match=message):
            stream.push(block)
    stream.flush()
    with pytest.raises(FastpamError, match="flushed"):
        stream.push(np.zeros(100, np.int16))


def test_every_public_name_imports():
    assert all(callable(getattr(fastpam, name)) for name in fastpam.__all__)
