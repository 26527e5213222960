"""Every kind of file gives its samples, all of them and nothing else."""

import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from fastpam.audio import find_recordings, open_recording
from fastpam.errors import AudioError
from fastpam_kernels.pcm import unpack_24_bit

SAMPLES = np.random.default_rng(0).integers(-(2**15), 2**15, 20_001).astype(np.int16)
TRAILERS = {
    "nothing": b"",
    "list": b"LIST" + struct.pack("<I", 20) + b"INFOICMT" + struct.pack("<I", 8) + b"comment\0",
    "odd unpadded": b"guan" + struct.pack("<I", 5) + b"GUANO",
    "several": b"bext" + struct.pack("<I", 9001) + b"x" * 9001 + b"\0iXML" + struct.pack("<I", 4) + b"<a/>",
    "unheard of": b"zq01" + struct.pack("<I", 6) + b"maker!",
}


def wav_head(declared):
    return b"RIFF\0\0\0\0WAVEfmt " + struct.pack("<IHHIIHH4sI", 16, 1, 1, 48_000, 96_000, 2, 16, b"data", declared)


def everything(path):
    recording = open_recording(path)
    return recording.read(0, recording.frames)


@pytest.mark.parametrize(
    ("format", "subtype", "endian"),
    [
        *(
            (format, subtype, "FILE")
            for format in ("WAV", "WAVEX", "RF64", "W64", "AIFF")
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        ),
        *(("FLAC", subtype, "FILE") for subtype in ("PCM_S8", "PCM_16", "PCM_24")),
        ("AIFF", "PCM_S8", "FILE"),
        ("AIFF", "PCM_16", "LITTLE"),
        ("WAV", "PCM_24", "BIG"),
        ("WAV", "ULAW", "FILE"),
        ("CAF", "PCM_16", "FILE"),
    ],
)
def test_reads_what_libsndfile_reads(tmp_path, format, subtype, endian):
    path = tmp_path / "a.bin"
    soundfile.write(path, SAMPLES.reshape(-1, 3) / 2**15 * 0.999, 312_500, subtype, endian, format)
    recording = pickle.loads(pickle.dumps(open_recording(path)))
    expected, _ = soundfile.read(path, dtype=recording.dtype)
    assert (recording.sample_rate, recording.channels, recording.frames, recording.faults) == (312_500, 3, 6667, ())
    np.testing.assert_array_equal(recording.read(0, 6667), expected, strict=True)
    np.testing.assert_array_equal(recording.read(1234, 9999), expected[1234:], strict=True)


@pytest.mark.parametrize("trailer", TRAILERS.values(), ids=TRAILERS)
@pytest.mark.parametrize("declared", [40_002, 0, 2000, 40_000, 40_010, 10**9, 2**32 - 1])
def test_a_wrong_size_loses_no_sample_and_metadata_is_not_sound(tmp_path, declared, trailer):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_head(declared) + SAMPLES.tobytes() + trailer)
    np.testing.assert_array_equal(everything(path)[:, 0], SAMPLES)
    assert bool(open_recording(path).faults) == (declared != 40_002)


@pytest.mark.parametrize("trailer", [b"\0" * 100, b"TAG" + b"x" * 125, b"ID3\3\0" + b"x" * 900, b"LIST\xff\0\0\0INFO"])
def test_padding_tags_and_cut_metadata_are_not_sound(tmp_path, trailer):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_head(40_002) + SAMPLES.tobytes() + trailer)
    assert open_recording(path).frames == len(SAMPLES)


def test_filler_before_the_samples_is_passed_over(tmp_path):
    path, head = tmp_path / "a.wav", wav_head(40_002)
    path.write_bytes(head[:36] + bytes(468) + head[36:] + SAMPLES.tobytes())
    np.testing.assert_array_equal(everything(path)[:, 0], SAMPLES)


def test_silence_after_a_stale_size_is_sound(tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_head(100) + bytes(5000) + SAMPLES.tobytes())
    assert open_recording(path).frames == 2500 + len(SAMPLES)


@pytest.mark.parametrize("trailer", [b"", TRAILERS["list"]])
def test_a_size_that_wrapped_past_4_gib(tmp_path, trailer):
    path, frames = tmp_path / "sparse.wav", 2_246_400_000
    with path.open("wb") as file:
        file.write(wav_head(2 * frames % 2**32))
        file.seek(44 + 2 * (frames - len(SAMPLES)))
        file.write(SAMPLES.tobytes() + trailer)
    recording = open_recording(path)
    assert recording.frames == frames
    np.testing.assert_array_equal(recording.read(frames - len(SAMPLES), frames)[:, 0], SAMPLES)
    path.unlink()


