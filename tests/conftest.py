import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from fastpam.cli.compiling import NOTICE

# No deadline, because a kernel's first call compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Other people's recordings, which are kept beside the repository and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in a process of its own, as a user does."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "fastpam", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, **{"text": True} | options)
        # Whether kernels compile depends on which tests ran before.
        notice = f"{NOTICE}\n" if isinstance(done.stderr, str) else f"{NOTICE}\n".encode()
        done.stderr = done.stderr.replace(notice, notice[:0])
        return done

    return run
