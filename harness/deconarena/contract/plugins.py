"""Loading one plugin: an installed module or a Python file."""

import hashlib
import importlib
import pkgutil
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from deconarena.contract import hooks
from deconarena.contract.records import Dataset, Method, Metric, Suite, Task

KINDS: dict[str, type] = {
    "method": Method,
    "dataset": Dataset,
    "suite": Suite,
    "metric": Metric,
    "task": Task,
}
#: Modules that plugin files imported from their own folders.
_helpers: set[str] = set()


@dataclass(frozen=True)
class Entry:
    """A record and its origin: a module's name, a file's absolute path, or empty for neither."""

    record: Any
    origin: str = ""


def entries(origin: str) -> list[Entry]:
    """What the module or Python file `origin` registers. Raises whatever importing it raises."""
    with redirect_stdout(sys.stderr):  # A plugin's chatter must not end up among results.
        is_file = Path(origin).is_absolute()
        plugin = _run_file(Path(origin)) if is_file else pkgutil.resolve_name(origin)
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        if not manager.get_hookcallers(plugin):
            raise TypeError("it has no function marked @hookimpl")
        found = []
        for kind, expected in KINDS.items():
            hook = f"{hooks.PROJECT}_{kind}s"
            for records in getattr(manager.hook, hook)():
                for record in records:
                    if not isinstance(record, expected):
                        raise TypeError(f"{hook} must give {expected.__name__}s, not {record!r}")
                    found.append(Entry(record, origin))
    return found


def _run_file(path: Path) -> ModuleType:
    """Run a file afresh, with its folder on the import path as a script's would be."""
    folder = str(path.parent)
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    # Two plugins may each have their own helper module of one name.
    while _helpers:
        sys.modules.pop(_helpers.pop(), None)
    importlib.invalidate_caches()
    name = f"deconarena_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    before, writing = set(sys.modules), sys.dont_write_bytecode
    # Python trusts a .pyc whose source has the same size and second, so an edit could be missed.
    sys.dont_write_bytecode = True
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = writing
        for new in sys.modules.keys() - before:
            source = Path(getattr(sys.modules[new], "__file__", None) or "/")
            top = path.parent / new.partition(".")[0]
            if source == top.with_suffix(".py") or source.is_relative_to(top):
                _helpers.add(new)
    return module
