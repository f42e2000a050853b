"""The built wheel holds all that the product needs."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_has_every_file_and_runs_outside_the_checkout(tmp_path):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir"]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *options, tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    for folder in ("harness", "plugins", "datasets"):
        files = [file for file in (ROOT / folder).rglob("*") if file.is_file()]
        wanted = [f.relative_to(ROOT / folder) for f in files if "__pycache__" not in f.parts]
        assert [file for file in wanted if not (site / file).is_file()] == []
    program = (
        "import deconarena; print(deconarena.__file__); "
        "print(deconarena.run(datasets=['demo-even'], methods=['nnls']).method[0])"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment
    )
    assert printed.decode().split() == [str(site / "deconarena/__init__.py"), "nnls"]
