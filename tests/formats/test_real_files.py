"""Files as their users saved them, against their known readings."""

from collections import Counter

import numpy as np
import pytest

from fastpam import formats

AMAR = "AMAR173.4.20190916T061248Z.Table.1.selections.txt"
MULTI_FILE = "Phaethornis multiple sound files.txt"
LABELS = {
    AMAR: {"FS": 554, "Seal": 1, "Unknown": 1, None: 1},
    "7817.230831000000.Table.1.selections.txt": {"CE": 5},
    "EmptyExample.Table.1.selections.txt": {},
    "MSD-0003_20180427_2minstart00.Table.1.selections.txt": {"WOTH": 4, "EATO": 4, "LOWA": 1, None: 1},
    "raven_with_Annotation_col.txt": {"CSWA": 1},
    MULTI_FILE: {None: 11},
    "spinetail.txt": {"SP": 14, "CRER": 4},
    "QX-Dc-FLIP0610-VLA-061015-163500.bin": {"whistle": 1},
    "Qx-Dd-SCI0608-N1-060814-150255.bin": {"whistle": 12},
    "Qx-Dd-SCI0608-Ziph-060817-125009.bin": {"whistle": 404},
    "Qx-Tt-SC03-TAT03-060513-212000.bin": {},
    "sel_07_HICEAS020814-115547_ROCCA.csv": {"whistle": 1},
}


@pytest.fixture
def read(real_data):
    return lambda name: formats.read(real_data / "formats" / name)


@pytest.mark.parametrize("name", LABELS)
def test_labels(read, name):
    assert Counter(read(name).label) == LABELS[name]


def test_raven_keeps_the_digits_of_begin_time(read):
    rows = read("7817.230831000000.Table.1.selections.txt")
    assert (rows.start_s[0], rows.end_s[0]) == (23.376475542, 27.182989759)


def test_raven_joins_the_measurements_of_both_views(read):
    rows = read(AMAR)
    assert rows.start_s[0] == 6.040755253
    assert (rows.extra["Avg Amp (u)"][0], rows.extra["Q1 Freq (Hz)"][0]) == (-27874.8, 140.6)
    assert rows.contour(0)[0][[0, -1]].tolist() == [6.040755253, 9.225566045]


def test_raven_over_several_files_is_timed_within_each(read):
    rows = read(MULTI_FILE)
    assert len(set(rows.file)) == 4
    assert rows.file[3].endswith("Phae.long2.wav")
    assert (rows.start_s[3], rows.end_s[3]) == pytest.approx((0.159598, 0.292169), abs=1e-6)


@pytest.mark.parametrize("name", [AMAR, MULTI_FILE])
def test_raven_round_trip(read, name, tmp_path):
    rows = read(name)
    formats.write(rows, "raven", tmp_path / "again.txt")
    assert formats.read(tmp_path / "again.txt") == rows


def test_audacity(read):
    boxes = read("spinetail.txt")
    first = boxes.start_s[0], boxes.end_s[0], boxes.low_hz[0], boxes.high_hz[0]
    assert first == (0.101385, 0.36752, 6441.064453, 12296.577148)
    intervals = read("405_marron1_June_14_2016_69640887.audacity.txt")
    assert len(intervals) == 61
    assert np.isnan(intervals.low_hz).all()


def test_silbido(read):
    one = read("QX-Dc-FLIP0610-VLA-061015-163500.bin")
    assert (one.start_s[0], one.end_s[0], one.low_hz[0], one.high_hz[0]) == pytest.approx((0.034, 0.192, 10000, 10750))
    many = read("Qx-Dd-SCI0608-Ziph-060817-125009.bin")
    assert len(many.contour_time_s) == 192_457
    assert (many.end_s - many.start_s >= 0.15).sum() == 296
    assert sum((np.diff(times) <= 0).any() for times, _ in many.contours()) == 4


def test_rocca(read):
    rows = read("sel_07_HICEAS020814-115547_ROCCA.csv")
    times, freqs = rows.contour(0)
    assert (len(times), times[1], freqs[0]) == (59, 0.003, 8642.578125)
    assert rows.start_utc[0] == np.datetime64("2002-08-14T11:55:47.079")


def test_graded_labels(real_data):
    tally = Counter()
    for path in (real_data / "recordings").glob("*.labels.json"):
        rows = formats.read(path)
        tally.update(rows.label[rows.extra["grade"] == "clear"] if len(rows) else ())
    assert tally == {"whistle": 71, "pulsed_call": 14, "echolocation": 15}
