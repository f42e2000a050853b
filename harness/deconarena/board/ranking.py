"""A task's leaderboard. Only entries that cover every dataset and target get a rank."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconarena.board.bootstrap import draws_by_method
from deconarena.board.scoring import OVERALL, Score
from deconarena.contract.data import Floats
from deconarena.contract.records import Metric, Task
from deconarena.errors import InputError, some, unknown_name
from deconarena.runner.answers import Answer
from deconarena.tasks.statistics import TAILS, interval

#: Losses that agree to this many digits tie.
_DIGITS = 12
_RANKS = ["rank", "rank_low", "rank_high"]
_AGAINST = ["low", "high", "versus", "difference", "difference_low", "difference_high", "verdict"]


def leaderboard(
    task: Task,
    jobs: pd.DataFrame,
    scored: Mapping[Answer, Sequence[Score]],
    metric: Metric,
    versus: str | None = None,
) -> pd.DataFrame:
    """One row for each method of `jobs`, which are the task's jobs of one role.

    `versus` names the method that differences are taken from; by default the best control.
    """
    if jobs["ranked"].any():
        jobs = jobs[jobs["ranked"]]
    by_method: dict[str, list[Any]] = defaultdict(list)
    for job in jobs.itertuples(index=False):
        by_method[job.method].append(job)
    wanted = {(job.dataset, job.part, job.seed) for own in by_method.values() for job in own}
    usable: dict[str, list[Answer]] = defaultdict(list)
    for answer in scored:
        job = answer.job
        if (job.dataset, job.part, job.seed) in wanted and not answer.seen:
            usable[job.method].append(answer)
    rows, complete = {}, []
    for method, own in by_method.items():
        answers = usable[method]
        values = _dataset_means(answers, scored)
        gaps = _gaps(own, answers, scored, metric, len(wanted))
        rows[method] = {
            "task": task.name,
            "method": method,
            **values,
            "ranked_by": metric.name,
            "seed_error": _seed_error(answers, scored, metric),
            "control": bool(own[0].control),
            "independent": bool(own[0].independent),
            "covered": sum(answer.share for answer in answers) / len(wanted),
            "note": "; ".join(gaps),
        }
        if not gaps and np.isfinite(values.get(metric.name, np.nan)):
            complete.append(method)
    if versus is not None and versus not in complete:
        raise unknown_name("ranked method", versus, complete)
    if complete:
        answers = [answer for method in complete for answer in usable[method]]
        _rank(
            [rows[m] for m in complete],
            draws_by_method(answers, metric, task.draws),
            metric,
            versus,
        )
    frame = pd.DataFrame(rows.values())
    first = ["task", "method", *_RANKS, metric.name]
    rest = [name for name in frame.columns if name not in (*first, *_AGAINST)]
    frame = frame.reindex(columns=[*first, *dict.fromkeys([*rest, "seconds"]), *_AGAINST])
    frame = frame.astype(dict.fromkeys(_RANKS, "Int64") | {"versus": object, "verdict": object})
    order = np.lexsort(
        (metric.loss(frame[metric.name]), -frame["covered"], frame["rank"].fillna(len(frame) + 1))
    )
    return frame.iloc[order].reset_index(drop=True)


def in_common(answers: Sequence[Answer], jobs: pd.DataFrame, metric: Metric) -> list[Answer]:
    """The answers cut down to the datasets and targets that all methods with `metric` cover."""
    able = [a for a in answers if not a.seen and a.measure(metric) is not None]
    methods = {answer.job.method for answer in able}
    groups = jobs.drop_duplicates(["dataset", "part", "seed"])["dataset"].value_counts()
    kept = []
    for dataset, count in groups.items():
        own = [answer for answer in able if answer.job.dataset == dataset]
        if own and len(own) == count * len(methods):
            shared = set.intersection(*(set(answer.paired.targets) for answer in own))
            targets = [target for target in own[0].paired.targets if target in shared]
            cut = {id(a.truth): a.task.logic.measured(a.truth, targets) for a in own}
            kept += [replace(answer, truth=cut[id(answer.truth)]) for answer in own if targets]
    if not kept:
        raise InputError(f"{some(sorted(methods))} have no dataset and target in common")
    return kept


def _dataset_means(
    answers: Sequence[Answer], scored: Mapping[Answer, Sequence[Score]]
) -> dict[str, float]:
    """Each metric's mean over datasets, a dataset being the mean of its seeds and parts."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for answer in answers:
        for target, name, value in scored[answer]:
            if target == OVERALL and not np.isnan(value):
                values[name][answer.job.dataset].append(value)
    means = {
        name: sum(sum(own) / len(own) for own in datasets.values()) / len(datasets)
        for name, datasets in values.items()
    }
    if "peak_mb" in values:
        means["peak_mb"] = max(map(max, values["peak_mb"].values()))
    return means


