"""Start times, zones, and which files continue which."""

import csv
import struct
from datetime import datetime, timedelta

import numpy as np
import pytest

from fastpam.audio import Clock, open_recording
from fastpam.audio.names import time_in_name
from fastpam.audio.runs import join, pieces_of
from fastpam.errors import SettingsError

RATE = 1000


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def write(path, samples=RATE, metadata=b"", rate=RATE):
    samples = np.zeros(samples, np.int16) if isinstance(samples, int) else samples
    path.parent.mkdir(parents=True, exist_ok=True)
    format = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, rate, 2 * rate, 2, 16))
    path.write_bytes(chunk(b"RIFF", b"WAVE" + format + metadata + chunk(b"data", samples.tobytes())))
    return path


def moment(text):
    return datetime.fromisoformat(text) if text else None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("6338.170724120000.wav", "2017-07-24T12:00:00"),
        ("2001.201101120000.wav", "2020-11-01T12:00:00"),
        ("RBW6661_20200102_030405.wav", "2020-01-02T03:04:05"),
        ("RBW6661_200102-030405.wav", "2020-01-02T03:04:05"),
        ("AMAR173.4.20190916T061248Z.wav", "2019-09-16T06:12:48Z"),
        ("AMAR_20140913T084017.774Z.wav", "2014-09-13T08:40:17.774Z"),
        ("S4A_0+1_20171121$143444.wav", "2017-11-21T14:34:44"),
        ("20240903_193130T.WAV", "2024-09-03T19:31:30"),
        ("SOCAL_E_63_EN_180315_234230.x.wav", "2018-03-15T23:42:30"),
        ("20190102T030405_4e8fa3_2.0dB.wav", "2019-01-02T03:04:05"),
        ("NRS11_20191231_235960.flac", "2020-01-01T00:00:00"),
        ("DUB_20200623_000152_885.wav", "2020-06-23T00:01:52.885"),
        ("channelA_2021-10-11_13-11-09.wav", "2021-10-11T13:11:09"),
        ("site_20200102_030405-01.wav", "2020-01-02T03:04:05"),
        ("site_20200102_030405Zanzibar.wav", "2020-01-02T03:04:05"),
        ("site_20200231_030405.wav", None),
        ("67416073.wav", None),
        ("a_2359-02012015.wav", None),
    ],
)
def test_names(name, expected):
    named = time_in_name(name)
    assert (named and named.start) == moment(expected)


def test_the_name_fixtures(real_data):
    with (real_data / "formats" / "FileNameParsingFixtures.csv").open() as file:
        for row in csv.DictReader(file):
            expected = (row["ExpectedDateTime"] + row["ExpectedTzOffset"]).replace("01T24", "02T00")
            named = time_in_name(row["Filename"])
            assert (named and named.start) == moment(expected), row["Filename"]


@pytest.mark.parametrize(
    ("name", "rate", "channels", "frames", "start"),
    [
        ("audiomoth_gps.wav", 48_000, 1, 95_999, "2024-05-28T10:00:00Z"),
        ("aru_1.wav", 32_000, 1, 96_000, None),
        ("stereo.wav", 44_100, 2, 5, None),
        ("DUB_20200623_000152_885.wav", 384_000, 1, 5322, "2020-06-23T00:01:52.885"),
        ("Blue_whale.wav", 1000, 1, 11_168, None),
        ("channelA_2021-10-11_13-11-09.wav", 48_000, 1, 1_443_840, "2021-10-11T13:11:09"),
        ("67416073.210610033655.flac", 8000, 1, 2_400_137, "2021-06-10T03:36:54Z"),
        ("AudiomothNoBatCalls.WAV", 250_000, 1, 26_272, "2024-09-03T19:31:30+01:00"),
        ("0166_20240531_223911.wav", 312_500, 1, 1_260_544, "2024-05-31T22:39:11"),
        ("multichannel_220925_223450.wav", 48_000, 3, 480_000, "2022-09-25T22:34:50"),
    ],
)
def test_real_files(real_data, name, rate, channels, frames, start):
    found = open_recording(real_data / "formats" / name)
    assert (found.sample_rate, found.channels, found.frames, found.start) == (rate, channels, frames, moment(start))


