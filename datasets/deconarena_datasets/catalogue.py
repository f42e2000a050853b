"""The public files that the built-in datasets and methods use.

`catalogue.tsv` has a row for each: its place under a data folder, checksum, size in bytes,
commit-pinned URL, the licence of the repository that hosts it, and the study to credit.
"""

import csv
from functools import cache
from pathlib import Path

from deconarena.errors import unknown_name
from deconarena.formats.downloads import Download


@cache
def _downloads() -> dict[str, Download]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as table:
        return {
            row["path"]: Download(row["path"], row["url"], row["sha256"], row["licence"])
            for row in csv.DictReader(table, delimiter="\t")
        }


def file(path: str) -> Download:
    """The file at `path` under a data folder, such as `sdy420/sdy420.rds`."""
    if path not in _downloads():
        raise unknown_name("public file", path, _downloads())
    return _downloads()[path]


def files(prefix: str) -> tuple[Download, ...]:
    """The files whose paths start with `prefix`, such as `hoek/`, in order of path."""
    found = tuple(_downloads()[path] for path in sorted(_downloads()) if path.startswith(prefix))
    if not found:
        raise unknown_name("public folder", prefix, {p.split("/")[0] + "/" for p in _downloads()})
    return found
