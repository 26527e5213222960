"""Against a real scheduler and worker processes on loopback."""

import os
import signal
from contextlib import closing

import numpy as np
import pytest

from fastpam.archive.cluster import Cluster
from fastpam.archive.job import Job
from fastpam.archive.workers import Threads
from fastpam.detection.pipeline import Pipeline
from fastpam.survey.detecting import detect_into

distributed = pytest.importorskip("distributed")


def test_killing_a_worker_midway_changes_no_row(sea, cli, record, contents, tmp_path):
    folder, job = tmp_path / "audio", Job(Pipeline("default"))
    sea.files(folder / "run", sea.samples(120, np.arange(1, 119, 4.9)), 40)
    for number in range(30):
        sea.file(folder / f"{number}.wav", sea.samples(2, [0.5], seed=number))
    detect_into(tmp_path / "local.db", job, folder, Threads(1), record)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}, "memory_limit": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **options) as pool:
        victims = [pool.workers[0].pid]
        record.advance = lambda _: (
            victims and os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        )
        with closing(Cluster(pool.scheduler_address)) as cluster:
            detect_into(tmp_path / "killed.db", job, folder, cluster, record)
        command = cli(
            "detect",
            "audio",
            "--scheduler",
            pool.scheduler_address,
            "-o",
            "command.db",
            cwd=tmp_path,
        )
    assert not victims and not record.failures and command.returncode == 0, command.stderr
    assert len(contents(tmp_path / "local.db")[0]) > 40
    assert contents(tmp_path / "killed.db") == contents(tmp_path / "command.db") == contents(tmp_path / "local.db")
