"""Exports a survey of a million detections to CSV: `python benchmarks/export.py`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_S, ROWS, ROWS_A_FILE, POINTS = 10, 1_000_000, 1000, 60


def make_survey(path: Path, count: int) -> None:
    """Half are whistles with contours. No value is rounded, which is the most work for a writer."""
    import numpy as np

    from fastpam import Detections
    from fastpam.survey import Survey, database, files, rows

    random = np.random.default_rng(0)
    is_whistle = np.arange(ROWS_A_FILE) % 2 == 0
    database.create(path, {})
    with Survey(path) as survey, survey.transaction() as connection:
        for number in range(count // ROWS_A_FILE):
            start_s = np.sort(random.uniform(0, 300, ROWS_A_FILE))
            calls = Detections.build(
                start_s,
                end_s=start_s + random.random(ROWS_A_FILE),
                low_hz=random.uniform(4000, 9000, ROWS_A_FILE),
                high_hz=random.uniform(9000, 20000, ROWS_A_FILE),
                label=np.where(is_whistle, "whistle", "echolocation"),
                score=random.random(ROWS_A_FILE),
                snr_db=random.uniform(5, 40, ROWS_A_FILE),
                start_utc=np.datetime64("2024-05-31") + ((300 * number + start_s) * 1e6).astype("timedelta64[us]"),
                contour_offsets=np.r_[0, np.cumsum(is_whistle * POINTS)],
                contour_time_s=random.random(is_whistle.sum() * POINTS),
                contour_freq_hz=random.random(is_whistle.sum() * POINTS),
            )
            file_id = files.save_file(connection, f"mooring/6338.{number:012}.wav", {})
            rows.store(connection, calls, [file_id] * ROWS_A_FILE)


def measure(folder: Path, count: int) -> tuple[float, float, float]:
    """Seconds on the clock and of the processor, and peak megabytes, of the whole command."""
    survey, table = folder / f"{count}.db", folder / f"{count}.csv"
    # In a process of its own, because a child starts with its parent's peak memory.
    subprocess.run([sys.executable, __file__, survey, str(count)], check=True)
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "fastpam", "export", survey, "-o", table])
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    with table.open() as stream:
        assert status == 0 and sum(1 for _ in stream) == count + 1
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    print(f"Target: {ROWS:,} detections to CSV in {TARGET_S} s, in flat memory")
    with tempfile.TemporaryDirectory() as folder:
        for count in (ROWS // 10, ROWS):
            seconds, processor_s, megabytes = measure(Path(folder), count)
            print(f"{count:>9,} detections: {seconds:.1f} s ({processor_s:.1f} s of processor), {megabytes:.0f} MB")


if __name__ == "__main__":
    make_survey(Path(sys.argv[1]), int(sys.argv[2])) if len(sys.argv) > 1 else main()
