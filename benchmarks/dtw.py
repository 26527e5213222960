"""DTW against dtaidistance, and the map of shapes at scale.

    python benchmarks/dtw.py [peer] [paper] [map] [--contours FILE]

``peer`` and ``paper`` run by default, in under a minute. ``map`` takes a few minutes.
The contours are DOLPHINFREE's (Loïc Lehnhoff, MIT licence), as a table of points.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fastpam
from fastpam.formats import read, write

CONTOURS = Path(__file__).parents[2] / "shared/data/dolphinfree/contours.csv.gz"


def timed(work, repeats=1):
    """The last result, and the least wall and CPU seconds."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        result = work()
        times.append([time.perf_counter(), time.process_time()] - start)
    return result, *np.min(times, axis=0)


def peer(found):
    from dtaidistance import dtw

    contours = [freq.copy() for _, freq in found[:: len(found) // 500][:500].contours()]
    for window in (None, 10):
        ours, _, our_s = timed(lambda w=window: fastpam.dtw_matrix(contours, window=w, threads=1), 4)
        theirs, _, their_s = timed(lambda w=window: dtw.distance_matrix_fast(contours, window=w, parallel=False), 2)
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
        print(
            f"{len(contours)} contours of mixed lengths, one thread, window {window}: {our_s:.3f} s against "
            f"dtaidistance's {their_s:.2f} s, {their_s / our_s:.1f}x" + ("" if window else " (target: 8x)")
        )


def paper(found):
    """The selection's level and SNR come from the author's table, which lies beside the contours."""
    from fastpam.analysis import whistle_features

    rules = ["SNR_refined > 10", "signal_dB_refined > -60", "duration_s > 0.2"]
    chosen = whistle_features(found, conditions=arguments.contours.with_name("whistles_features.csv"), where=rules)
    contours = [freq for _, freq in chosen.detections.contours()]
    _, wall_s, cpu_s = timed(lambda: fastpam.dtw_matrix(contours, normalise="range", threads=2))
    print(f"All pairs of {len(contours):,} contours, two threads: {wall_s:.1f} s, {cpu_s:.1f} s of CPU (target: 60 s)")


def large_map(found, count=100_000):
    """The whole command, on real contours that are drawn again with a tilt and jitter of their own."""
    random = np.random.default_rng(0)
    drawn = found[random.choice(np.flatnonzero(found.end_s - found.start_s > 0.2), count)]
    contours = [
        (time_s, freq + np.linspace(0, random.normal(0, 500), len(freq)) + random.normal(0, 50, len(freq)))
        for time_s, freq in drawn.contours()
    ]
    varied = fastpam.Detections.build(drawn.start_s, end_s=drawn.end_s, label="whistle", contours=contours)
    with tempfile.TemporaryDirectory() as folder:
        write(varied, "jsonl", Path(folder) / "whistles.jsonl")
        command = [sys.executable, "-m", "fastpam", "whistles", "shapes", "whistles.jsonl"]
        _, wall_s, _ = timed(
            lambda: subprocess.run([*command, "-o", "map.csv", "--figure", "map.png"], cwd=folder, check=True)
        )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_gb = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(
        f"The map of {count:,} contours: {peak_gb:.2f} GB (target: 2 GB), {wall_s:.0f} s, {usage.ru_utime:.0f} s of CPU"
    )


if __name__ == "__main__":
    cases = {"peer": peer, "paper": paper, "map": large_map}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["peer", "paper"])
    parser.add_argument("--contours", type=Path, default=CONTOURS)
    arguments = parser.parse_args()
    published = read(arguments.contours)
    fastpam.dtw_matrix([[0.0]])  # compiles
    for name in arguments.cases:
        cases[name](published)
