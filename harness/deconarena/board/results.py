"""Scoring a run folder's jobs, and writing its tables."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import deconarena
from deconarena.board.ranking import leaderboard
from deconarena.board.scoring import Score, costs_of, score_table, scores_of
from deconarena.contract.records import Metric
from deconarena.contract.registry import Registry
from deconarena.formats import store
from deconarena.runner.answers import Answer, answers
from deconarena.runner.folder import RunFolder
from deconarena.runner.session import ranking_metric
from deconarena.runner.sources import mark


def scored(found: Iterable[Answer], metrics: Sequence[Metric]) -> dict[Answer, list[Score]]:
    """Each answer with all its scores and costs."""
    return {answer: [*scores_of(answer, metrics), *costs_of(answer)] for answer in found}


def publish(
    folder: RunFolder, jobs: pd.DataFrame, facts: Mapping[str, Any], registry: Registry
) -> pd.DataFrame:
    """Write the tables of a run whose lock the caller holds, and give its leaderboard.

    `facts` are those of `session.describe`. Scores that cannot have changed are kept.
    """
    stamp = _stamp(jobs, facts, registry)
    tables = [folder.path / f"{name}.parquet" for name in ("scores", "leaderboard")]
    unchanged = stamp is not None and folder.manifest.get("scored") == stamp
    if unchanged and all(path.is_file() for path in tables):
        folder.write_table("jobs", jobs, facts)
        return folder.table("leaderboard")
    folder.outdate()
    folder.write_table("jobs", jobs, facts)
    scores, boards = [], []
    for name, own in jobs.groupby("task", sort=False):
        task = registry.task(name)
        found = scored(answers(folder, own, task), registry.metrics(name))
        scores.append(score_table(found.items()))
        ranked = {a: s for a, s in found.items() if a.job.role == facts["role"]}
        metric = ranking_metric(registry, task, facts["suite"]["rank_by"])
        boards.append(leaderboard(task, own[own["role"] == facts["role"]], ranked, metric))
    board = stacked(boards)
    folder.write_table("scores", stacked(scores), facts)
    folder.write_table("leaderboard", board, facts)
    folder.record(**facts, finished=True, scored=stamp)
    return board


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several tasks' tables as one, with the columns of all."""
    columns = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    filled = [frame.dropna(axis=1, how="all") for frame in frames if len(frame)]
    if len(filled) < 2:
        return next((frame for frame in frames if len(frame)), frames[0])
    return pd.concat(filled, ignore_index=True).reindex(columns=columns)


def _stamp(jobs: pd.DataFrame, facts: Mapping[str, Any], registry: Registry) -> str | None:
    """A checksum of all that scores depend on; None if code from outside the core takes part."""
    tasks = list(dict.fromkeys(jobs["task"]))
    metrics = [(m.name, t) for t in tasks for m in registry.metrics(t)]
    entries = [registry.entry("metric", *m) for m in metrics]
    entries += [registry.entry("task", task) for task in tasks]
    if not all(entry.origin.startswith("deconarena.") for entry in entries):
        return None
    files = sorted(Path(deconarena.__file__).parent.rglob("*.py"))
    code = [mark(str(file), by_content=False) for file in files]
    return store.digest([jobs.drop(columns="cached"), dict(facts), metrics, code])
