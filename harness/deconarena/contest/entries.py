"""Taking in an entry: telling code from predictions, copying it, and reading its files.

An entry comes from a stranger, so no link in it is followed and nothing in it is imported.
"""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena.contest.folders import Values, Venue
from deconarena.contract.data import Prediction
from deconarena.errors import InputError, some
from deconarena.formats.table_writing import ending

MAX_BYTES = 20 * 10**9
MAX_FILES = 500_000
_PLUGINS = ("entry.py", "entry.toml")
#: No HDF5 (.gctx, .h5ad): its values can be references to other files, such as the truth.
_TABLES = (".tsv", ".csv", ".txt", ".gct", ".xlsx", ".parquet")
_HDF5 = b"\x89HDF"


def plugins_of(entry: Any) -> list[str]:
    """The names of the files that register an entry's method; none if it is predictions."""
    if not isinstance(entry, str | os.PathLike):
        return []
    if (path := _no_link(Path(entry))).is_dir():
        return [name for name in _PLUGINS if (path / name).is_file()]
    return [path.name] if path.suffix in (".py", ".toml") else []


def copy_code(entry: Path, target: Path, venue: Venue) -> None:
    """Copy a file, or a folder's content, into the new folder `target`. Links stay links."""
    whole, sealed = entry.resolve(), next(iter(venue.secrets), None)
    if sealed and (sealed.is_relative_to(whole) or whole.is_relative_to(sealed)):
        raise InputError(f"{entry}: overlaps the sealed folder. Give the entry a folder of its own")
    root = entry if entry.is_dir() else entry.parent
    found, size = [], 0
    for path in _within(entry) if entry.is_dir() else [entry]:
        status = path.lstat()
        if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            raise InputError(f"{path}: an entry may hold only files, folders and links")
        found.append((path, status.st_mode))
        if (size := size + status.st_size) > MAX_BYTES or len(found) > MAX_FILES:
            raise InputError(
                f"{entry}: over the limit of {MAX_BYTES / 1e9:g} GB or {MAX_FILES:,} files"
            )
    target.mkdir(parents=True)
    for path, mode in found:
        copy = target / path.relative_to(root)
        if stat.S_ISDIR(mode):
            copy.mkdir()
        else:
            shutil.copyfile(path, copy, follow_symlinks=False)
        if stat.S_ISREG(mode):
            copy.chmod(0o755 if mode & stat.S_IXUSR else 0o644)


def read_values(entry: Any, venue: Venue) -> Values:
    """The checked values of a file, a folder of files, a DataFrame, or a mapping of those."""
    if venue.terms.code_only:
        raise InputError(
            "this contest takes only code, since the holdout is not in the kit: give a .py or "
            f".toml file, or a folder with an {' or '.join(_PLUGINS)}"
        )
    values = {}
    for name, source in _sources(entry, list(venue.terms.inputs)).items():
        is_file = isinstance(source, str | os.PathLike)
        if is_file:
            _require_plain_table(Path(source))
        elif not isinstance(source, pd.DataFrame | pd.Series):
            raise InputError(f"expected a path or a DataFrame, found a {type(source).__name__}")
        prediction: Prediction = venue.task.logic.read_prediction(source, {})
        try:
            values[name] = venue.checked(name, prediction)
        except InputError as error:
            raise type(error)(f"{source if is_file else name}: {error}") from error
    return values


def _sources(entry: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(entry, str | os.PathLike) and Path(entry).is_dir():
        tables = [path for path in sorted(Path(entry).iterdir()) if ending(path) in _TABLES]
        sources = {}
        for name in names:
            own = [p for p in tables if Path(p.name.lower().removesuffix(".gz")).stem == name]
            if len(own) != 1:
                found = some(path.name for path in own or tables) or "none"
                raise InputError(
                    f"{entry}: expected one table such as {name}.tsv, or code in an "
                    f"{' or '.join(_PLUGINS)}; found {found}"
                )
            sources[name] = own[0]
        return sources
    sources = dict(entry) if isinstance(entry, Mapping) else {names[0]: entry}
    if set(sources) != set(names):
        raise InputError(
            f"an entry needs a prediction for each of {some(names)}: give a folder with a file "
            f"for each, such as {names[0]}.tsv"
        )
    return sources


def _require_plain_table(path: Path) -> None:
    if not _no_link(path).is_file():
        raise InputError(f"{path}: expected a file, found a folder or a pipe")
    with path.open("rb") as file:
        if ending(path) not in _TABLES or file.read(len(_HDF5)) == _HDF5:
            raise InputError(
                f"{path}: predictions are taken as {', '.join(_TABLES)}, and never as HDF5. Code "
                "is a .py or .toml file, or a folder"
            )


def _no_link(path: Path) -> Path:
    if path.is_symlink():
        raise InputError(f"{path}: is a link, which could lead to the truth. Give the file itself")
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    return path


def _within(folder: Path) -> Iterator[Path]:
    """Everything below a folder, parents first."""
    waiting = [folder]
    while waiting:
        for path in waiting.pop().iterdir():
            yield path
            if not path.is_symlink() and path.is_dir():
                waiting.append(path)