def test_a_real_triggered_recording_lasts_its_ten_seconds(real_data):
    recording = open_recording(real_data / "formats" / "AudiomothNoBatCalls.WAV")
    assert (recording.time_at(recording.duration_s) - recording.start).total_seconds() == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize(
    ("stem", "start", "source"),
    [
        ("67416073.210610034155", "2021-06-10T03:41:54Z", "SoundTrap log"),
        ("67411977.171215195605", "2017-12-15T19:56:05", "name"),
    ],
)
def test_real_soundtrap_logs(real_data, tmp_path, stem, start, source):
    (tmp_path / f"{stem}.log.xml").symlink_to(real_data / "formats" / f"{stem}.log.xml")
    recording = open_recording(write(tmp_path / f"{stem}.wav"))
    assert (recording.start, recording.start_source) == (moment(start), source)


@pytest.mark.parametrize("written", ["2021-06-10T03:36:54", "6/10/2021 3:36:54 AM", "10/06/2021 03:36:54"])
def test_a_soundtrap_log_outranks_the_local_time_in_the_name(tmp_path, written):
    (tmp_path / "7.210610053654.log.xml").write_text(
        '<ST>\0<CFG ID="12"><SUFFIX> dwv </SUFFIX></CFG><CFG ID="4"><SRC ID="3" /><SUFFIX> wav </SUFFIX></CFG>'
        f'<PROC_EVENT ID="4">\r\n<WavFileHandler SamplingStartTimeUTC="{written}"/></PROC_EVENT>'
        '<PROC_EVENT ID="12"><WavFileHandler SamplingStartTimeUTC="2021-06-10T03:36:55"/>'
    )
    recording = open_recording(write(tmp_path / "7.210610053654.wav"), Clock("+05:00"))
    assert recording.start == moment("2021-06-10T03:36:54Z")


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        (
            "20000101_000000.wav",
            chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"Recorded at 19:31:30 03/09/2024 (UTC-3:30)")),
            "2024-09-03T23:01:30Z",
        ),
        (
            "20000101_000000.wav",
            chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2024-05-31 22:39:11.5-4:00\n"),
            "2024-06-01T02:39:11.5Z",
        ),
        ("20240531T223912Z.wav", chunk(b"guan", b"Timestamp: 2024-05-31T22:39:11"), "2024-05-31T22:39:11Z"),
        ("a.wav", chunk(b"bext", bytes(320) + b"2011-05-2010:27:11"), "2011-05-20T10:27:11"),
        ("20000101_000000.wav", chunk(b"bext", bytes(320) + b"2011-05-2010:27:11"), "2000-01-01T00:00:00"),
        ("a.wav", chunk(b"bext", bytes(320) + b"0000-00-0000:00:00"), None),
    ],
)
def test_headers(tmp_path, name, metadata, expected):
    assert open_recording(write(tmp_path / name, metadata=metadata)).start == moment(expected)


@pytest.mark.parametrize(
    ("name", "zone", "expected"),
    [
        ("20240701_120000.wav", None, "2024-07-01T12:00:00"),
        ("20240701_120000.wav", "utc", "2024-07-01T12:00:00Z"),
        ("20240701_120000.wav", "UTC-3:30", "2024-07-01T15:30:00Z"),
        ("20240701_120000.wav", "Europe/Oslo", "2024-07-01T10:00:00Z"),
        ("20240701_120000Z.wav", "Europe/Oslo", "2024-07-01T12:00:00Z"),
        ("20241027_023000.wav", "Europe/Oslo", "2024-10-27T02:30:00"),
        ("20240331_023000.wav", "Europe/Oslo", "2024-03-31T02:30:00"),
    ],
)
def test_a_zone_is_never_guessed(tmp_path, name, zone, expected):
    recording = open_recording(write(tmp_path / name), Clock(zone))
    assert recording.start == recording.segments[0].start == moment(expected)
    assert bool(recording.faults) == bool(zone and not recording.start.tzinfo)


