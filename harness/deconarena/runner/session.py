"""A whole run, from a suite to `jobs.parquet`."""

import dataclasses
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from deconarena.contract.records import Metric, Suite, Task
from deconarena.contract.registry import Registry
from deconarena.errors import InputError, unknown_name
from deconarena.formats import store
from deconarena.runner import provenance
from deconarena.runner.execution import Executor
from deconarena.runner.folder import RunFolder
from deconarena.runner.jobs import Job, table
from deconarena.runner.loading import Loader
from deconarena.runner.messages import Limits
from deconarena.runner.planning import Planner
from deconarena.runner.pool import LocalPool, Pool, cores
from deconarena.runner.splits import Splitter
from deconarena.runner.tuning import tuned_job

log = logging.getLogger(__name__)

DEFAULT_TIMEOUT = 3600.0


@dataclass(frozen=True)
class Resources:
    """Where jobs run, and within what limits.

    Attributes:
        jobs: how many run at once; by default one for each core.
        timeout: seconds for each job.
        memory: GB for each job; by default half of this machine's.
        scheduler: the address of a Dask scheduler to run them on instead.
    """

    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    memory: float | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("jobs", "timeout", "memory"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above zero, not {value}")

    @property
    def limits(self) -> Limits:
        """The limits of one job."""
        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**31
        return Limits(self.timeout, 1024 * (self.memory or half))

    def pool(self, waiting: int) -> Pool:
        """A pool for that many jobs."""
        if self.scheduler is not None:
            from deconarena.runner.cluster import ClusterPool

            return ClusterPool(self.scheduler, self.jobs, waiting)
        slots = self.jobs or cores()
        # A job's threads do not depend on how many others were cached, so its timing compares.
        return LocalPool(min(slots, waiting), max(1, cores() // slots))


def ranking_metric(registry: Registry, task: Task, name: str | None) -> Metric:
    """The task's metric `name`; its own choice if there is no name, or the name is another's."""
    metrics = {metric.name: metric for metric in registry.metrics(task.name)}
    if name is not None and all(metric.name != name for metric in registry.all("metric")):
        raise unknown_name("metric", name, metrics)
    return metrics[name if name in metrics else task.rank_by]


def run_jobs(
    suite: Suite,
    folder: RunFolder,
    registry: Registry,
    resources: Resources,
    *,
    reference: Any = None,
    role: str = "test",
    validation: bool = False,
    shard: tuple[int, int] | None = None,
) -> pd.DataFrame:
    """Run what is not cached into `folder`, whose lock the caller holds, and give every job's row.

    `reference` is a source that the task's rules read, to train on in place of the suite's.
    """
    if not suite.datasets or suite.seeds < 1:
        raise InputError(f'the suite "{suite.name}" needs at least one dataset and one seed')
    loader, planner = Loader(registry), Planner(folder, resources.limits)
    for name in suite.datasets:
        ranking_metric(registry, registry.task(loader.record(name).task), suite.rank_by)
    splitter = Splitter(suite, loader, _reader(reference, registry))
    plan = planner.plan(splitter, role=role, validation=validation, shard=shard or (1, 1))

    def execute(jobs: Sequence[Job]) -> None:
        waiting = [job for job in jobs if job.outcome is None]
        cached = sum(job.cached for job in jobs)
        log.info("%s: %d jobs, %d cached, %d to run", suite.name, len(jobs), cached, len(waiting))
        if waiting:
            folder.outdate()
            Executor(folder, registry, resources.limits).run(waiting, resources.pool(len(waiting)))

    execute(plan.jobs)
    tuned = [
        tuned_job(t, ranking_metric(registry, t.recipe.task, suite.rank_by), planner)
        for t in plan.tunings
    ]
    if tuned:
        execute(tuned)
    if not plan.jobs + tuned:
        raise InputError(f"this shard of {suite.name} has no job; use fewer shards")
    return table(plan.jobs + tuned)


def describe(suite: Suite, jobs: pd.DataFrame, role: str) -> dict[str, Any]:
    """The facts that `run.json` and each table's metadata hold."""
    exact, rounded = defaultdict(list), defaultdict(list)
    splits = jobs[jobs["role"] == role].drop_duplicates(["dataset", "seed", "split"])
    for job in splits.sort_values(["seed", "split"], kind="stable").itertuples(index=False):
        exact[job.dataset].append([job.seed, job.split, job.data, job.truth])
        rounded[job.dataset].append([f"{job.seed}/{job.split}/{job.outline}", job.sketch])
    return {
        "suite": dataclasses.asdict(suite),
        "role": role,
        "versions": provenance.versions(),
        "machine": provenance.machine(),
        "data": {name: store.digest(own) for name, own in exact.items()},
        "sketches": {name: dict(own) for name, own in rounded.items()},
    }


def _reader(source: Any, registry: Registry) -> Callable[[Task], Any] | None:
    @cache
    def read(task: str) -> Any:
        reference = registry.task(task).logic.read_reference(source, {})
        return dataclasses.replace(reference, name=reference.name or "reference")

    return None if source is None else lambda task: read(task.name)
