"""The record of a wrapper, and what it can tell of a program before running it."""

# Unlike Path.is_file, isfile says no to any text that is no path, and in a closed folder.
# ruff: noqa: PTH113

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os.path import isfile
from pathlib import Path
from typing import Any

from deconarena import InputError, Method, Program

#: `{name}` stands for a file or a setting, and `{{name}}` for the text `{name}`.
PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{([A-Za-z_]\w*)\}")
R_INSTALL = "Install R: apt install r-base-core, or see https://cran.r-project.org"
_PLAIN_WORD = re.compile(r"\w[\w-]*", re.ASCII)
_CODE = {"command", "function", "script", "rscript", "packages", "arguments", "files", "output"}
_NEEDS = {
    **dict.fromkeys(("reference", "labels", "donors", "profiles"), "reference"),
    **dict.fromkeys(("mixtures", "truth"), "mixtures"),
}
_SCRIPTS = {".py", ".r", ".jl", ".m", ".sh", ".pl", ".rb", ".js"}


class Wrapper(Method):
    """A method whose declared settings may name code to run.

    Settings in brackets are also stored in model files, which may be a stranger's. So they can be
    numbers, switches and plain words, and never say what runs.
    """

    def using(self, settings: Mapping[str, Any]) -> Method:
        for key, value in settings.items():
            plain = isinstance(value, str) and _PLAIN_WORD.fullmatch(value)
            if key in _CODE or not (plain or value is None or isinstance(value, int | float)):
                raise InputError(
                    f"{self.name}[{key}]: only numbers, switches and plain words can be set in "
                    "brackets. Put code and files in a [[method]] table of a TOML file"
                )
        return super().using(settings)


def placeholders(value: Any) -> list[str]:
    """The names in braces, in any text within `value`."""
    found = (match[2] for text in _texts(value) for match in PLACEHOLDER.finditer(text))
    return list(dict.fromkeys(filter(None, found)))


def for_command(method: Method, settings: Mapping[str, Any]) -> Method:
    """The record with what its command needs."""
    words = settings.get("command")
    if not (isinstance(words, list) and words and isinstance(words[0], str)):
        return method  # The constructor says what is wrong.
    program = sys.executable if words[0] == "{python}" else words[0]
    advice = "Make it executable, or put its interpreter first" if isfile(program) else ""
    return _running(method, program, R_INSTALL if program == "Rscript" else advice, words)


def for_r(method: Method, settings: Mapping[str, Any]) -> Method:
    """The record with what its R function needs."""
    return _running(
        method, settings.get("rscript", "Rscript"), R_INSTALL, settings.get("arguments")
    )


def _running(method: Method, program: str, advice: str, words: Any) -> Method:
    settings = dict(method.settings)
    needs = [_NEEDS[name] for name in placeholders(words) if name in _NEEDS]
    # The cache checks every file that a setting names.
    settings["mentioned"] = _mentioned([Path(text) for text in _texts(settings)])
    return replace(
        method,
        needs=tuple(dict.fromkeys([*method.needs, *needs])),
        programs=[Program(program, str(settings.get("install", advice)))],
        settings=settings,
    )


def _mentioned(paths: list[Path]) -> list[str]:
    """What lies beside the scripts among `paths` and is named in them, such as their modules."""
    found = [path for path in paths if path.is_absolute()]
    for script in found:
        if script.suffix.lower() not in _SCRIPTS or not isfile(script):
            continue
        text = script.read_text(errors="replace")
        names, words = set(re.findall(r"[\w.-]+", text)), set(re.findall(r"\w+", text))
        for near in sorted(set(script.parent.iterdir()) - set(found)):
            module = near.suffix == script.suffix or isfile(near / "__init__.py")
            data = near.suffix and isfile(near)
            if (module and near.stem in words) or (data and near.name in names):
                found.append(near)
    return sorted(set(map(str, found)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
