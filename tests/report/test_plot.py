import numpy as np
import pytest
import soundfile
from matplotlib.figure import Figure

from fastpam import Detections
from fastpam.errors import AudioError, SettingsError

RATE = 96_000
TIME_S = np.arange(2 * RATE) / RATE
TONE = np.sin(2 * np.pi * 12_000 * TIME_S) * (abs(TIME_S - 1) < 0.2) / 4 + np.random.default_rng(0).normal(
    0, 0.01, len(TIME_S)
)
CALLS = Detections.build(
    [0.8, 1.5], end_s=[1.2, 1.7], label=["whistle", "<b>$"], contours=[([0.8, 1.2], [12_000, 12_000]), ([], [])]
)


def test_calls_lie_on_their_sound_however_the_audio_is_given(tmp_path):
    soundfile.write(tmp_path / "a.wav", TONE, RATE)
    two_files = Detections.concatenate([CALLS.assign(file="b.wav"), CALLS.assign(file="a.wav")])
    ways = [
        (CALLS.assign(file=str(tmp_path / "a.wav")), {}),
        (CALLS, {"audio": TONE, "sample_rate": RATE, "start_s": 0.5, "high_hz": 20_000}),
        (two_files, {"audio": tmp_path, "file": "a.wav"}),
        (two_files, {"audio": tmp_path / "a.wav"}),
    ]
    for calls, options in ways:
        axis = Figure().subplots()
        assert calls.plot(ax=axis, **options) is axis
        axis.figure.draw_without_rendering()
        assert len(axis.lines) == 2 and axis.lines[0].get_xydata().tolist() == [[0.8, 12], [1.2, 12]]
        levels, (left, right, bottom, top) = axis.images[0].get_array(), axis.images[0].get_extent()
        rows, columns = (np.array(np.nonzero(levels > levels.max() - 6)).T + 0.5).T / np.array(levels.shape)[:, None]
        assert left + (right - left) * np.array([columns.min(), columns.max()]) == pytest.approx([0.8, 1.2], abs=0.004)
        assert bottom + (top - bottom) * rows.mean() == pytest.approx(12, abs=0.05)


def test_what_is_missing_is_named():
    with pytest.raises(AudioError, match="name no file"):
        CALLS.plot()
    with pytest.raises(SettingsError, match="choose one"):
        CALLS.assign(file=["a.wav", "b.wav"]).plot()
    with pytest.raises(SettingsError, match="lasts 2 s"):
        CALLS.plot(TONE, sample_rate=RATE, start_s=5)


def test_the_notebook_table_is_short_and_escaped():
    table = CALLS[np.arange(1000) % 2]._repr_html_()
    assert table.count("<tr>") == 22 and "<b>" not in table and "<td>&lt;b&gt;$</td>" in table
    assert "<th>999</th><td>1</td><td>1.500</td>" in table and "2 points" in table and "snr_db" not in table
    assert "start_s" in CALLS[:0]._repr_html_()