def _seed_error(
    answers: Sequence[Answer], scored: Mapping[Answer, Sequence[Score]], metric: Metric
) -> float:
    """The standard error of the ranking metric over seeds; 0 with one seed."""
    seeds = defaultdict(list)
    for answer in answers:
        seeds[answer.job.seed].append(answer)
    if len(seeds) < 2:
        return 0.0
    values = [_dataset_means(own, scored).get(metric.name, np.nan) for own in seeds.values()]
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))


def _gaps(
    jobs: Sequence[Any],
    answers: Sequence[Answer],
    scored: Mapping[Answer, Sequence[Score]],
    metric: Metric,
    wanted: int,
) -> list[str]:
    """In words, each reason why a method gets no rank."""
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for job in jobs:
        if job.status != "ok":
            places[f"{job.status} on"][job.dataset] = None
        elif job.seen:
            places["came from the study of"][job.dataset] = None
    for answer in answers:
        absent = (
            answer.truth.values.columns.difference(answer.paired.targets)
            if answer.share < 1
            else []
        )
        places["does not predict"].update(dict.fromkeys(absent))
        if not any(name == metric.name for _, name, _ in scored[answer]):
            why = "gives scores, so has no" if answer.job.scores and metric.scale else "has no"
            places[why][metric.name] = None
    gaps = [f"{what} {some(names, 3)}" for what, names in places.items() if names]
    if reasons := Counter(job.message for job in jobs if job.status == "skipped"):
        gaps.append(reasons.most_common(1)[0][0])
    return gaps or (["not run on every dataset"] if len(answers) < wanted else [])


def _rank(
    rows: list[dict[str, Any]], draws: Mapping[str, Floats], metric: Metric, versus: str | None
) -> None:
    """Add to each row its rank and its difference from `versus`, with 95% intervals."""
    point = np.round([metric.loss(row[metric.name]) for row in rows], _DIGITS)
    losses = np.round([metric.loss(draws[row["method"]]) for row in rows], _DIGITS)
    controls = [at for at in np.argsort(point) if rows[at]["control"]]
    base = next((at for at, row in enumerate(rows) if row["method"] == versus), None)
    base = base if base is not None or not controls else controls[0]
    defined = losses[:, ~np.isnan(losses).any(axis=0)]
    for at, row in enumerate(rows):
        rank = 1 + int((point < point[at]).sum())
        ranks = np.append(1 + (defined < defined[at]).sum(axis=0), rank)
        low, high = np.quantile(ranks, TAILS, method="nearest")
        row |= {"rank": rank, "rank_low": min(low, rank), "rank_high": max(high, rank)}
        row["low"], row["high"] = interval(draws[row["method"]])
        if base is not None:
            other = rows[base]
            row["versus"] = other["method"]
            row["difference"] = row[metric.name] - other[metric.name]
            change = draws[row["method"]] - draws[other["method"]]
            row["difference_low"], row["difference_high"] = interval(change)
            least, most = interval(losses[at] - losses[base])
            verdict = "better" if most < 0 else "worse" if least > 0 else "no clear difference"
            row["verdict"] = "" if at == base else verdict
