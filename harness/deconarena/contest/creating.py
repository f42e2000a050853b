"""`contest create`: a kit for the entrants, and a sealed folder for the organiser."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np

from deconarena.contest import terms as clock
from deconarena.contest.commitment import commit
from deconarena.contest.dealing import HOLDOUT, Dealt, deal, secretly_seeded
from deconarena.contest.folders import KIT, SEALED, Sealed, Values, Venue
from deconarena.contest.kit import write_kit
from deconarena.contest.marking import answers_of, mark
from deconarena.contest.terms import Terms, moment
from deconarena.contract.model import Model
from deconarena.contract.records import Dataset, Metric, Suite, Task
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, UnmetNeedError, some

log = logging.getLogger(__name__)


def create(
    dataset: str | os.PathLike[str] | Dataset,
    out: str | os.PathLike[str],
    *,
    plugins: Iterable[Plugin] = (),
    practice: bool = False,
    code_only: bool = False,
    by: str | None = None,
    deadline: str | date | None = None,
    daily: int = 5,
    total: int = 100,
    timeout: float = 3600,
    memory: float = 8,
    train_share: float | None = None,
    holdout_share: float = 0.5,
) -> Terms:
    """Write `out/kit`, to publish, and `out/sealed`, to keep. Gives the contest's terms.

    Args:
        dataset: a TOML file with your dataset, a `Dataset`, or `name[key=value,...]`. A simulated
            one is given a secret seed.
        practice: allow a dataset whose truth is public, and say so everywhere.
        code_only: keep the holdout's inputs out of the kit, and take no prediction files.
        by: the metric that ranks; by default the task's.
        deadline: an ISO 8601 time, in UTC unless it names a zone; a date means that day's end.
        daily, total: a team's entries in any 24 hours, and in all.
        timeout, memory: seconds and GB for one run of an entry's code.
        train_share: of the samples, to give entrants with their truth. By default 0.4, or none
            if the dataset has other labelled samples to train on.
        holdout_share: of the other samples, unless the dataset has a holdout of its own.
    """
    out = Path(out).resolve()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists, and a contest is never overwritten. Choose a new folder")
    limits = {"daily": daily, "total": total, "timeout": timeout, "memory": memory}
    for key, value in limits.items():
        if not 0 < value < np.inf:
            raise InputError(f"{key} must be above zero, not {value}")
    if not (0 < holdout_share < 1 and 0 <= (train_share or 0) < 1):
        raise InputError("the training share and the holdout share must lie between 0 and 1")
    ends = None if deadline is None else moment(deadline)
    if ends is not None and ends <= clock.now():
        raise InputError(f"the deadline {ends.isoformat()} has passed")

    name, registry = _named(dataset, plugins)
    # Entrants and later commands have only the installed tasks and metrics.
    installed = Registry()
    task = installed.task(registry.entry("dataset", parse(name).name).record.task)
    metric = installed.entry("metric", by or task.rank_by, task.name).record
    seeded = secretly_seeded(name, registry, practice)
    dealt = deal(seeded, registry, train_share, holdout_share, code_only)
    controls = _controls(installed, task, dealt)
    _require_scorable(task, metric, dealt)

    draft = out.with_name(f".draft-{secrets.token_hex(6)}")
    kit, sealed = Venue(draft / KIT), Sealed(draft / SEALED)
    try:
        sealed.path.mkdir(0o700, parents=True)
        sealed.seal(dealt.sides, controls, seeded, (Path(file).parent for file in registry.files))
        terms = Terms(
            name=out.name,
            task=task.name,
            metric=metric.name,
            inputs=list(dealt.public),
            commitment=commit(sealed.truth(HOLDOUT), sealed.path),
            practice=practice,
            code_only=code_only,
            deadline=ends.isoformat() if ends else None,
            daily=daily,
            total=total,
            timeout=timeout,
            memory=memory,
        )
        sealed.furnish(terms, dealt.training, dealt.public | dealt.hidden)
        kit.furnish(terms, dealt.training, dealt.public)
        blank = {n: c.truth.values.isna() * 0.0 for n, c in dealt.public.items()}
        write_kit(kit, dealt, next(iter(controls.values()), blank))
        draft.rename(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for side, parts in dealt.sides.items():
        samples = sum(len(part.input.samples) for part in parts.values())
        units = len({donor for part in parts.values() for donor in part.truth.donors})
        log.info("The %s has %d samples, %d of them independent", side, samples, units)
    return terms


def _named(
    dataset: str | os.PathLike[str] | Dataset, plugins: Iterable[Plugin]
) -> tuple[str, Registry]:
    given = [plugins] if isinstance(plugins, str | os.PathLike) else list(plugins)
    if isinstance(dataset, Dataset):
        return dataset.name, Registry([*given, dataset])
    if Path(dataset).suffix != ".toml":
        return str(dataset), Registry(given)
    registry, origin = Registry([*given, dataset]), str(Path(dataset).resolve())
    records = [entry.record for entry in registry.given if entry.origin == origin]
    names = [name for record in records if isinstance(record, Suite) for name in record.datasets]
    if len(names) != 1:
        raise InputError(
            f"{dataset}: expected one dataset with truth, found {some(names) or 'none'}. To choose "
            f"one, give its name with --plugin {dataset}"
        )
    return names[0], registry


def _controls(registry: Registry, task: Task, dealt: Dealt) -> dict[str, Values]:
    """The values of each control that can be fitted on the kit."""
    found = {}
    for method in registry.all("method"):
        if method.control and method.task == task.name:
            with suppress(UnmetNeedError):
                model = Model(method, task, {}, 0).fit(dealt.training)
                inputs = (dealt.public | dealt.hidden).items()
                found[method.name] = {name: model.predict(c.input).values for name, c in inputs}
    return found


def _require_scorable(task: Task, metric: Metric, dealt: Dealt) -> None:
    """Even the truth has no score on a side with one class, or under a metric of intervals."""
    for side, parts in dealt.sides.items():
        truth = {name: cohort.truth for name, cohort in parts.items()}
        perfect = {name: part.values.fillna(0) for name, part in truth.items()}
        if not np.isfinite(mark(answers_of(task, truth, perfect), metric)):
            raise InputError(
                f"the {side} samples cannot be scored by {metric.name}. Rank by another metric "
                "with --by, give more data, or change --train-share or --holdout-share"
            )
