import time

import pandas as pd
import psutil
import pytest

import deconarena


@pytest.fixture
def run(tmp_path):
    """Runs a toy suite into the test's folder and gives its jobs, by method."""

    def run(plugin, suite="toy", **options):
        deconarena.run(suite, plugins=[plugin], out=tmp_path / "run", **{"jobs": 1} | options)
        return pd.read_parquet(tmp_path / "run/jobs.parquet").set_index("method")

    return run


@pytest.fixture
def until():
    def until(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)

    return until


@pytest.fixture
def dead():
    def dead(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return dead


@pytest.fixture
def hanging(toy, tmp_path):
    """A plugin whose `hang` starts a child and a detached one, notes all three pids, and sleeps."""
    return toy(f"""
        import os, pathlib, subprocess, time
        class Hang(Exact):
            def fit(self, train):
                super().fit(train)
                if os.path.exists("{tmp_path}/release"):
                    return
                child = subprocess.Popen(["sleep", "300"])
                detached = subprocess.check_output(
                    "sleep 300 > /dev/null & echo $!", shell=True, start_new_session=True
                )
                draft = pathlib.Path("{tmp_path}/draft")
                draft.write_text(f"{{os.getpid()}} {{child.pid}} {{int(detached)}}")
                draft.rename("{tmp_path}/pids")
                time.sleep(300)
    """)
