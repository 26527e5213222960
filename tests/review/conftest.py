import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from fastapi.testclient import TestClient

from fastpam import Detections, Survey
from fastpam.audio import open_recording
from fastpam.review.app import make_app
from fastpam.survey import database, files, rows

RATE = 48_000
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Bay:
    """Two files of 10 s that touch, with known whistles, and a survey whose predictions have known faults.

    Ids: 1 is right; 2 is noise; 3 and 4 are one whistle in halves; 5 lies 2 kHz too high; 6 is a box of noise;
    7 runs on into the second file; 8 is right, in that file. The whistle at 6.5 s is missed.
    """

    names = ("bay_20240601T000000Z.wav", "bay_20240601T000010Z.wav")
    starts_s = (1.0, 3.5, 5.0, 6.5, 9.7, 13.0)

    def __init__(self, folder):
        self.folder, self.path, self.audio = folder, folder / "survey.db", folder / "audio"
        self.audio.mkdir()
        sound = np.random.default_rng(0).normal(0, 100, 20 * RATE)
        for start_s in self.starts_s:
            phase = np.cumsum(self.freq_hz(np.arange(round(0.6 * RATE)) / RATE)) / RATE
            sound[round(start_s * RATE) :][: len(phase)] += 400 * np.sin(2 * np.pi * phase)
        for name, part in zip(self.names, np.split(sound.astype(np.int16), 2), strict=True):
            soundfile.write(self.audio / name, part, RATE)
        line = self.contour
        contours = [
            line(1),
            line(2.2),
            line(3.5)[:50],
            line(3.5)[70:],
            line(5) + np.array([0, 2000]),
            line(8),
            line(9.7),
            line(3),
        ]
        (start_s, low_hz), (end_s, high_hz) = (
            np.array([end(c, axis=0) for c in contours]).T for end in (np.min, np.max)
        )
        found = Detections.build(
            start_s,
            end_s=end_s,
            low_hz=low_hz,
            high_hz=high_hz,
            label=["whistle"] * 5 + ["echolocation"] + ["whistle"] * 2,
            score=[0.99, 0.51, 0.8, 0.7, 0.6, 0.55, 0.9, 0.95],
            start_utc=np.datetime64("2024-06-01") + ((start_s + np.r_[[0] * 7, 10]) * 1e6).astype("m8[us]"),
            contours=[tuple(contour[: 0 if row == 5 else None].T) for row, contour in enumerate(contours)],
        )
        database.create(self.path, {"labels": ["whistle", "echolocation", "pulsed_call"]})
        with Survey(self.path) as survey, survey.transaction() as connection:
            for name in self.names:
                path = self.audio / name
                cells = files.header_cells(open_recording(path)) | files.place_cells(str(path), survey.folder)
                files.save_file(connection, name, cells | {"fingerprint": files.fingerprint_of(path)})
            rows.store(connection, found, [1] * 7 + [2], span_id=1)

    @staticmethod
    def freq_hz(elapsed_s):
        return 8000 + 5000 * np.sin(np.pi * elapsed_s / 0.75)

    def contour(self, start_s):
        elapsed_s = np.linspace(0, 0.6, 121)
        return np.column_stack([start_s + elapsed_s, self.freq_hz(elapsed_s)])

    def error_hz(self, contour, start_s):
        """How far a contour strays from the whistle that starts there, all of which it must cover."""
        time_s, freq_hz = np.asarray(contour).T
        assert abs(time_s[0] - start_s) < 0.03 and abs(time_s[-1] - start_s - 0.6) < 0.03
        return np.quantile(np.abs(freq_hz - self.freq_hz(time_s - start_s)), 0.95)

    def calls(self, **filters):
        with Survey(self.path) as survey:
            return survey.detections(ids=True, **filters)


class Tab:
    """Asks the server as the page does, and remembers each call's last action."""

    def __init__(self, path, reviewer="ana"):
        self.client = TestClient(make_app(path, "secret", reviewer), base_url="http://127.0.0.1:8000")
        self.versions = {}

    def get(self, route, **values):
        return self._kept(self.client.get(f"/secret/api/{route}", params=values))

    def post(self, route, *ids, **values):
        body = {"file_id": 1, "channel": 1, "calls": [[key, self.versions.get(key, 0)] for key in ids]} | values
        return self._kept(self.client.post(f"/secret/api/{route}", json=body))

    def _kept(self, response):
        answer = response.json()
        self.versions |= {call["id"]: call["action_id"] for call in answer.get("calls", ())}
        return answer


@pytest.fixture
def bay(tmp_path):
    return Bay(tmp_path)


@pytest.fixture
def open_tab():
    return Tab


@pytest.fixture
def tab(bay):
    return Tab(bay.path)


@pytest.fixture
def serve():
    """Starts `fastpam review`, and gives its process and address."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "fastpam", "review", *map(str, arguments), "--no-browser", "--reviewer", "ana"]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("there is no Chromium on PATH to drive the review page in")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=_QUIET)
