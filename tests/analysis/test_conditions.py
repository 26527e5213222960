import numpy as np
import pytest

from fastpam import Detections
from fastpam.analysis import whistle_features
from fastpam.errors import FormatError

FILES = ["north/6338.170724120000.wav", "north/6338.170724120000.wav", "south/6338.170724120000.wav", "south/b.wav"]
STARTS = np.array([1, 30, 1, 1])
MOMENTS = np.datetime64("2017-07-24T12:00") + np.array([1, 30, 3601, 7201], "m8[s]")


@pytest.fixture
def states(tmp_path):
    def join(text, clock="start_utc"):
        (tmp_path / "conditions.csv").write_text(text, encoding="utf-8")
        contours = [([start, start + 1], [9000, 9500]) for start in STARTS]
        found = Detections.build(STARTS, file=FILES, contours=contours, id=[1, 2, 3, 4], **{clock: MOMENTS})
        return "".join(whistle_features(found, conditions=tmp_path / "conditions.csv").table["state"].fillna("-"))

    return join


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,state\n6338.170724120000,a\nB.FLAC,b\n", "aaab"),
        ("File name;state\n\nD:\\data\\north\\6338.170724120000.wav;a\nnorth/b.wav;b\n", "aa--"),
        ("ID,file,state\n4,6338.170724120000.wav,a\n1,b,b\n", "aaab"),
        ("id,state\n2,a\n4,b\n", "-a-b"),
        ("file,start_s,end_s,state\n6338.170724120000,0,30,a\n6338.170724120000,30,60,b\n", "aba-"),
        (
            "start_utc,end_utc,state\n2017-07-24 12:00,2017-07-24 12:00:30,a\n24/07/2017 13:00,24/07/2017 15:00,b\n",
            "a-bb",
        ),
        ("Start,End,state\n2017-07-24T14:00+02:00,2017-07-24T15:00+02:00,a\n", "aa--"),
        ("start_utc,end_utc,state\n2017-07-23,2017-07-24,a\n", "aaaa"),
        ("file,state\nb,b\nb.wav,b\n", "---b"),
    ],
)
def test_joins(states, text, expected):
    assert states(text) == expected


def test_times_without_a_zone_meet_the_recorders_clock(states):
    assert states("start,end,state\n2017-07-24 12:00,2017-07-24 13:00,a\n", clock="start_clock") == "aa--"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site,state\nx,a\n", "needs a column 'file'"),
        ("file,state\nother.wav,a\n", "no whistle matches"),
        ("file,state\nb.wav,a\nb.wav,b\n", "different conditions"),
        ("start_utc,end_utc,state\n2017-07-24,2017-07-25,a\n2017-07-24 13:00,2017-07-25,b\n", "different conditions"),
        ("start,end,state\n2017-07-24 12:00,2017-07-24 13:00,a\n", "state no zone"),
        ("start_utc,end_utc,state\n01/07/2017 12:00,02/07/2017 13:00,a\n", "which is the day"),
        ("start_utc,end_utc,state\n2017-07-26,2017-07-24,a\n", "ends before it starts"),
        ("start_utc,end_utc,state\n2017-07-24,,a\n", "no end_utc"),
        ("start_utc,end_utc,state\n42940.5,42940.6,a\n", "holds numbers"),
        ("start_s,end_s,state\n0,60,a\n", "no column 'file'"),
    ],
)
def test_doubt_is_refused(states, text, cause):
    with pytest.raises(FormatError, match=f"conditions.csv: .*{cause}"):
        states(text)
