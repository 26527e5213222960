"""Reviews and reports a survey of a million detections: `python benchmarks/review.py`.

Half a year of files are all one simulated minute. The page's times need Playwright, and Chromium on PATH.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile

import fastpam
from fastpam.audio import open_recording
from fastpam.review import queries
from fastpam.survey import Survey, database, files, rows

OPEN_S, NEXT_S, REPORT_S = 1, 0.1, 30
ROWS, ROWS_A_FILE, FILE_S, EVERY_S, RATE = 1_000_000, 125, 60, 1800, 96_000
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# From the key going down until the next call's spectrogram is on the canvas.
_NEXT = """key => new Promise(done => {
    const canvas = document.getElementById("canvas"), before = canvas.dataset.shown, began = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    (function wait() {
        const shown = canvas.dataset.shown;
        shown && shown !== before ? done((performance.now() - began) / 1000) : requestAnimationFrame(wait);
    })();
})"""


def make_survey(path: Path, count: int = ROWS) -> None:
    """One file's rows are copied in SQL to the others, with their times and scores changed."""
    audio, random = path.with_suffix(".wav"), np.random.default_rng(0)
    soundfile.write(audio, np.resize(fastpam.simulate(1, seconds=10, sample_rate=RATE).samples, FILE_S * RATE), RATE)
    start_s, is_whistle = np.sort(random.uniform(0, FILE_S - 1, ROWS_A_FILE)), np.arange(ROWS_A_FILE) % 2 == 0
    line = np.linspace(0, 0.5, 60)
    calls = fastpam.Detections.build(
        start_s,
        end_s=start_s + 0.5,
        low_hz=8000,
        high_hz=12_000,
        label=np.where(is_whistle, "whistle", "echolocation"),
        contours=[
            (first + line, 8000 + 8000 * line) if own else ((), ())
            for first, own in zip(start_s, is_whistle, strict=True)
        ],
    )
    database.create(path, {"labels": ["whistle", "echolocation"]})
    with Survey(path) as survey:
        survey.query("PRAGMA cache_size = -1000000")
        with survey.transaction() as connection:
            cells = files.header_cells(open_recording(audio)) | files.place_cells(str(audio), survey.folder)
            connection.execute("INSERT INTO spans (id) VALUES (1)")
            for number in range(count // ROWS_A_FILE):
                start = datetime(2024, 5, 1, tzinfo=UTC) + timedelta(seconds=number * EVERY_S)
                cells |= {"start": start.isoformat(), "segments": json.dumps([[0, FILE_S * RATE, start.isoformat()]])}
                file_id = files.save_file(connection, f"mooring/6338.{start:%y%m%d%H%M%S}.wav", cells)
                start_us = int(start.timestamp()) * 10**6
                connection.execute("INSERT INTO effort VALUES (1, ?, 0, ?, ?, NULL, NULL)", (file_id, FILE_S, start_us))
                for first_s in range(0, FILE_S, 30):
                    spectrum = random.normal(-90, 2, 67).astype("<f2").tobytes()
                    stretch = (file_id, first_s, first_s + 30, start_us + first_s * 10**6, spectrum)
                    connection.execute("INSERT INTO spectra VALUES (1, ?, ?, ?, ?, NULL, ?)", stretch)
            rows.store(connection, calls, [1] * ROWS_A_FILE)
            copied = (
                f"FROM effort CROSS JOIN detections AS own LEFT JOIN contours USING (id) WHERE own.id <= {ROWS_A_FILE}"
            )
            new_id = f"effort.file_id * {ROWS_A_FILE} + own.id"
            connection.execute(
                "INSERT INTO detections (id, span_id, file_id, channel, start_s, end_s, low_hz, high_hz, label, score,"
                " start_utc)"
                f" SELECT {new_id}, 1, effort.file_id, 1, own.start_s, own.end_s, low_hz, high_hz, label,"
                f" 0.5 + ({new_id}) * 7919 % 501 / 1e3, effort.start_utc + CAST(own.start_s * 1e6 AS INTEGER) {copied}"
            )
            connection.execute(f"INSERT INTO contours SELECT {new_id}, contour {copied} AND contour NOTNULL")
            connection.execute("UPDATE detections SET superseded = 1 WHERE span_id IS NULL")


def time_queries(path: Path) -> None:
    cases = {"time": {}, "lowest": {}, "highest": {"label": "whistle"}, "label": {"min_score": 0.9}, "random": {}}
    with Survey(path) as survey:
        for order, wanted in cases.items():
            began = time.perf_counter()
            ids, _ = queries.page(survey, queries.Filter(state="unreviewed", **wanted), order, None, 96)
            print(f"  listing {len(ids)} calls by {order} {wanted or ''}: {1e3 * (time.perf_counter() - began):.0f} ms")


def time_page(path: Path, chromium: str) -> None:
    from playwright.sync_api import sync_playwright

    began = time.perf_counter()
    server = subprocess.Popen([sys.executable, "-m", "fastpam", "review", path, "--no-browser"], stdout=subprocess.PIPE)
    try:
        address = server.stdout.readline().decode().strip()
        print(f"  address printed after {time.perf_counter() - began:.2f} s")
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=chromium, args=_QUIET).new_page()
            for visit in ("while the server starts", "from the running server"):
                began = time.perf_counter()
                page.goto(address)
                page.wait_for_selector(".tile[data-drawn]")
                first_s = time.perf_counter() - began
                page.wait_for_selector(".tile:not([data-drawn])", state="detached")
                all_s = time.perf_counter() - began
                print(f"  page {visit}: first spectrogram {first_s:.2f} s, all {all_s:.2f} s (target {OPEN_S} s)")
                page.wait_for_timeout(1500)
            page.evaluate(_NEXT, "e")
            for key, name in (("ArrowRight", "next detection"), ("a", "accept, store, and next detection")):
                times_s = [(page.wait_for_timeout(400), page.evaluate(_NEXT, key))[1] for _ in range(10)]
                middle, worst = 1e3 * statistics.median(times_s), 1e3 * max(times_s)
                print(f"  {name}: median {middle:.0f} ms, worst {worst:.0f} ms (target {1e3 * NEXT_S:.0f} ms)")
    finally:
        server.kill()
        server.communicate()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "survey.db"
        make_survey(path)
        print(f"{ROWS:,} detections")
        time_queries(path)
        if chromium := shutil.which("chromium") or shutil.which("google-chrome"):
            time_page(path, chromium)
        else:
            print("  the page is not timed: there is no Chromium on PATH")
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "fastpam", "report", path], check=True, stdout=subprocess.DEVNULL)
        megabytes = path.with_suffix(".html").stat().st_size / 1e6
        print(f"  report: {time.perf_counter() - began:.1f} s (target {REPORT_S} s), {megabytes:.1f} MB")


if __name__ == "__main__":
    main()
