"""Shards and a real Dask scheduler, on loopback, give the local run's leaderboard."""

import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import deconarena


def results(board):
    return board.drop(columns=["seconds", "peak_mb"]).sort_values("method", ignore_index=True)


def test_merged_shards_equal_the_whole_run(toy, tmp_path):
    options = {"plugins": [toy()], "jobs": 1}
    whole = deconarena.run("toy-cv", out=tmp_path / "whole", **options)
    first = deconarena.run("toy-cv", out=tmp_path / "parts", shard="1/2", **options)
    with pytest.raises(deconarena.InputError, match="shards 2 of 2 have not finished"):
        deconarena.merge(tmp_path / "parts")
    second = deconarena.run("toy-cv", out=tmp_path / "parts", shard="2/2", **options)
    assert sorted([len(first), len(second)]) == [4, 5]
    pd.testing.assert_frame_equal(results(deconarena.merge(tmp_path / "parts")), results(whole))


@pytest.fixture
def scheduler(tmp_path, until):
    file, quiet = tmp_path / "scheduler.json", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask"]
    started = [
        subprocess.Popen(
            [*dask, "scheduler", *local, "--port", "0", "--scheduler-file", file], **quiet
        )
    ]
    try:
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            words = ["worker", address, *local, "--nthreads", "1", "--no-nanny"]
            started.append(subprocess.Popen([*dask, *words], **quiet))
        yield address, started[1:]
    finally:
        for process in reversed(started):
            process.kill()
            process.wait()


def test_a_dask_run_equals_the_local_run_even_when_a_worker_is_killed(toy, scheduler, tmp_path):
    address, workers = scheduler
    plugin = toy(f"""
        import ctypes, os, psutil, time
        class Unlucky(Exact):
            def fit(self, train):
                super().fit(train)
                worker = psutil.Process().parent().parent()
                ours = worker.pid in {[w.pid for w in workers]}
                if ours and not os.path.exists("{tmp_path}/done"):
                    open("{tmp_path}/done", "w").close()
                    worker.kill()
                    time.sleep(60)
        class Segfaults(Exact):
            def fit(self, train):
                ctypes.string_at(0)
    """)
    local = deconarena.run("toy-all", plugins=[plugin], out=tmp_path / "local", jobs=1)
    options = {"plugins": [plugin], "out": tmp_path / "dask", "scheduler": address}
    pd.testing.assert_frame_equal(results(deconarena.run("toy-all", **options)), results(local))
    assert sum(worker.poll() == -signal.SIGKILL for worker in workers) == 1
    deconarena.run("toy-all", **options)
    jobs = pd.read_parquet(tmp_path / "dask/jobs.parquet")
    assert jobs["cached"].equals(jobs["status"] == "ok")


def test_a_job_on_a_worker_ends_when_the_harness_is_killed(
    hanging, scheduler, tmp_path, until, dead
):
    words = [
        "run",
        "toy",
        "--plugin",
        hanging,
        "--scheduler",
        scheduler[0],
        "--out",
        tmp_path / "run",
    ]
    harness = subprocess.Popen([sys.executable, "-m", "deconarena", *words])
    until((tmp_path / "pids").exists)
    os.kill(harness.pid, signal.SIGKILL)
    harness.wait()
    until(lambda: all(map(dead, (tmp_path / "pids").read_text().split())))
    assert all(worker.poll() is None for worker in scheduler[1])