def test_name_patterns(tmp_path):
    path = write(tmp_path / "buoy (3) 02-Jan-2020 at 03h04.wav")
    assert open_recording(path, Clock(None, "(*) %d-%b-%Y at %Hh%M")).start == moment("2020-01-02T03:04")
    assert open_recording(write(tmp_path / "20060.1200.wav"), Clock(None, "%y%j.%H%M")).start == moment(
        "2020-02-29T12:00"
    )
    assert "does not fit" in open_recording(path, Clock(None, "%Y%m%d%H")).faults[0]
    for wrong in (
        {"name_pattern": "%H%M"},
        {"name_pattern": "%Y%m%d%H%Q"},
        {"timezone": "Mars/Olympus"},
        {"timezone": "../x"},
    ):
        with pytest.raises(SettingsError):
            Clock(**wrong)


@pytest.mark.parametrize("version", [1, 2])
def test_xwav_segments_keep_their_own_times(tmp_path, version):
    floats = bytes(4 * (version == 2))
    entries = [
        struct.pack("<6BHIIIIB7x", 18, 3, 15, 23, minute, second, 250, 0, 2000, 0, RATE, 1)
        for minute, second in [(0, 0), (0, 1), (20, 0)]
    ]
    harp = struct.pack("<B35xH18x", version, 3) + floats + b"".join(entry + floats for entry in entries)
    recording = open_recording(write(tmp_path / "A_000101_000000.x.wav", 3000, chunk(b"harp", harp)), Clock("UTC"))
    assert recording.segments == (
        (0, 2000, moment("2018-03-15T23:00:00.25Z")),
        (2000, 1000, moment("2018-03-15T23:20:00.25Z")),
    )
    assert recording.time_at(2.5) == moment("2018-03-15T23:20:00.75Z")
    assert len(join(pieces_of(recording, "a"), Clock())) == 2


@pytest.mark.parametrize(
    ("names", "frames", "joined"),
    [
        (["a_20200101_000000.wav", "a_20200101_000010.wav"], 10_000, True),
        (["a_20200101_000000.wav", "a_20200101_000010.wav"], 10_017, True),
        (["a_20200101_000000.wav", "a_20200101_000010.wav"], 9500, False),
        (["a_20200101_000000.wav", "a_20200101_000010.wav"], 12_000, False),
        (["a_20200101_000000.wav", "a_20200101_000501.wav"], 300_017, True),
        (["a_20200101_000000.wav", "a_20200101_000501.wav"], 300_000, False),
        (["a_20200101_000000.wav", "b_20200101_000010.wav"], 10_000, False),
        (["2020/01/01/20200101_235950.wav", "2020/01/02/20200102_000000.wav"], 10_000, True),
        (["site1/20200101_000000.wav", "site2/20200101_000010.wav"], 10_000, False),
        (["1.wav", "2.wav"], 10_000, False),
    ],
)
def test_which_files_are_joined(tmp_path, names, frames, joined):
    recordings = [open_recording(write(tmp_path / name, frames)) for name in reversed(names)]
    assert len(join([piece for one in recordings for piece in pieces_of(one, "")], Clock())) == 2 - joined


def test_a_run_reads_across_its_files(tmp_path):
    samples, midnight = np.arange(3 * RATE, dtype=np.int16), datetime(2020, 1, 1)
    paths = [
        write(tmp_path / f"{midnight + timedelta(0, n):%Y%m%d_%H%M%S}.wav", part)
        for n, part in enumerate(np.split(samples, 3))
    ]
    (run,) = join([piece for path in paths for piece in pieces_of(open_recording(path), path.name)], Clock())
    for start, stop in [(0, 3000), (999, 2001), (1000, 2000), (2500, 9000), (5, 5)]:
        np.testing.assert_array_equal(run.read(start, stop)[:, 0], samples[start:stop])
