"""Running planned jobs on a pool, and filing their predictions."""

import logging
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena.contract.conformity import well_formed
from deconarena.contract.data import Prediction
from deconarena.contract.registry import Registry
from deconarena.errors import InputError
from deconarena.formats import store
from deconarena.runner.folder import RunFolder
from deconarena.runner.jobs import Case, Job, sent
from deconarena.runner.messages import FAILURES, Limits, Outcome, Request
from deconarena.runner.pool import Pool
from deconarena.runner.progress import progress

log = logging.getLogger(__name__)


class _Stage:
    """A case's data as workers see it: no truth, and test samples shuffled under opaque ids.

    The file exists from the first of the case's jobs to the last.
    """

    def __init__(self, case: Case, path: Path, users: int) -> None:
        self.case, self.path, self._users = case, path, users
        self._lock = threading.Lock()
        self.samples = self.opaque = pd.Index([])

    def __enter__(self) -> "_Stage":
        with self._lock:
            if self.samples.empty:
                split = self.case.recipe.make()
                input, count = split.test.input, len(split.test.input.samples)
                # The data's own checksum keeps the order from following from the method's seed.
                order = np.random.default_rng(int(self.case.data, 16)).permutation(count)
                ids = [f"s{number:0{len(str(count))}d}" for number in range(count)]
                store.save((split.train, input.take(order).renamed(ids)), self.path)
                self.samples, self.opaque = input.samples, pd.Index(ids)[np.argsort(order)]
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self.path.unlink()

    def revealed(self, answer: object) -> Prediction:
        """A worker's prediction, checked again, in the samples' own order and ids."""
        prediction = well_formed(answer, self.opaque)
        real = dict(zip(self.opaque, self.samples, strict=True))
        tables = {name: table.rename(index=real) for name, table in prediction.tables.items()}
        named = replace(prediction, tables={}).mapped(lambda frame: frame.set_axis(self.samples))
        return replace(named, tables=tables)


class Executor:
    """Runs jobs into a run folder, whose lock the caller holds."""

    def __init__(self, folder: RunFolder, registry: Registry, limits: Limits) -> None:
        self.folder, self.registry, self.limits = folder, registry, limits

    def run(self, jobs: Sequence[Job], pool: Pool) -> None:
        """Give each of `jobs` its outcome, and close `pool`. Jobs with one key run once."""
        unique = list({job.key: job for job in jobs}.values())
        stages = {
            case: _Stage(case, self.folder.staging / f"data-{id(case)}", users)
            for case, users in Counter(job.case for job in unique).items()
        }
        threads = ThreadPoolExecutor(pool.slots)
        try:
            with progress(len(unique)) as advance:
                running = {threads.submit(self._one, j, stages[j.case], pool): j for j in unique}
                for future in as_completed(running):
                    job = running[future]
                    job.outcome = future.result()
                    self._tell(job, job.outcome)
                    advance()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.close()
            threads.shutdown()
        outcomes = {job.key: job.outcome for job in unique}
        for job in jobs:
            job.outcome = outcomes[job.key]

    def _one(self, job: Job, stage: _Stage, pool: Pool) -> Outcome:
        out = self.folder.staging / job.key
        with stage:
            outcome = pool.run(self._request(job, stage.path, out))
        if outcome.status != "ok":
            return outcome
        try:
            prediction = stage.revealed(store.load(out))
        except InputError as error:
            return replace(outcome, status="invalid", message=str(error))
        finally:
            out.unlink(missing_ok=True)
        store.save(prediction, self.folder.file("predictions", job.key), vars(outcome))
        return outcome

    def _request(self, job: Job, data: Path, out: Path) -> Request:
        task, entrant = job.case.recipe.task, job.entrant
        entries = {"method": entrant.entry, "task": self.registry.entry("task", task.name)}
        unregistered = {kind: sent(e.record) for kind, e in entries.items() if not e.origin}
        rules = [task.rules.partition(":")[0]] if isinstance(task.rules, str) else []
        # References hold sparse counts, and that import takes longer than many a job.
        sparse = ["scipy.sparse"] * job.case.has_references
        return Request(
            task=task.name,
            method=entrant.spec.name,
            origins={kind: entry.origin for kind, entry in entries.items()},
            settings=entrant.spec.settings,
            seed=job.case.job_seed,
            data=str(data),
            out=str(out),
            log=str(self.folder.path / job.log),
            seconds=self.limits.seconds,
            megabytes=self.limits.megabytes,
            plugins=self.registry.files,
            preload=[*rules, *sparse, *entrant.method.preload],
            sent=unregistered,
            import_path=list(map(str, sys.path)) if unregistered else [],
        )

    def _tell(self, job: Job, outcome: Outcome) -> None:
        if outcome.status in FAILURES:
            where = f"{job.entrant.label} on {job.case.recipe.dataset}"
            file = self.folder.path / job.log
            log.warning("%s: %s: %s (see %s)", where, outcome.status, outcome.message, file)
