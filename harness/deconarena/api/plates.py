"""`plates`: the d-peak paper's comparison of a run's methods with the benchmark."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena.api.fitting import refuse_overwriting
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, some
from deconarena.formats.tables import write_table
from deconarena.runner.answers import Answer, answers
from deconarena.runner.folder import RunFolder
from deconarena.tasks.dpeak import comparison, metrics
from deconarena.tasks.dpeak.plugin import TASK, deconarena_methods


def plates(
    run: str | os.PathLike[str],
    *,
    benchmark: str = comparison.BENCHMARK,
    benchmark_seconds: float | None = None,
    auc_power: float = 1,
    out: str | os.PathLike[str] | None = None,
    plugins: Iterable[Plugin] = (),
) -> pd.DataFrame:
    """A row for each scored plate, seed and method of a finished run, controls aside.

    The columns are the contest's `score` with its parts (`spearman`, `auc`, `predict_seconds`),
    the share of genes on which the method is best, and its replicate measures less the
    benchmark's with their 95% intervals.

    Args:
        benchmark_seconds: the time that the score measures speed against, if not the benchmark's
            in this run. The contest's took about 250 for a full plate.
        auc_power: 1 in the paper, and 2 in the organisers' forum.
    """
    folder, task = RunFolder(run).finished(), Registry(plugins).task(TASK)
    jobs = folder.table("jobs")
    controls = [m.name for m in deconarena_methods() if m.control and m.name != benchmark]
    jobs = jobs[(jobs["role"] == folder.manifest["role"]) & ~jobs["method"].isin(controls)]
    groups = defaultdict(list)
    for answer in answers(folder, jobs, task):
        if answer.share == 1:
            groups[answer.job.dataset, answer.job.part, answer.job.seed].append(answer)
    if not groups:
        raise InputError(f"{run}: no method of the dpeak task finished in this run")
    if benchmark_seconds is not None and not benchmark_seconds > 0:
        raise InputError(f"the benchmark's seconds must be above 0, not {benchmark_seconds}")
    tables = {k: _compared(v, benchmark, benchmark_seconds, auc_power) for k, v in groups.items()}
    table = pd.concat(tables, names=["dataset", "part", "seed", "method"]).reset_index()
    if out is not None:
        refuse_overwriting(out, [run])
        write_table(table, Path(out), index=False)
    return table


def _compared(
    found: Sequence[Answer], benchmark: str, seconds: float | None, auc_power: float
) -> pd.DataFrame:
    pairs = {answer.job.method: answer.paired for answer in found}
    if benchmark not in pairs:
        raise InputError(
            f"{found[0].job.dataset} has no result of {benchmark}. Run it too, or give one of "
            f"these as the benchmark: {some(pairs)}"
        )
    correlations, ones = (
        comparison.gene_correlations(pairs),
        np.ones((1, len(found[0].truth.values))),
    )
    table = pd.DataFrame(
        {
            "spearman": correlations.median(),
            "auc": {name: metrics.auc(paired, ones).overall[0] for name, paired in pairs.items()},
            "predict_seconds": {
                a.job.method: sum(j.predict_seconds for j in a.jobs) for a in found
            },
        }
    )
    pace = seconds or table.loc[benchmark, "predict_seconds"]
    table["score"] = [
        comparison.contest_score(r, a, t, pace, auc_power) for r, a, t in table.values
    ]
    table["best_share"] = comparison.best_share(correlations)
    table = table.join(comparison.replicate_differences(pairs, benchmark))
    return table.sort_values("spearman", ascending=False)
