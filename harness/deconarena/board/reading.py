"""The `board` command: a finished run's leaderboard, ranked as the reader asks."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from deconarena.board.ranking import in_common, leaderboard
from deconarena.board.results import scored, stacked
from deconarena.board.scoring import OVERALL
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, unknown_name
from deconarena.formats.parquet import read_parquet
from deconarena.runner.answers import answers
from deconarena.runner.folder import RunFolder
from deconarena.runner.session import ranking_metric


def board(
    run: str | os.PathLike[str],
    *,
    by: str | None = None,
    common: bool = False,
    versus: str | None = None,
    plugins: Iterable[Plugin] = (),
) -> pd.DataFrame:
    """The leaderboard of a run folder, or of a leaderboard's Parquet file. No method is run.

    Args:
        by: rank by this metric. One that needs no scale admits methods that give scores.
        common: rank on the datasets and targets that all methods cover.
        versus: give each method's difference from this one, not from the best control.
        plugins: plugins that add metrics or tasks.
    """
    registry = Registry(plugins)
    anew = bool(by or common or versus or registry.given)
    if Path(run).is_file():
        if anew:
            raise InputError(f"{run}: ranking anew needs the run's folder, with its predictions")
        return _stored(Path(run))
    folder = RunFolder(run).finished()
    if not anew:
        return folder.table("leaderboard")
    manifest, boards = folder.manifest, []
    jobs = folder.table("jobs")
    jobs = jobs[jobs["role"] == manifest["role"]]
    for name, own in jobs.groupby("task", sort=False):
        task = registry.task(name)
        metric = ranking_metric(registry, task, by or manifest["suite"]["rank_by"])
        if (by and metric.name != by) or (versus and versus not in set(own["method"])):
            continue
        found = list(answers(folder, own, task))
        if common:
            found = in_common(found, own, metric)
            own = own[own["dataset"].isin({answer.job.dataset for answer in found})]
        boards.append(leaderboard(task, own, scored(found, registry.metrics(name)), metric, versus))
    if not boards and versus not in (None, *jobs["method"]):
        raise unknown_name("method", str(versus), set(jobs["method"]))
    if not boards:
        raise InputError(f'no task of this run has the metric "{by}"')
    return stacked(boards)


def by_dataset(run: str | os.PathLike[str], task: str, metric: str) -> pd.DataFrame:
    """One metric of a task as methods x datasets, with those that are shown but not ranked."""
    folder = RunFolder(run).finished()
    scores = folder.table("scores")
    keys = scores[["task", "role", "target", "metric"]]
    chosen = scores[(keys == (task, folder.manifest["role"], OVERALL, metric)).all(axis=1)]
    return chosen.pivot_table("value", "method", "dataset", sort=False)


def _stored(path: Path) -> pd.DataFrame:
    frame = read_parquet(path)[0]
    if "rank" not in frame.columns:
        raise InputError(f"{path}: not a leaderboard")
    return frame