@pytest.mark.parametrize(
    ("format", "marker", "skip", "width"), [("RF64", b"ds64", 16, 8), ("W64", b"data", 16, 8), ("AIFF", b"SSND", 4, 4)]
)
def test_other_families_with_a_zero_size(tmp_path, format, marker, skip, width):
    path = tmp_path / "a.bin"
    soundfile.write(path, SAMPLES[:20_000], 48_000, format=format)
    content = bytearray(path.read_bytes())
    place = content.index(marker) + skip
    content[place : place + width] = bytes(width)
    path.write_bytes(content)
    np.testing.assert_array_equal(everything(path)[:, 0], SAMPLES[:20_000])


@pytest.mark.parametrize("declared", [0, 5000, 10**7])
@pytest.mark.parametrize("cut", [0, 1, 9000])
def test_flac_with_a_wrong_length_or_cut_short(tmp_path, declared, cut):
    path, samples = tmp_path / "a.flac", np.tile(SAMPLES, 30)
    soundfile.write(path, samples, 48_000)
    content = bytearray(path.read_bytes())
    content[22:26] = declared.to_bytes(4)
    path.write_bytes(content[: len(content) - cut])
    read = everything(path)[:, 0]
    assert len(read) == {0: len(samples), 1: 146 * 4096, 9000: 145 * 4096}[cut]
    np.testing.assert_array_equal(read, samples[: len(read)])


@pytest.mark.parametrize("suffix", ["flac", "mp3", "ogg"])
def test_compressed_samples_do_not_depend_on_the_order_of_reading(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, 0.5 * np.sin(np.arange(600_000) * 0.3), 48_000)
    recording = open_recording(path)
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(lambda start: recording.read(start, start + 70_001), range(0, 600_000, 70_001)[::-1]))
    whole = np.concatenate(parts[::-1])
    np.testing.assert_array_equal(whole, everything(path))
    np.testing.assert_allclose(whole[:, 0], soundfile.read(path, dtype=recording.dtype)[0], atol=1e-5)


@given(st.binary(max_size=300), st.booleans())
def test_unpacking_24_bits(packed, big_endian):
    triples = [packed[first : first + 3] for first in range(0, len(packed) - 2, 3)]
    expected = [int.from_bytes(triple, "big" if big_endian else "little", signed=True) << 8 for triple in triples]
    assert unpack_24_bit(np.frombuffer(packed, np.uint8), big_endian=big_endian).tolist() == expected


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "FLAC"])
def test_a_damaged_header_gives_samples_or_one_line(tmp_path, format):
    path, random = tmp_path / "a.bin", np.random.default_rng(1)
    soundfile.write(path, SAMPLES[:500], 48_000, format=format)
    clean, refused = np.fromfile(path, np.uint8), 0
    for trial in range(300):
        content = clean[: trial if trial < 100 else None].copy()
        if trial >= 100:
            content[random.integers(0, 100, 2)] = random.choice([0, 1, 127, 255], 2)
        content.tofile(path)
        try:
            assert len(everything(path)) == open_recording(path).frames
        except AudioError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            refused += 1
    assert 40 < refused < 300


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", None, "No such file"),
        ("a.wav", b"", "is empty"),
        ("a.wav", b"Field notes\n" * 20, "is not audio"),
        ("a.wav", wav_head(0) + TRAILERS["list"], "holds no samples"),
        ("a.SUD", b"x", "expand it to WAV"),
    ],
)
def test_refusals(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        open_recording(tmp_path / name)


def test_finding_takes_any_name_once_and_leaves_litter(tmp_path):
    wanted = ["b/c/x.FlAc", "b/Ø [1] 100%*?.WAV", os.fsdecode(b"caf\xe9.flac"), "lone.sud", "z.wav"]
    for name in [*wanted, "._z.wav", "z.sud", "notes.txt", ".Trashes/old.wav"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("wb") as file:
            soundfile.write(file, SAMPLES[:100], 48_000, format="FLAC")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert find_recordings([tmp_path, tmp_path / "z.wav"]) == [tmp_path / name for name in wanted]
    assert [len(everything(tmp_path / name)) for name in wanted[:3]] == [100] * 3
    (tmp_path / "empty").mkdir()
    with pytest.raises(AudioError, match="holds no audio files"):
        find_recordings(tmp_path / "empty")
