"""`check` and `new`, and the example plugin, as a method's author meets them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import deconarena

FAULTY = """
class Neighbourly(Exact):
    def predict(self, bulk):
        return super().predict(bulk) - super().predict(bulk).mean()
class Honest(Neighbourly):
    declared = {"independent": False}
class Positional(Exact):
    declared = {"independent": False}
    def predict(self, bulk):
        return super().predict(bulk).cumsum()
class Unseeded(Exact):
    def fit(self, train):
        super().fit(train)
        self.by = np.random.default_rng().random()
    def predict(self, bulk):
        return super().predict(bulk) + self.by
class Forgetful(Unseeded):
    by = 0
    def fit(self, train):
        self.types, self.by = train.cell_types, 1
    def state(self):
        return {"types": self.types}
class Spoils(Exact):
    def predict(self, bulk):
        bulk.values[:, -1] = 0
        return super().predict(bulk)
class Overflows(Exact):
    declared = {"gives": "fractions"}
    def predict(self, bulk):
        return 2 * super().predict(bulk)
"""


@pytest.mark.parametrize(
    ("method", "failed"),
    [
        ("exact", []),
        ("honest", []),
        ("neighbourly", ["one sample", "subsets"]),
        ("positional", ["order"]),
        ("unseeded", ["seed"]),
        ("forgetful", ["save and load"]),
        ("spoils", ["input unchanged"]),
        ("overflows", ["shape"]),
    ],
)
def test_check_finds_each_broken_promise_and_no_other(toy, method, failed):
    table = deconarena.check(method, dataset="one", plugins=[toy(FAULTY)])
    assert table.loc[table["result"] == "failed", "check"].tolist() == failed


def test_the_pytest_helper_and_the_command_fail_with_the_reason(toy, cli):
    with pytest.raises(AssertionError, match="declare independent=False"):
        deconarena.assert_conforms("neighbourly", dataset="one", plugins=[toy(FAULTY)])
    assert "failed" in cli("check", "unseeded", "-d", "one", "--plugin", toy(FAULTY), code=1).stdout


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Builds and installs packages where only this test's subprocesses see them."""

    def install(*folders):
        options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target"]
        subprocess.run(
            [sys.executable, "-m", "pip", "install", *options, tmp_path / "site", *folders],
            check=True,
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
        tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *folders]
        done = subprocess.run(tests, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout

    return install


def test_new_plugins_install_pass_their_tests_and_beat_the_controls(install, cli, tmp_path):
    tasks = ["fractions", "dpeak", "response"]
    install(*(deconarena.new(f"my-{task}", task=task, out=tmp_path / task) for task in tasks))
    cli("run", "demo", *(word for task in tasks for word in ("-m", f"my-{task}")))
    board = deconarena.board(tmp_path / "runs/demo").set_index("method")
    assert board.loc[[f"my-{task}" for task in tasks], "rank"].tolist() == [1, 1, 1]


def test_the_example_plugin_installs_and_runs(install, cli):
    install(Path(__file__).parents[2] / "examples/plugin")
    assert "worst_error" in cli("list", "metrics").stdout
    assert "marker-ratio" in cli("run", "example").stdout


def test_new_overwrites_nothing(write, tmp_path):
    kept = write("mine/pyproject.toml", "precious")
    with pytest.raises(deconarena.InputError, match="not empty"):
        deconarena.new("mine", out=tmp_path / "mine")
    assert kept.read_text() == "precious"
    with pytest.raises(deconarena.InputError, match="taken"):
        deconarena.new("nnls", out=tmp_path / "other")
