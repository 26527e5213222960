"""However a survey is stopped, moved or added to, it ends as an unbroken run leaves it."""

import os
import random
import shutil
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import fastpam
from fastpam.archive.observer import Observer
from fastpam.detection.spans import detect_span
from fastpam.detections import Detections
from fastpam.errors import AudioError, FormatError
from fastpam.survey import Survey, database, detecting, rows
from fastpam.survey.catalogue import relocate
from fastpam.survey.files import save_file

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="stops a forked child")


@pytest.fixture(scope="module")
def archive(sea, tmp_path_factory):
    """A long file, eight contiguous ones, and duty-cycled ones."""
    folder = tmp_path_factory.mktemp("archive")
    sea.file(folder / "long.wav", sea.samples(200, np.arange(1, 199, 3.3)))
    sea.files(folder / "run", sea.samples(160, np.arange(2, 159, 4.4), seed=1), 20)
    for number in range(10):
        sea.file(folder / "duty" / sea.name(60 * number), sea.samples(3, [1], seed=number))
    return folder


@pytest.fixture(scope="module")
def unbroken(archive, survey_of, contents, tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken") / "survey.db"
    survey_of(path, archive)
    return contents(path)


def in_child(work):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        work()
        os._exit(0)
    except FormatError:
        os._exit(2)
    finally:
        os._exit(1)


def test_a_survey_holds_what_detect_gives(archive, unbroken, roi):
    found, effort, _ = unbroken
    printed = fastpam.detect(archive, preset=roi)
    assert len(found) == 60 + 36 + 10
    assert found == printed.assign(file=[os.path.relpath(name, archive) for name in printed.file])
    assert sorted((start_s, end_s) for _, start_s, end_s, *_ in effort) == [(0, 3)] * 10 + [(0, 20)] * 8 + [(0, 200)]


@needs_fork
def test_twenty_kills(archive, unbroken, survey_of, contents, tmp_path, monkeypatch):
    """Each at a random step of SQLite's, so that they land inside transactions on a machine of any speed."""
    path, chance, connect = tmp_path / "survey.db", random.Random(0), database._connection
    monkeypatch.setattr(detecting, "_COMMIT_EVERY_S", 0)

    def doomed(steps):
        def connection(*arguments, **options):
            opened = connect(*arguments, **options)
            opened.execute("PRAGMA cache_size = 1")  # so that a transaction touches the file before it commits
            opened.set_trace_callback(lambda sql: sql.startswith(("INSERT", "CREATE", "COMMIT")) and step())
            return opened

        def step():
            if next(steps, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)

        database._connection = connection
        survey_of(path, archive, threads=chance.randint(1, 8))

    kills, analysed = 0, set()
    while kills < 20:
        steps = iter(range(chance.randrange(40)))
        status = in_child(lambda steps=steps: doomed(steps))
        assert status in (0, -signal.SIGKILL)
        kills += bool(status)
        if not status:
            assert contents(path) == unbroken
            path.unlink()
        elif database.is_survey(path):
            analysed.add(len(contents(path)[1]))
    survey_of(path, archive)
    assert contents(path) == unbroken and len(analysed) > 3


def test_resuming_inside_a_long_file(archive, survey_of, contents, unbroken, tmp_path, monkeypatch):
    path, saved = tmp_path / "survey.db", []

    def interrupt_at_the_second(*arguments):
        saved.append(arguments)
        if len(saved) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(detecting, "report_failures", interrupt_at_the_second)
        survey_of(path, archive / "long.wav", threads=8)
    assert 0 < survey_of(path, archive / "long.wav").planned_s < 200
    assert contents(path)[0] == unbroken[0][unbroken[0].file == "long.wav"]
    assert survey_of(path, archive / "long.wav").planned_s == 0


@needs_fork
def test_a_full_disk(archive, unbroken, survey_of, contents, tmp_path):
    import resource

    def with_room(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        survey_of(tmp_path / "survey.db", archive)

    assert [in_child(lambda size=size: with_room(size)) for size in (5000, 62_000, 70_000)] == [2, 2, 2]
    survey_of(tmp_path / "survey.db", archive)
    assert contents(tmp_path / "survey.db") == unbroken


def test_new_and_changed_files_and_the_ids_that_decisions_rest_on(sea, survey_of, contents, tmp_path):
    folder, path = tmp_path / "audio", tmp_path / "survey.db"
    samples = sea.samples(40, [5, 12, 19.7, 25, 35])
    sea.files(folder, samples[10 * sea.rate : 20 * sea.rate], 10, first_s=10)
    survey_of(path, folder)
    assert contents(path, ids=True)[0].extra["id"].tolist() == [1, 2]
    paths = sea.files(folder, samples, 10)
    sea.file(paths[-1], sea.samples(10, [8]))
    for number in range(2):
        survey_of(path, folder)
        survey_of(tmp_path / f"fresh{number}.db", folder)
        assert contents(path) == contents(tmp_path / f"fresh{number}.db")
        found = contents(path, ids=True)[0]
        assert len(found) == 5 and found.extra["id"][1] == 1
        sea.file(paths[-1], sea.samples(10, [2]))


@pytest.mark.parametrize("how", ["together", "archive", "copied", "survey"])
def test_moving(sea, survey_of, contents, tmp_path, how):
    folder, path = tmp_path / "old" / "audio", tmp_path / "old" / "survey.db"
    first, _ = sea.files(folder, sea.samples(8, [1, 6]), 4)
    survey_of(path, folder)
    before = contents(path, ids=True)
    if how == "together":
        (tmp_path / "old").rename(tmp_path / "new")
        folder, path = tmp_path / "new" / "audio", tmp_path / "new" / "survey.db"
    elif how == "archive":
        folder = folder.rename(tmp_path / "elsewhere")
        with Survey(path) as survey:
            with pytest.raises(AudioError, match="fastpam relocate"):
                survey.recording(first.name)
            assert relocate(survey, folder) == (2, 0)
    elif how == "copied":
        folder = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    else:
        path = path.rename(tmp_path / "survey.db")
    with Survey(path) as survey:
        assert len(survey.recording(first.name).read(0, 10)) == 10
    assert survey_of(path, folder).planned_s == 0
    assert contents(path, ids=True) == before


def test_files_that_were_cleared_away_keep_their_rows(sea, survey_of, contents, tmp_path):
    folder, path, samples = tmp_path / "audio", tmp_path / "survey.db", sea.samples(20, [2, 7, 12, 17])
    first, _ = sea.files(folder, samples[: 10 * sea.rate], 5)
    survey_of(path, folder)
    first.rename(tmp_path / "away")
    sea.files(folder, samples[10 * sea.rate :], 5, first_s=10)
    for _ in range(2):
        assert survey_of(path, folder).failures == []
        found, effort, _ = contents(path)
        assert len(found) == 4 and [(row[1], row[2], row[-1]) for row in effort] == [(0, 5, None)] * 4
    (tmp_path / "away").rename(first)
    survey_of(path, folder)
    survey_of(tmp_path / "fresh.db", folder)
    assert contents(path) == contents(tmp_path / "fresh.db")


def test_sites_with_the_same_names_stay_apart(sea, survey_of, contents, tmp_path):
    for seed, site in enumerate("ab"):
        sea.file(tmp_path / site / "1.wav", sea.samples(3, [1], seed))
        (tmp_path / site / "2.wav").touch()
        survey_of(tmp_path / "survey.db", tmp_path / site)
    assert list(contents(tmp_path / "survey.db")[0].file) == ["1.wav", "b/1.wav"]


def test_a_bad_file_is_kept_with_its_cause_and_tried_again(sea, survey_of, tmp_path):
    path, bad = tmp_path / "survey.db", tmp_path / "bad.wav"
    bad.touch()
    for _ in range(2):
        assert survey_of(path, tmp_path).failures == [f"{bad}: is empty"]
    with Survey(path) as survey:
        assert survey.file("bad.wav").error.endswith("is empty")
        sea.file(bad, sea.samples(3, [1]))
        assert survey_of(path, tmp_path).failures == []
        assert survey.file("bad.wav").error is None and len(survey.detections()) == 1


def test_any_failure_costs_only_its_span_and_is_tried_again(sea, survey_of, contents, tmp_path, monkeypatch):
    path = tmp_path / "survey.db"
    for duration_s in (2, 3):
        sea.file(tmp_path / f"{duration_s}.wav", sea.samples(duration_s, [1]))

    def short_of_memory(pipeline, source, span, *rest):
        if span[1] == 2:
            raise MemoryError
        return detect_span(pipeline, source, span, *rest)

    with monkeypatch.context() as patch:
        patch.setattr("fastpam.archive.analysis.detect_span", short_of_memory)
        assert "2.wav: could not be analysed (MemoryError())" in survey_of(path, tmp_path).failures[0]
    assert [bool(row[-1]) for row in contents(path)[1]] == [True, False]
    assert survey_of(path, tmp_path).planned_s == 2
    assert [row[-1] for row in contents(path)[1]] == [None, None] and len(contents(path)[0]) == 2


def test_refusals(sea, survey_of, tmp_path):
    path, audio = tmp_path / "survey.db", sea.file(tmp_path / "a.wav", sea.samples(2, []))

    class SecondWriter(Observer):
        def planned(self, audio_s):
            with pytest.raises(FormatError, match="another fastpam"):
                survey_of(path, audio)
            self.tried = True

    assert survey_of(path, audio, observer=SecondWriter()).tried
    with pytest.raises(FormatError, match=r"other settings \(calibration_db was unset, not 170\)"):
        survey_of(path, audio, calibration_db=170)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    for precious in (audio, tmp_path / "other.db"):
        content = precious.read_bytes()
        with pytest.raises(FormatError, match="exists already"):
            survey_of(precious, audio)
        assert precious.read_bytes() == content
    with Survey(path) as survey:
        survey.query("PRAGMA user_version = 99")
    with pytest.raises(FormatError, match="later release"):
        Survey(path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.wav", "other.db", "survey.db"]


def test_chunks_filters_and_contours(tmp_path):
    starts_s = np.repeat(np.arange(10.0), 5)
    found = Detections.build(
        starts_s,
        file="a'; --.wav",
        channel=np.tile(np.arange(1, 6), 10),
        label=["whistle", "=x"] * 25,
        score=np.linspace(0, 1, 50),
        start_utc=np.datetime64("2024-06-01") + starts_s.astype("m8[s]"),
        contours=[(np.arange(row % 4), np.arange(row % 4) + 0.5) for row in range(50)],
    )
    database.create(tmp_path / "survey.db", {})
    with Survey(tmp_path / "survey.db") as survey:
        with survey.transaction() as connection:
            rows.store(connection, found, [save_file(connection, found.file[0], {})] * 50)
        assert all(survey.detections(size=size) == found for size in (1, 3, 5, 7, 50, 51))
        assert max(map(len, survey.chunks(size=7))) == 10
        assert survey.detections(labels="=x", min_score=0.5) == found[(found.label == "=x") & (found.score >= 0.5)]
        assert survey.detections(since="2024-06-01T00:00:02", until="2024-06-01T00:00:04") == found[10:20]
        assert not len(survey.detections(files=["b.wav"]))


def test_the_spectral_average_is_a_density(sea, survey_of, tmp_path):
    survey_of(tmp_path / "survey.db", sea.file(tmp_path / "a.wav", sea.samples(70, [])))
    with Survey(tmp_path / "survey.db") as survey:
        (spectra,) = survey.spectra()
    assert spectra["end_s"].tolist() == [30, 60, 70] and np.isnan(spectra["levels_db"][:, 55:]).all()
    np.testing.assert_allclose(spectra["levels_db"][:2, :55], 10 * np.log10((100 / 2**15) ** 2 / 24_000), atol=1.5)
