"""A run folder: its tables, predictions, truth and logs."""

from __future__ import annotations

import json
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena.contract.data import Prediction, Truth
from deconarena.errors import InputError
from deconarena.formats import store
from deconarena.formats.atomic import write_text
from deconarena.formats.parquet import read_parquet, write_parquet

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_KEY = re.compile(r"[0-9a-f]{32}")
#: What is derived from the jobs, and so is wrong as soon as they change.
_DERIVED = (
    "scores.parquet",
    "leaderboard.parquet",
    "ensembles.parquet",
    "report.html",
    "gate.md",
    "gate.xml",
)


class RunFolder:
    """The files of one run. Predictions and truth are filed under checksums."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.staging = self.path / ".staging"

    @property
    def manifest(self) -> dict[str, Any]:
        """What `run.json` says: the suite, versions, machine and data checksums."""
        file = self.path / "run.json"
        try:
            manifest: dict[str, Any] = json.loads(file.read_text(encoding="utf-8"))
            version = manifest["format_version"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path}: not a run folder; it has no readable run.json"
            ) from error
        if version != FORMAT_VERSION:
            raise InputError(f"{file}: format version {version} needs a newer deconarena")
        return manifest

    def record(self, **facts: Any) -> None:
        """Replace the manifest."""
        facts |= {"format_version": FORMAT_VERSION}
        write_text(self.path / "run.json", json.dumps(facts, indent=1) + "\n")

    def finished(self) -> RunFolder:
        """This folder, if it holds a whole run."""
        manifest = self.manifest
        if manifest.get("shard") or (not manifest.get("finished") and self.shards.is_dir()):
            raise InputError(f"{self.path}: holds only part of a run; put it together with `merge`")
        if not manifest.get("finished"):
            raise InputError(f"{self.path}: this run has not finished; run it again to resume")
        return self

    @property
    def shards(self) -> Path:
        """The folder of the run's shards, each a run folder itself."""
        return self.path / "shards"

    def create(self) -> None:
        """Make this a run folder, unless it holds someone's other files."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; a run needs a folder")
        self.path.mkdir(parents=True, exist_ok=True)
        names = {item.name for item in self.path.iterdir() if not item.name.startswith(".")}
        if names and "run.json" not in names:
            raise InputError(f"{self.path} is not empty and is not a run; give --out a new folder")
        if not names:
            self.record(finished=False)
        _ = self.manifest

    @contextmanager
    def writing(self) -> Iterator[RunFolder]:
        """Hold the folder's lock. A second writer waits, and then reuses what the first made."""
        from filelock import FileLock, Timeout

        if self.path.is_dir() and (self.path / "run.json").is_file():
            _ = self.manifest
        else:
            self.create()
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process that is writing to %s", self.path)
            lock.acquire()
        try:
            shutil.rmtree(self.staging, ignore_errors=True)
            for folder in (self.staging, self.path / "logs", self.path / "predictions"):
                folder.mkdir(exist_ok=True)
            yield self
        finally:
            shutil.rmtree(self.staging, ignore_errors=True)
            lock.release()

    def outdate(self) -> None:
        """Mark the run unfinished and remove what was derived from its jobs."""
        self.record(**self.manifest | {"finished": False, "scored": None})
        for name in _DERIVED:
            (self.path / name).unlink(missing_ok=True)

    def table(self, name: str) -> pd.DataFrame:
        """One of `jobs`, `scores`, `leaderboard` and `ensembles`."""
        return read_parquet(self.path / f"{name}.parquet")[0]

    def write_table(self, name: str, frame: pd.DataFrame, facts: Mapping[str, Any]) -> None:
        """Write a table with `facts` in its metadata."""
        write_parquet(frame, self.path / f"{name}.parquet", facts)

    def file(self, kind: str, key: str) -> Path:
        """The file under `predictions` or `truth` for a checksum."""
        if not _KEY.fullmatch(key):
            raise InputError(f'{self.path}: damaged: "{key}" is not a checksum')
        return self.path / kind / f"{key}.safetensors"

    def prediction(self, key: str) -> Prediction:
        """The prediction of the job with this `key`."""
        prediction: Prediction = store.load(self.file("predictions", key))
        return prediction

    def truth(self, key: str) -> Truth:
        """The truth that a job's `truth` column names."""
        truth: Truth = store.load(self.file("truth", key))
        return truth
