"""`ensemble`: combinations of a run's methods."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from deconarena.api.fitting import task_of
from deconarena.board.ensembles.study import Study
from deconarena.board.results import publish, stacked
from deconarena.contract.plugin import ENSEMBLE
from deconarena.contract.records import Suite
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, unknown_name
from deconarena.runner.folder import RunFolder
from deconarena.runner.jobs import at_odds
from deconarena.runner.session import DEFAULT_TIMEOUT, Resources, ranking_metric, run_jobs

log = logging.getLogger(__name__)

_SPLIT = ["task", "dataset", "split", "seed"]


def ensemble(
    run: str | os.PathLike[str],
    *,
    methods: Sequence[str] = (),
    plugins: Iterable[Plugin] = (),
    reference: Any = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: float | None = None,
) -> pd.DataFrame:
    """Score ensembles of a run's ranked methods, and add the chosen one to its leaderboard.

    Gives the table that it writes to `ensembles.parquet`. Members that have not yet run on the
    validation splits do so first, which needs the `plugins` and `reference` that the run had.

    Args:
        methods: the candidates; by default every ranked method but controls and grids.
    """
    registry, folder = Registry(plugins), RunFolder(run).finished()
    with folder.writing(), registry.active():
        facts = {
            k: v for k, v in folder.finished().manifest.items() if k not in ("finished", "scored")
        }
        suite, role = Suite(**facts["suite"]), facts["role"]
        rows = folder.table("jobs").query("method != @ENSEMBLE")
        members = _members(folder.table("leaderboard"), methods)
        try:
            for name, names in members.items():
                own = rows[(rows["task"] == name) & (rows["role"] == "validation")]
                if set(names) - set(own["method"]):
                    datasets = [d for d in suite.datasets if task_of([d], registry) == name]
                    part = replace(suite, methods=names, datasets=datasets)
                    options = {"reference": reference, "role": role, "validation": True}
                    more = run_jobs(
                        part, folder, registry, Resources(jobs, timeout, memory), **options
                    )
                    rows = _joined(rows, more)
            tables, added = [], []
            for name, names in members.items():
                task = registry.task(name)
                own = rows[(rows["task"] == name) & rows["method"].isin(names)]
                study = Study(
                    folder, own, task, role, ranking_metric(registry, task, suite.rank_by)
                )
                tables.append(study.table(registry.metrics(name)))
                added += study.jobs()
            rows = pd.concat([rows, pd.DataFrame(added)], ignore_index=True)
        finally:
            # Whatever happened, the folder holds a whole run again.
            publish(folder, rows.reset_index(drop=True), facts, registry)
        table = stacked(tables)
        folder.write_table("ensembles", table, facts)
    return table


def _members(board: pd.DataFrame, wanted: Sequence[str]) -> dict[str, list[str]]:
    able = board[board["rank"].notna() & ~board["control"] & (board["method"] != ENSEMBLE)]
    able = able[[not parse(name).is_grid for name in able["method"]]]
    for name in set(wanted) - set(able["method"]):
        raise unknown_name("ranked method", name, able["method"])
    able = able[able["method"].isin(wanted)] if wanted else able
    # By name: the board's order comes from the test splits, which must not even break a tie.
    members = {task: sorted(own["method"]) for task, own in able.groupby("task", sort=False)}
    if not (members := {task: names for task, names in members.items() if len(names) > 1}):
        raise InputError(
            "an ensemble needs at least two ranked methods of one task, controls aside"
        )
    return members


def _joined(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The run's jobs with the new ones, which must have met the same data and done as well."""
    for dataset in at_odds(pd.concat([old, new])):
        raise InputError(
            f"{dataset} is not the data that this run saw. Give the --reference and --plugin "
            "options that it had, or run it again"
        )
    both = old.merge(new, on=[*_SPLIT, "method"], suffixes=("", "_now"))
    for job in both[(both["status"] == "ok") & (both["status_now"] != "ok")].itertuples():
        raise InputError(f"{job.method} no longer runs on {job.dataset}: {job.message_now}")
    return pd.concat([old, new]).drop_duplicates([*_SPLIT, "method"], keep="last")
