"""The files that a job's answer came from, so that a cached answer is never stale.

A job notes every module that it imports and every file that it reads. The plugin's own files and
deconarena's are marked by content. A library is marked by the size and time of its top module,
which any reinstall changes.
"""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from deconarena.formats.downloads import cache_folder, file_digest

ABSENT, UNSETTLED = "absent", "changed while in use"
_STAMP = "stamp:"
_WRITING = os.O_WRONLY | os.O_RDWR


def mark(path: str, *, by_content: bool = True) -> str:
    """What identifies a file's present state; for a folder, that of all the files in it."""
    file = Path(path)
    try:
        if by_content and file.is_dir():
            from deconarena.formats.store import digest

            inside = sorted(p for p in file.rglob("*") if p.is_file() and p.suffix != ".pyc")
            return digest([[str(p.relative_to(file)), file_digest(p)] for p in inside])
        if not file.is_file():
            return ABSENT
        if by_content:
            return file_digest(file)[:32]
        status = file.stat()
    except (OSError, ValueError):
        return ABSENT
    return f"{_STAMP}{status.st_size}:{status.st_mtime_ns}"


class Marks:
    """Checks stored marks against the files, looking at each file once."""

    def __init__(self) -> None:
        self.now = cache(mark)

    def hold(self, marks: Mapping[str, str]) -> bool:
        """Whether every file is as it was."""
        return all(
            self.now(path, by_content=not old.startswith(_STAMP)) == old
            for path, old in marks.items()
        )


class Watch:
    """Notes what this process uses from now on."""

    def __init__(self, since_ns: int) -> None:
        self.since_ns = since_ns
        self.known: set[str] = set()
        self.read: set[str] = set()
        self.written: set[str] = set()

    def start(self, since_ns: int) -> None:
        """Leave out the modules marked so far, and note the files that are opened."""
        self.since_ns, self.known = since_ns, set(sys.modules)
        sys.addaudithook(self._audit)

    def marks(self, own: Iterable[str] = (), ignored: Iterable[str] = ()) -> dict[str, str]:
        """A mark for each file used. `own` names packages that count as the plugin's code."""
        own = {name.partition(":")[0].partition(".")[0] for name in own}
        paths: dict[str, bool] = {}
        homes = []
        for name in sys.modules.keys() - self.known:
            top = name.partition(".")[0]
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if top in sys.stdlib_module_names or not isinstance(file, str) or file[:1] != "/":
                continue
            if top in own or top.startswith("deconarena") or not file.startswith(_libraries()):
                paths[file] = True
                if name == top and file.endswith("__init__.py"):
                    homes.append(file.removesuffix("__init__.py"))
            elif name == top:
                paths[file] = False
        skipped = (*_libraries(), "/proc/", "/sys/", "/dev/", str(cache_folder()), *ignored)
        for path in self.read - self.written:
            at_home = path.startswith(tuple(homes)) or not path.startswith(skipped)
            if at_home and "__pycache__" not in path and not Path(path).is_dir():
                paths[path] = True
        return {path: self._settled(path, content) for path, content in sorted(paths.items())}

    def _settled(self, path: str, by_content: bool) -> str:
        found = mark(path, by_content=by_content)
        changed = found != ABSENT and Path(path).stat().st_ctime_ns > self.since_ns
        return UNSETTLED if changed else found

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._note(arguments[0], self.written if arguments[2] & _WRITING else self.read)
        elif event == "ctypes.dlopen":
            self._note(arguments[0], self.read, only_files=True)
        elif event == "subprocess.Popen" and isinstance(arguments[1], list):
            for word in arguments[1]:
                self._note(word, self.read, only_files=True)

    def _note(self, path: object, among: set[str], *, only_files: bool = False) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            file = Path(os.fsdecode(path)).absolute()
            if not only_files or mark(str(file), by_content=False).startswith(_STAMP):
                among.add(str(file))


@cache
def _libraries() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return tuple(f"{folder}/" for folder in folders)
