"""A job, its cache key, and its row in `jobs.parquet`."""

import base64
import copyreg
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

import pandas as pd

import deconarena
from deconarena.contract.plugins import Entry
from deconarena.contract.records import Method
from deconarena.contract.settings import Spec
from deconarena.formats import store
from deconarena.formats.fingerprint import ROUNDING
from deconarena.runner.messages import Outcome
from deconarena.runner.sources import ABSENT, mark
from deconarena.runner.splits import Recipe, stable_seed


@dataclass(frozen=True, eq=False)
class Entrant:
    """A method with its settings. `label` is its name on the board."""

    entry: Entry
    spec: Spec
    label: str

    @cached_property
    def method(self) -> Method:
        """The record with the settings in force; for a grid, those of its first point."""
        method: Method = self.entry.record.using(self.spec.candidates()[0].settings)
        return method

    @cached_property
    def digest(self) -> str:
        """A checksum of what is declared. The code itself is checked through `Outcome.sources`."""
        method = self.method
        build = method.build if isinstance(method.build, str) else ""
        declared = [method.name, method.task, build, method.unit, method.gene_ids, method.gives]
        programs = [shutil.which(program.name) or "" for program in method.programs]
        files = {path: mark(path) for path in _texts(method.settings.values())}
        return store.digest(
            [
                self.entry.origin or sent(self.entry.record),
                declared,
                repr(sorted(method.settings.items())),
                {path: found for path, found in files.items() if found != ABSENT},
                [mark(program, by_content=False) for program in programs],
                [download.sha256 for download in method.downloads],
                [list(method.studies), method.min_samples],
            ]
        )


@dataclass(frozen=True, eq=False)
class Case:
    """A split under one seed, reduced to its names and the fingerprints of its data and truth."""

    recipe: Recipe
    seed: int
    name: str
    part: str
    serves: str
    study: str
    data: str
    truth: str
    outline: str
    sketch: float
    has_references: bool

    @cached_property
    def job_seed(self) -> int:
        """The seed that methods get, which is unrelated to any that simulated the data."""
        return stable_seed("job", self.seed, self.recipe.dataset, self.name)


@dataclass(eq=False)
class Job:
    """One method on one split with one seed."""

    case: Case
    entrant: Entrant
    outcome: Outcome | None = None
    cached: bool = False
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.key = store.digest([self.entrant.digest, self.case.data, self.case.job_seed])

    @property
    def log(self) -> str:
        """Its log's place in the run folder."""
        words = f"{self.case.recipe.dataset}-{self.case.name}-{self.entrant.label}"
        return f"logs/{re.sub(r'[^A-Za-z0-9_=-]+', '_', words)[:120]}-{self.key[:8]}.log"

    def row(self) -> dict[str, Any]:
        """Its row in `jobs.parquet`."""
        case, method, outcome = self.case, self.entrant.method, self.outcome
        assert outcome is not None
        return {
            "task": case.recipe.task.name,
            "dataset": case.recipe.dataset,
            "split": case.name,
            "method": self.entrant.label,
            "seed": case.seed,
            "status": outcome.status,
            "message": outcome.message,
            "fit_seconds": outcome.fit_seconds,
            "predict_seconds": outcome.predict_seconds,
            "peak_mb": outcome.peak_mb,
            "role": case.recipe.role,
            "part": case.part,
            "serves": case.serves,
            "study": case.study,
            "settings": str(self.entrant.spec),
            "seen": case.study in outcome.studies,
            "ranked": case.recipe.source.record.ranked,
            "control": method.control,
            "scores": method.gives == "scores",
            "independent": method.independent,
            "cached": self.cached,
            "key": self.key,
            "data": case.data,
            "truth": case.truth,
            "outline": case.outline,
            "sketch": case.sketch,
            "log": self.log,
        }


def table(jobs: Iterable[Job]) -> pd.DataFrame:
    """The jobs as `jobs.parquet` holds them."""
    numbers = dict.fromkeys(("fit_seconds", "predict_seconds", "peak_mb"), float)
    return pd.DataFrame([job.row() for job in jobs]).astype(numbers)


def at_odds(rows: pd.DataFrame) -> list[str]:
    """The datasets in which jobs on one split met different data, rounding aside."""
    splits = rows.groupby(["dataset", "split", "seed"], sort=False)
    spread = splits["sketch"].max() - splits["sketch"].min()
    odd = (splits["outline"].nunique() > 1) | (spread > ROUNDING)
    return list(dict.fromkeys(odd.index[odd].get_level_values("dataset")))


def sent(record: object) -> str:
    """A record that no plugin registers, packed for a worker. It is never stored."""
    import cloudpickle

    # A method's code may name `deconarena`, whose lazy module type cloudpickle does not know.
    copyreg.pickle(type(deconarena), lambda module: (import_module, (module.__name__,)))
    return base64.b64encode(cloudpickle.dumps(record)).decode()


def _texts(values: Iterable[Any]) -> Iterator[str]:
    """Every text among settings, since any may name a file."""
    for value in values:
        if isinstance(value, Mapping | list | tuple):
            yield from _texts(value.values() if isinstance(value, Mapping) else value)
        elif (isinstance(value, str) or hasattr(value, "__fspath__")) and str(value).strip("./"):
            yield str(value)
