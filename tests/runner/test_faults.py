"""Each fault, in real processes, costs its own job and nothing else."""

import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import deconarena

FAULTY = """
import ctypes, os, signal, subprocess, sys, time
class Raises(Exact):
    def fit(self, train):
        print("about to fail")
        raise RuntimeError("no luck")
class Segfaults(Exact):
    def fit(self, train):
        ctypes.string_at(0)
class Exits(Exact):
    def fit(self, train):
        os._exit(0)
class Parricide(Exact):
    def fit(self, train):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
class Nan(Exact):
    def predict(self, bulk):
        return super().predict(bulk) * np.nan
class Short(Exact):
    def predict(self, bulk):
        return super().predict(bulk).iloc[1:]
class Transposed(Exact):
    def predict(self, bulk):
        return super().predict(bulk).T
class Nothing(Exact):
    def predict(self, bulk):
        return None
class Strangers(Exact):
    def predict(self, bulk):
        return super().predict(bulk).add_prefix("x")
class Greedy(Exact):
    def fit(self, train):
        self.kept = np.ones(60_000_000)
        time.sleep(60)
class GreedyChild(Exact):
    def fit(self, train):
        subprocess.run([sys.executable, "-c", "import time; x = b'1' * 2**29; time.sleep(60)"])
class Needy(Exact):
    declared = {"needs": ["reference"]}
"""


def test_each_fault_gets_its_status_and_spares_the_rest(toy, cli, tmp_path):
    done = cli("run", "toy", "--plugin", toy(FAULTY), "--memory", 0.3, "--out", "run", code=1)
    jobs = pd.read_parquet(tmp_path / "run/jobs.parquet").set_index("method")
    assert jobs["status"].to_dict() == {
        **dict.fromkeys(["exact", "prior-mean", "random"], "ok"),
        "raises": "error",
        **dict.fromkeys(["segfaults", "exits", "parricide"], "crashed"),
        **dict.fromkeys(["nan", "short", "transposed", "nothing", "strangers"], "invalid"),
        **dict.fromkeys(["greedy", "greedychild"], "out_of_memory"),
        "needy": "skipped",
    }
    assert jobs.loc["raises", "message"] == "RuntimeError: no luck"
    assert "Segmentation fault" in jobs.loc["segfaults", "message"]
    assert "transposed" in jobs.loc["transposed", "message"]
    assert "about to fail" in (tmp_path / "run" / jobs.loc["raises", "log"]).read_text()
    assert "about to fail" not in done.stdout + done.stderr
    assert deconarena.board(tmp_path / "run")["method"].iloc[0] == "exact"


def test_a_hung_job_is_stopped_with_all_that_it_started(hanging, run, tmp_path, dead):
    jobs = run(hanging, timeout=3)
    assert jobs.loc["hang", "status"] == "timeout"
    assert (jobs.drop("hang")["status"] == "ok").all()
    assert all(map(dead, (tmp_path / "pids").read_text().split()))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_leaves_no_process_and_resumes(ending, hanging, run, tmp_path, until, dead):
    words = ["run", "toy", "--plugin", hanging, "--jobs", "1", "--out", tmp_path / "run"]
    harness = subprocess.Popen(
        [sys.executable, "-m", "deconarena", *words],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    until((tmp_path / "pids").exists)
    os.killpg(harness.pid, ending)
    assert harness.wait(60) != 0
    until(lambda: all(map(dead, (tmp_path / "pids").read_text().split())))
    with pytest.raises(deconarena.InputError, match="has not finished"):
        deconarena.board(tmp_path / "run")
    (tmp_path / "release").touch()
    jobs = run(hanging)
    assert (jobs["status"] == "ok").all()
    assert jobs.loc[["exact", "hang"], "cached"].tolist() == [True, False]


def test_a_worker_holds_no_truth_no_real_id_and_no_other_jobs_state(toy, run):
    plugin = toy("""
        import builtins, gc, os
        class Spoils(Exact):
            def predict(self, bulk):
                builtins.left_behind = True
                bulk.values[:] = 0
                return super().predict(bulk)
        class Looks(Exact):
            def predict(self, bulk):
                assert not hasattr(builtins, "left_behind") and bulk.values.all()
                gc.unfreeze()
                indexes = [o for o in gc.get_objects() if isinstance(o, pd.Index)]
                ids = {str(label) for index in indexes for label in index}
                assert "two-0" in ids and "one-0" not in ids
                assert not np.array_equal(bulk.values, cohort("one").input.values), "not shuffled"
                return super().predict(bulk)
    """)
    jobs = run(plugin)
    assert jobs.loc["looks", "status"] == "ok", jobs.loc["looks", "message"]


def test_cores_are_divided_between_jobs(toy, run, monkeypatch):
    monkeypatch.setattr("deconarena.runner.session.cores", lambda: 6)
    plugin = toy("""
        import os
        class Tells(Exact):
            def fit(self, train):
                raise ValueError(os.environ["OMP_NUM_THREADS"] + os.environ["NUMBA_NUM_THREADS"])
    """)
    assert run(plugin, methods=["tells"], jobs=2).loc["tells", "message"] == "ValueError: 33"


def test_two_processes_on_one_folder_run_each_job_once(toy, tmp_path):
    plugin = toy(f"""
        class Counts(Exact):
            def fit(self, train):
                super().fit(train)
                with open("{tmp_path}/calls", "a") as calls:
                    calls.write("x")
    """)
    words = ["run", "toy-all", "--plugin", plugin, "--jobs", "1", "--out", tmp_path / "run"]
    both = [subprocess.Popen([sys.executable, "-m", "deconarena", *words]) for _ in range(2)]
    assert [process.wait(300) for process in both] == [0, 0]
    assert (tmp_path / "calls").read_text() == "xxx"
    assert deconarena.board(tmp_path / "run")["rank"].notna().all()


def test_a_folder_of_other_files_is_left_alone(toy, write, tmp_path):
    kept = write("thesis/logs/chapter.txt", "mine")
    with pytest.raises(deconarena.InputError, match="not empty and is not a run"):
        deconarena.run("toy", plugins=[toy()], out=tmp_path / "thesis")
    assert list((tmp_path / "thesis").rglob("*.*")) == [kept]


def test_compiling_a_kernel_is_not_counted_as_a_methods_time(toy, run):
    source = """
    import time
    import numba.extending
    def slow(): ...
    @numba.extending.overload(slow)
    def _():
        time.sleep(2)
        return lambda: 1
    class Compiles(Exact):
        def fit(self, train):
            super().fit(train)
            numba.njit(lambda: slow())()
    """
    job = run(toy(source), methods=["compiles"]).loc["compiles"]
    assert (job["status"], job["fit_seconds"] < 2) == ("ok", True)
