import base64
import io
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile
from matplotlib import image
from scipy.stats import binomtest

import fastpam
from fastpam.archive.job import Job
from fastpam.archive.observer import Observer
from fastpam.archive.workers import Threads
from fastpam.errors import FormatError
from fastpam.report import figures, write_report
from fastpam.report.checking import wilson_interval
from fastpam.report.findings import Findings
from fastpam.review import editing
from fastpam.review.importing import import_labels
from fastpam.review.journal import Journal
from fastpam.survey import database
from fastpam.survey.detecting import detect_into

RATE, MARKUP = 48_000, "<script>$x^$"
# Six seconds at each of these times, with so many calls.
CALLS = {"20240601T010000Z": 2, "20240601T020000Z": 0, "20240603T010000Z": 3, "20250101T120000Z": 1}


class Tolerant(Observer):
    def failed(self, message):
        pass


class Page(HTMLParser):
    def __init__(self, survey):
        super().__init__()
        stream, self.tags, self.links, self.text = io.StringIO(), set(), [], ""
        self.notes = write_report(survey, stream)
        self.feed(stream.getvalue())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f"{data}|"


def record(path, calls):
    sound, time_s = np.random.default_rng(0).normal(0, 100, 6 * RATE), np.arange(RATE // 2) / RATE
    for second in range(1, 1 + calls):
        sound[second * RATE :][: len(time_s)] += 1000 * np.sin(2 * np.pi * (12_000 + 4000 * time_s) * time_s)
    soundfile.write(path, sound.astype(np.int16), RATE)


def detected(folder):
    detect_into(folder / "survey.db", Job(fastpam.Pipeline("roi")), [folder / "audio"], Threads(1), Tolerant())
    return folder / "survey.db"


@pytest.fixture
def survey(tmp_path):
    (tmp_path / "audio").mkdir()
    for time, calls in CALLS.items():
        record(tmp_path / "audio" / f"buoy_{time}.wav", calls)
    (tmp_path / "audio" / "broken & lost.wav").write_text("no audio")
    return detected(tmp_path)


def test_hours_without_effort_are_not_silence(survey):
    with fastpam.Survey(survey) as opened:
        found = Findings(opened)
        levels_db = found.timeline.average_db(opened.spectra())
    (calendar,) = found.calendars
    assert calendar.days.astype(str).tolist() == ["2024-06-01", "2024-06-02", "2024-06-03", "NaT", "2025-01-01"]
    np.testing.assert_allclose(calendar.rate("region")[0, :4], [np.nan, 1200, 0, np.nan])
    np.testing.assert_allclose(calendar.rate("region", axis=1), [600, np.nan, 1800, np.nan, 600])
    np.testing.assert_allclose(calendar.rate("region", axis=0)[:4], [np.nan, 1500, 0, np.nan])

    figure, picture = figures.presence(calendar, found.drawn), io.BytesIO()
    figure.savefig(picture, format="png")
    picture.seek(0)
    pixels, place = image.imread(picture)[::-1, :, :3], figure.axes[1].transData.transform
    calls, silent, unknown = (
        pixels[int(y), int(x) - 9 : int(x) + 9] for x, y in place([(0.5, 1.5), (0.5, 2.5), (1.5, 9)])
    )
    assert (silent == 1).all() and calls.mean() < 0.9 and unknown.max() < 0.9 and unknown.std(axis=0).min() > 0.01

    # White noise of that strength, in the band at 4 kHz; the three gaps have no level.
    known = np.isfinite(levels_db[:, 24])
    assert np.diff(known).sum() == 6 and known[found.timeline.calls["region"].any(axis=1)].all()
    assert levels_db[known, 24].mean() == pytest.approx(10 * np.log10((100 / 2**15) ** 2 / (RATE / 2)), abs=1)


def test_the_report_is_whole_and_honours_review(survey):
    with fastpam.Survey(survey) as opened:
        journal = Journal(opened, MARKUP)
        editing.decide(journal, journal.as_seen({1: 0, 2: 0}), "accepted")
        editing.decide(journal, journal.as_seen({3: 0}), "rejected")
        editing.relabel(journal, journal.as_seen({4: 0}), MARKUP)
    page = Page(survey)
    assert "script" not in page.tags and all(link.startswith(("data:image/", "#")) for link in page.links)
    assert "region|4|600|3 of 4|3 of 3|" in page.text and f"{MARKUP}|1|150|1 of 4|1 of 3|" in page.text
    assert "region|6|4 (66.7%)|2|1|1|0|0|0|50% (15 to 85)|" in page.text
    assert "2024-06-01 01:00:06 UTC|2024-06-01 02:00:00 UTC|59.9 min|" in page.text
    assert re.search(r"broken & lost\.wav\|all\|\w", page.text) and str(survey.parent) not in page.text
    assert f"fastpam {fastpam.__version__}" in page.text and "regions.sensitivity|medium|" in page.text
    pictures = [base64.b64decode(link.partition(",")[2]) for link in page.links if link.startswith("data:")]
    assert [picture[:4] == b"\x89PNG" for picture in pictures] == [True] * 4 + [False] * 5


def test_only_the_examples_need_audio(survey, cli):
    shutil.rmtree(survey.parent / "audio")
    done = cli("report", survey)
    assert done.stdout.strip() == str(survey.with_suffix(".html")) and "fastpam relocate" in done.stderr
    html = survey.with_suffix(".html").read_text()
    assert html.count("data:image/png") == 4 and "4 examples could not be drawn" in html
    with pytest.raises(FormatError, match="exists already"):
        write_report(survey, survey.with_suffix(".html"))
    with pytest.raises(FormatError, match="is a survey"):
        write_report(survey, survey, overwrite=True)


def test_surveys_without_times_effort_or_anything(tmp_path):
    (tmp_path / "audio").mkdir()
    record(tmp_path / "audio" / "a.wav", 1)
    text = Page(detected(tmp_path)).text
    assert "No analysed audio has a date" in text and "region|1|600|" in text and "darker is louder" in text
    (tmp_path / "audio" / "a.txt").write_text("1\t1.5\t\n")
    import_labels(tmp_path / "labels.db", tmp_path / "audio" / "a.txt")
    assert "1 label came from other tools (a.txt)" in Page(tmp_path / "labels.db").text
    database.create(tmp_path / "empty.db", {})
    assert "No audio has been analysed" in Page(tmp_path / "empty.db").text


@pytest.mark.parametrize(("right", "count"), [(0, 5), (7, 10), (200, 200)])
def test_wilson_interval(right, count):
    assert wilson_interval(right, count) == pytest.approx(
        binomtest(right, count).proportion_ci(method="wilson"), abs=1e-6
    )
