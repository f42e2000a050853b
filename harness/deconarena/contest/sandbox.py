"""The bubblewrap sandbox: an empty machine with the system's programs, Python and the entry."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from deconarena.contract.hooks import PROJECT
from deconarena.errors import InputError
from deconarena.formats.downloads import cache_folder

#: New namespaces of every kind (so no network), no capability even under root, and no way to more.
_ISOLATION = [
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "entry", "--die-with-parent"),
    *("--new-session", "--proc", "/proc", "--dev", "/dev"),
]
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
#: What the loader, R, Java and fonts read of /etc. The rest may hold keys and passwords.
_SETTINGS = ("ld.so.cache", "alternatives", "R", "java*", "fonts")
_SCRATCH = ("/tmp", "/dev/shm")


def trouble() -> str | None:
    """Why this machine cannot make the sandbox; None if it can."""
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed (apt install bubblewrap)"
    trial = [*command({}, [], 2**20), sys.executable, "-Sc", ""]
    done = subprocess.run(trial, env={}, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return f"bubblewrap fails here ({done.stderr.strip()})" if done.returncode else None


def command(shown: Mapping[Path, Path], secrets: Iterable[Path], scratch: int) -> list[str]:
    """The words to put before a command.

    Args:
        shown: files and folders that it may read, by their place inside.
        secrets: folders to blank out, should they lie within the system's or Python's.
        scratch: the bytes that it may write, in memory.
    """
    words = [shutil.which("bwrap") or "bwrap", *_ISOLATION]
    for folder in _SCRATCH:
        words += ["--size", str(scratch), "--tmpfs", folder]
    system = [Path("/", name) for name in _SYSTEM]
    for link in filter(Path.is_symlink, system):
        words += ["--symlink", str(link.readlink()), str(link)]
    settings = [path for name in _SETTINGS for path in Path("/etc").glob(name)]
    trees = [path for path in system if path.exists() and not path.is_symlink()]
    trees = list(dict.fromkeys([*trees, *settings, *_python()]))
    mounts = {tree: ["--ro-bind", str(tree)] for tree in trees}
    data = [Path(folder) for folder in [os.environ.get("DECONARENA_DATA")] if folder]
    blanked = list(_places([*secrets, *data, cache_folder()], trees))
    mounts |= {place: ["--tmpfs"] for place in blanked}
    mounts |= {place: ["--ro-bind", str(source.resolve())] for place, source in shown.items()}
    # Parents come first, so a Python that lies within a blanked folder is still there.
    for place in sorted(mounts):
        words += [*mounts[place], str(place)]
    for place in (*blanked, Path("/dev"), Path("/")):
        words += ["--remount-ro", str(place)]
    return [*words, "--chdir", _SCRATCH[0], "--"]


def environment(home: str) -> dict[str, str]:
    """All the variables that an entry gets. bubblewrap gets no others, as /proc would show them."""
    prefixes = (sys.prefix, sys.base_prefix)
    outside = [path for path in _python()[2:] if not any(map(path.is_relative_to, prefixes))]
    roots = [path if path.name.endswith("-packages") else path.parent for path in outside]
    return {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "PYTHONPATH": os.pathsep.join(dict.fromkeys(map(str, roots))),
        "HOME": home,
        "TMPDIR": home,
        "LANG": "C.UTF-8",
    }


@cache
def _python() -> list[Path]:
    """The interpreter's two prefixes, then its packages. Of a checkout, only the packages."""
    found = [sys.prefix, sys.base_prefix, *(p for p in sys.path if p.endswith("-packages"))]
    modules = {PROJECT, *(point.module.partition(".")[0] for point in entry_points(group=PROJECT))}
    for spec in filter(None, map(find_spec, sorted(modules))):
        found += spec.submodule_search_locations or [spec.origin or ""]
    return [Path(path).absolute() for path in found if path and Path(path).exists()]


def _places(secrets: Iterable[Path], trees: Iterable[Path]) -> Iterator[Path]:
    """Where each secret folder would show, within the trees that are mounted."""
    real = [folder.resolve() for folder in secrets if folder.is_dir()]
    for tree in trees:
        for folder in real:
            if folder == tree.resolve():
                raise InputError(
                    f"{folder} holds data that entrants must not see, and also Python or the "
                    "system's programs, which they must. Keep the two in separate folders"
                )
            # One blank covers all that is below it.
            covered = any(p in real and p.is_relative_to(tree.resolve()) for p in folder.parents)
            if folder.is_relative_to(tree.resolve()) and not covered:
                yield tree / folder.relative_to(tree.resolve())
