"""Choosing a grid's settings on validation splits, which lie inside the training side."""

from collections import defaultdict

import numpy as np

from deconarena.contract.records import Metric
from deconarena.runner.answers import answers
from deconarena.runner.jobs import Entrant, Job, table
from deconarena.runner.messages import Outcome
from deconarena.runner.planning import Planner, Tuning


def tuned_job(tuning: Tuning, metric: Metric, planner: Planner) -> Job:
    """The grid's job with its best settings, or a skipped one if nothing could be compared."""
    grid, best = tuning.grid, _best(tuning, metric, planner)
    spec = grid.spec.candidates()[0] if best is None else best.spec
    (job,) = planner.jobs(tuning.recipe, tuning.seed, [Entrant(grid.entry, spec, grid.label)])
    if best is None and (job.outcome is None or job.cached):
        reason = "no settings could be scored on validation data inside the training side"
        job.outcome, job.cached = Outcome("skipped", reason), False
    return job


def _best(tuning: Tuning, metric: Metric, planner: Planner) -> Entrant | None:
    if not tuning.trials:
        return None
    found = list(answers(planner.folder, table(tuning.trials), tuning.recipe.task))
    tainted = {answer.job.part for answer in found if answer.seen}
    losses: dict[str, dict[str, float]] = defaultdict(dict)
    for answer in found:
        measure = answer.measure(metric)
        usable = answer.job.part not in tainted and answer.share == 1
        if usable and measure is not None and np.isfinite(measure.overall[0]):
            losses[answer.job.method][answer.job.part] = float(metric.loss(measure.overall[0]))
    # Settings that fail on a hard part do not gain by it.
    parts = {part for by_part in losses.values() for part in by_part}
    whole = {label: sum(v.values()) for label, v in losses.items() if v.keys() == parts}
    entrants = {job.entrant.label: job.entrant for job in tuning.trials}
    return entrants[min(whole, key=whole.__getitem__)] if whole else None
