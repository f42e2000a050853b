"""Public files, fetched on first use and checked, and the cache of their parsed copies."""

import hashlib
import inspect
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from deconarena.errors import InputError, UnmetNeedError

log = logging.getLogger(__name__)
_Parsed = TypeVar("_Parsed")


def cache_folder() -> Path:
    """Where downloads and parsed copies are kept: `DECONARENA_CACHE`, or the user's cache."""
    if folder := os.environ.get("DECONARENA_CACHE"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deconarena"


def file_digest(path: str | os.PathLike[str]) -> str:
    """The sha256 of a file's bytes."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Download:
    """A public file. `path` is its place under a data folder; `url` is pinned to a commit."""

    path: str
    url: str
    sha256: str
    licence: str = ""

    def local(self) -> Path | None:
        """The checked copy in `DECONARENA_DATA` or the cache, if there is one."""
        if folder := os.environ.get("DECONARENA_DATA"):
            given = Path(folder).absolute() / self.path
            if given.is_file():
                if file_digest(given) != self.sha256:
                    raise InputError(
                        f"{given}: its checksum is not {self.sha256}, so it is damaged or another "
                        f"version. Remove it, or replace it with {self.url}"
                    )
                return given
        kept = cache_folder() / "downloads" / self.path
        return kept if kept.is_file() and file_digest(kept) == self.sha256 else None

    def fetch(self) -> Path:
        """A checked copy, downloaded if need be. Raises UnmetNeedError when there is none."""
        if found := self.local():
            return found
        import pooch

        log.info("Downloading %s", self.path)
        pooch.get_logger().setLevel(logging.WARNING)
        target = cache_folder() / "downloads" / self.path
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", target.name, target.parent)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise UnmetNeedError(
                f"could not download {self.url} ({cause}). Try again, or save it as "
                f"{self.path} in the folder that DECONARENA_DATA names"
            ) from error
        return target


def parsed(name: str, sources: Iterable[Download], parse: Callable[[], _Parsed]) -> _Parsed:
    """What `parse()` returns, kept in the cache until `sources` or the parser's module change.

    `name` tells apart the parsers of one module. The value must be storable.
    """
    from deconarena import __version__
    from deconarena.formats import store

    module = inspect.getfile(getattr(parse, "func", parse))
    key = store.digest([name, __version__, file_digest(module), [s.sha256 for s in sources]])
    path = cache_folder() / "parsed" / f"{name}-{key}.safetensors"
    with suppress(InputError):
        return cast(_Parsed, store.load(path))
    value = parse()
    with suppress(OSError):  # A read-only cache costs time, not the result.
        store.save(value, path)
    return value
