"""`new`: an installable plugin to start from."""

import importlib.util
import os
import re
from collections.abc import Iterable
from pathlib import Path

from deconarena.contract.records import DEFAULT_TASK
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError
from deconarena.formats.atomic import write_text

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "deconarena-{name}"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = ["deconarena"]

[project.entry-points.deconarena]
{name} = "{package}"

[tool.hatch.build.targets.wheel]
packages = ["{package}"]
"""
_REGISTRATION = '''\
"""Registers the method. Every deconarena command imports this file, so keep it light."""

from deconarena import Method, hookimpl


@hookimpl
def deconarena_methods():
    return [
        Method(
            "{name}",
            task="{task}",
            build="{package}.method:Starter",
            description="Say in one line what it does",
{declared}        )
    ]
'''
_TEST = """\
from deconarena import assert_conforms


def test_it_keeps_its_declarations():
    assert_conforms("{name}")
"""
_README = """\
# {name}

A deconarena method for the `{task}` task. The code is in `{package}/method.py`.

```sh
pip install -e . pytest
pytest
deconarena run demo -m {name}
```
"""


def new(
    name: str,
    *,
    task: str = DEFAULT_TASK,
    out: str | os.PathLike[str] | None = None,
    plugins: Iterable[Plugin] = (),
) -> Path:
    """Write a plugin package with the task's starter method under `name`, and give its folder."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(f'"{name}": use letters, digits and hyphens, as in my-method')
    registry, folder = Registry(plugins), Path(out or name)
    starter = registry.task(task).starter
    if (
        starter is None
        or (found := importlib.util.find_spec(str(starter.build).split(":")[0])) is None
    ):
        raise InputError(f"the task {task} has no starter method")
    package = f"deconarena_{name.lower().replace('-', '_')}"
    if importlib.util.find_spec(package) or any(m.name == name for m in registry.all("method")):
        raise InputError(f'"{name}" is taken by an installed method or package; choose another')
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty; give --out a new folder")
    declared = {"needs": list(starter.needs), "unit": starter.unit, "gives": starter.gives}
    lines = "".join(f"            {k}={v!r},\n" for k, v in declared.items() if v).replace("'", '"')
    words = {"name": name, "package": package, "task": task, "declared": lines}
    files = {
        "pyproject.toml": _PROJECT,
        "README.md": _README,
        f"{package}/__init__.py": _REGISTRATION,
        f"tests/test_{package}.py": _TEST,
    }
    for path, template in files.items():
        write_text(folder / path, template.format(**words))
    write_text(folder / package / "method.py", Path(str(found.origin)).read_text(encoding="utf-8"))
    return folder
