import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    os.environ["DECONARENA_DATA"] = str(SHARED / "data")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds the public data and the golden outputs."""
    if not (SHARED / "data").is_dir():
        reason = "needs the public data and golden outputs in ../shared"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return SHARED


@pytest.fixture
def write(tmp_path):
    """`write(name, text)` makes a file in the test's folder and gives its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


@pytest.fixture
def cli(tmp_path):
    """`cli(*words, code=0)` runs the real program in the test's folder and checks its exit code."""

    def cli(*words, code=0):
        command = [sys.executable, "-m", "deconarena", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return cli


@pytest.fixture
def toy(write):
    """`toy(source)` writes a plugin of toy datasets, with each class in `source` as a method."""
    head = (Path(__file__).parent / "toy_plugin.py").read_text()
    return lambda source="", name="toy.py": write(name, head + "\n\n" + textwrap.dedent(source))
