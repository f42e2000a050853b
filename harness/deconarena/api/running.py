"""`run` and `merge`: from the names that a user gives to a leaderboard."""

import logging
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena.board.results import publish
from deconarena.contract.records import Dataset, Method, Suite
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, some
from deconarena.formats.atomic import replacing
from deconarena.runner.folder import RunFolder
from deconarena.runner.jobs import at_odds
from deconarena.runner.session import DEFAULT_TIMEOUT, Resources, describe, run_jobs

log = logging.getLogger(__name__)

DEFAULT_SUITE = "demo"


def run(
    suite: str | os.PathLike[str] | Suite | None = None,
    *,
    methods: Sequence[str | Method] = (),
    datasets: Sequence[str | Dataset] = (),
    plugins: Iterable[Plugin] = (),
    reference: Any = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: float | None = None,
    seeds: int | None = None,
    scheduler: str | None = None,
    shard: str | None = None,
    holdout: bool = False,
    validation: bool = False,
) -> pd.DataFrame:
    """Run a suite, reusing what `out` already holds, and give its leaderboard.

    The frame's `attrs` hold `run`, the folder, and `failed`, the number of jobs and given plugins
    that failed. A shard has no leaderboard, so it gives its jobs.

    Args:
        suite: a suite's name or TOML file. By default, the first suite that has the first of
            `datasets` lends its protocol, pool and methods; with no datasets it is `demo`.
        methods: replace the suite's. Otherwise the methods of `plugins` join them.
        datasets: replace the suite's.
        reference: single cells to train on, in place of the suite's.
        out: the run folder; by default `runs/SUITE`.
        jobs: how many run at once; by default one for each core.
        timeout: seconds for each job.
        memory: GB for each job; by default half of this machine's.
        scheduler: the address of a Dask scheduler to run the jobs on.
        shard: `"i/n"` runs the i-th of n parts of the jobs; `merge` puts them together.
        holdout: score the holdout splits instead of the test splits.
        validation: also run on validation splits, as `ensemble` needs.
    """
    resources, part = Resources(jobs, timeout, memory, scheduler), _shard(shard)
    methods, datasets = _listed(methods), _listed(datasets)
    records = [item for item in (*methods, *datasets) if not isinstance(item, str)]
    files = [suite] if isinstance(suite, str | os.PathLike) and _is_file(suite) else []
    registry = Registry([*_listed(plugins), *records, *files])
    chosen = _suite(suite, _names(methods), _names(datasets), registry)
    chosen = chosen if seeds is None else replace(chosen, seeds=seeds)
    broken = {file: why for file, why in registry.problems.items() if file in registry.files}
    for file, why in broken.items():
        log.warning("The plugin %s failed to load, so it is left out: %s", file, why)
    folder = RunFolder(out or Path("runs", re.sub(r"[^\w-]+", "_", chosen.name)))
    if part:
        folder.create()
        folder = RunFolder(folder.shards / f"{part[0]}-of-{part[1]}")
    role = "holdout" if holdout else "test"
    with folder.writing(), registry.active():
        options = {"reference": reference, "role": role, "validation": validation, "shard": part}
        result = rows = run_jobs(chosen, folder, registry, resources, **options)
        facts = describe(chosen, rows, role)
        if part:
            folder.write_table("jobs", rows, facts)
            folder.record(**facts, finished=True, shard=part)
        else:
            result = publish(folder, rows, facts, registry)
    return _stamped(result, folder, rows, len(broken))


def merge(run: str | os.PathLike[str], *, plugins: Iterable[Plugin] = ()) -> pd.DataFrame:
    """Put the shards in a run folder together, and give the leaderboard as `run` does."""
    folder = RunFolder(run)
    shards = [RunFolder(path) for path in sorted(folder.shards.glob("*-of-*"))]
    manifests = [shard.manifest for shard in shards]
    done = [manifest for manifest in manifests if manifest.get("finished")]
    if not done:
        raise InputError(f"{folder.path}: no finished shard; `run --shard I/N --out RUN` makes one")
    first = done[0]
    kinds = {repr([m["suite"], m["role"], m["shard"][1]]) for m in done}
    if len(kinds) > 1:
        raise InputError(f"{folder.shards}: its shards are of different runs; remove the old ones")
    count = first["shard"][1]
    if absent := sorted(set(range(1, count + 1)) - {m["shard"][0] for m in done}):
        raise InputError(f"{folder.path}: shards {some(absent)} of {count} have not finished")
    rows = pd.concat([shard.table("jobs") for shard in shards], ignore_index=True)
    if odd := at_odds(rows):
        raise InputError(
            f"{folder.shards}: its shards ran on different data for {some(odd)}; run them again"
        )
    rows = rows.drop_duplicates(["dataset", "split", "seed", "method"], ignore_index=True)
    with folder.writing():
        folder.outdate()
        for shard in shards:
            for kind in ("predictions", "truth", "logs"):
                for file in (shard.path / kind).glob("[!.]*"):
                    with replacing(folder.path / kind / file.name) as draft:
                        shutil.copyfile(file, draft)
        facts = describe(Suite(**first["suite"]), rows, first["role"])
        return _stamped(publish(folder, rows, facts, Registry(plugins)), folder, rows, 0)


def _stamped(
    result: pd.DataFrame, folder: RunFolder, jobs: pd.DataFrame, broken: int
) -> pd.DataFrame:
    failed = int((~jobs["status"].isin(("ok", "skipped"))).sum()) + broken
    result.attrs = {"run": folder.path, "failed": failed}
    return result


def _suite(suite: Any, methods: list[str], datasets: list[str], registry: Registry) -> Suite:
    base = _named_suite(suite, datasets, registry)
    datasets = datasets or list(base.datasets)
    tasks = {registry.entry("dataset", parse(name).name).record.task for name in datasets}

    def fits(name: str) -> bool:
        return any(
            entry.record.task in tasks for entry in registry.named("method", parse(name).name)
        )

    if not methods:
        # A suite's file has already said which of its own methods take part.
        own = str(Path(suite).resolve()) if _is_file(suite) else None
        given = [entry.record for entry in registry.given if entry.origin != own]
        joining = [r.name for r in given if isinstance(r, Method) and not r.template]
        methods = list(filter(fits, dict.fromkeys([*base.methods, *joining])))
    return replace(base, methods=methods, datasets=datasets)


def _named_suite(suite: Any, datasets: list[str], registry: Registry) -> Suite:
    if isinstance(suite, Suite):
        return suite
    if _is_file(suite):
        origin = str(Path(suite).resolve())
        found: list[Suite] = [e.record for e in registry.given if e.origin == origin]
        found = [record for record in found if isinstance(record, Suite)]
        if not found:
            raise InputError(f"{suite}: a suite needs `datasets = [...]` or a [[dataset]] table")
        return found[0]
    if suite is None and datasets:
        name = parse(datasets[0]).name
        if (lender := registry.suite_with(name)) is None:
            return Suite(name, pool=datasets)
        log.info("Protocol and training pool: as in the suite %s", lender.name)
        return replace(lender, name=name, targets=())
    named: Suite = registry.entry("suite", str(suite or DEFAULT_SUITE)).record
    return named


def _is_file(suite: object) -> bool:
    return isinstance(suite, str | os.PathLike) and Path(suite).suffix == ".toml"


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | os.PathLike | Method | Dataset) else list(items)


def _names(items: Sequence[str | Method | Dataset]) -> list[str]:
    return [item if isinstance(item, str) else item.name for item in items]


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f'shard "{text}": expected I/N with I from 1 to N, such as 2/8')
    return int(found[1]), int(found[2])
