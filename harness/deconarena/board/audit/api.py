"""The `audit` function: from names and files to the method and datasets under audit."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from deconarena.board.audit.cases import Case, case_of
from deconarena.board.audit.evidence import examine
from deconarena.board.audit.result import Audit, assembled
from deconarena.board.audit.subject import Subject
from deconarena.contract.data import Cohort
from deconarena.contract.model import Model, unmet
from deconarena.contract.records import Dataset, Method, Metric, Suite, Task
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, UnmetNeedError, unknown_name
from deconarena.runner.loading import Loader
from deconarena.runner.splits import Splitter

log = logging.getLogger(__name__)

_CONTROL = "prior-mean"
#: With fewer draws, the smallest possible p-value is not under 0.05.
_FEWEST_DRAWS, _MOST_DRAWS = 20, 100_000


def audit(
    method: str | os.PathLike[str] | Method,
    datasets: str | os.PathLike[str] | Cohort | Sequence[str | os.PathLike[str] | Cohort] = (),
    *,
    signature: str | os.PathLike[str] | Sequence[str] | None = None,
    mixtures: Any = (),
    truth: Any = (),
    reference: Any = None,
    plugins: Sequence[Plugin] = (),
    task: str | None = None,
    metric: str | None = None,
    folds: int = 5,
    shuffles: int | None = None,
    random_sets: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Audit:
    """Test whether a method's score is real, and give a verdict.

    Args:
        method: `name[key=value,...]`, a record, or a file that `fit` wrote.
        datasets: names of datasets or suites, TOML files, or cohorts. With none of these and no
            `mixtures`, the first suite of the method's task.
        signature: the method's `signature` setting: a name, a file or a list of genes.
        mixtures: a user's own cohort, or a list of them. Each has its table in `truth`.
        shuffles: by default 199, and a weaker test for a method that is slow to refit.
        random_sets: by default 1,999, or up to 199 for a method that must be fitted on each.
        out: a folder for the tables and the plot.
        options: how the task reads `mixtures`, such as `unit`.
    """
    for name, count in (("shuffles", shuffles), ("random_sets", random_sets or None)):
        if count is not None and not _FEWEST_DRAWS <= count <= _MOST_DRAWS:
            raise InputError(f"{name} must be from {_FEWEST_DRAWS} to {_MOST_DRAWS:,}, not {count}")
    if seed < 0:
        raise InputError(f"seed must be 0 or more, not {seed}")
    if out is not None and Path(out).is_file():
        raise InputError(f"{out}: is a file; an audit writes several, so name a folder")
    sources = _listed(datasets)
    given = [*_listed(plugins), *(s for s in sources if str(s).endswith(".toml"))]
    given += [method] if isinstance(method, Method) and method not in given else []
    with Registry(given).active() as registry:
        label, subject = _subject(registry, method, sources, task, metric, seed)
    if signature is not None:
        label, subject = _with_signature(label, subject, signature)
    options = {key: value for key, value in options.items() if value is not None}
    for key in options.keys() - subject.task.logic.options:
        raise unknown_name(f"option of {subject.task.name}", key, subject.task.logic.options)
    own = _own_datasets(subject.task, sources, _listed(mixtures), _listed(truth), options)
    with Registry([*given, *own]).active() as registry:
        named = [str(source) for source in sources if not isinstance(source, Cohort)]
        suite = _suite(registry, subject.task, named, [dataset.name for dataset in own])
        cases = _cases(registry, subject, replace(suite, folds=folds), reference, options)
        control, evidence = _control(registry, subject), []
        for case in cases:
            log.info("Auditing on %s", case.name)
            others = [other for other in cases if other is not case]
            evidence.append(examine(subject, control, case, others, shuffles, random_sets))
    result = assembled(label, subject, evidence)
    if out is not None:
        result.save(Path(out))
    return result


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _subject(
    registry: Registry,
    method: str | os.PathLike[str] | Method,
    sources: Sequence[Any],
    task_name: str | None,
    metric: str | None,
    seed: int,
) -> tuple[str, Subject]:
    label = method.name if isinstance(method, Method) else str(method)
    known = {record.name for record in registry.all("method")}
    if label not in known and os.path.isfile(label):  # noqa: PTH113 (a long name must not raise)
        saved = Model.load(label)
        record, settings = saved.method, saved.settings
    else:
        spec, saved = parse(label), None
        if task_name is None and len(registry.named("method", spec.name)) > 1:
            tasks = {dataset.name: dataset.task for dataset in registry.all("dataset")}
            names = (parse(s).name for s in sources if isinstance(s, str))
            task_name = next((tasks[name] for name in names if name in tasks), None)
        task_name = method.task if isinstance(method, Method) else task_name
        record, settings = registry.entry("method", spec.name, task_name).record, spec.settings
    task = registry.task(record.task)
    chosen = _metric(registry, task, record.using(settings), metric)
    return label, Subject(record, task, settings, chosen, seed, saved)


def _metric(registry: Registry, task: Task, method: Method, name: str | None) -> Metric:
    """The one asked for, or the first of the task's that suits what the method gives."""
    for candidate in [name] if name else [task.rank_by, *task.shown]:
        metric: Metric = registry.entry("metric", candidate, task.name).record
        if not (metric.scale and method.gives == "scores"):
            return metric
    raise InputError(f"{method.name} gives scores, which have no {metric.name}: choose a --metric")


def _with_signature(label: str, subject: Subject, signature: Any) -> tuple[str, Subject]:
    if subject.saved or "signature" in subject.settings:
        raise InputError(f"{label} already has its signature")
    named = isinstance(signature, str | os.PathLike)
    value = str(signature) if named else list(signature)
    label = f"{label} on {value if named else f'{len(value)} genes'}"
    return label, replace(subject, settings=subject.settings | {"signature": value})


def _own_datasets(
    task: Task, sources: list[Any], mixtures: list[Any], truth: list[Any], options: dict[str, Any]
) -> list[Dataset]:
    """A record for each cohort that was given as an object or as a pair of files."""
    if len(mixtures) != len(truth):
        raise InputError(
            f"each cohort needs --mixtures and --truth: found {len(mixtures)} and {len(truth)}"
        )
    cohorts = [source for source in sources if isinstance(source, Cohort)]
    for input, table in zip(mixtures, truth, strict=True):
        cohort = task.logic.read_cohort(options | {"mixtures": input, "truth": table})
        path = Path(input) if isinstance(input, str | os.PathLike) else Path()
        cohorts.append(replace(cohort, name=path.name.replace("[", "(").replace("]", ")")))
    taken = {dataset.name for dataset in Registry.current().all("dataset")}
    records = []
    for number, cohort in enumerate(cohorts, 1):
        name = cohort.name or f"cohort {number}"
        taken.add(name := f"{name} ({number})" if name in taken else name)
        load = partial(lambda data, /: data, replace(cohort, name=name))
        records.append(Dataset(name, task.name, load, study=cohort.study or name))
    return records


def _suite(registry: Registry, task: Task, named: list[str], own: list[str]) -> Suite:
    """The datasets to audit on, with the targets and pool of the suite that they came from."""
    suites = {suite.name: suite for suite in registry.all("suite")}
    tasks = {dataset.name: dataset.task for dataset in registry.all("dataset")}
    for entry in registry.given:
        if isinstance(entry.record, Suite):
            suites[entry.origin] = entry.record

    def of_task(suite: Suite) -> list[str]:
        return [name for name in suite.datasets if tasks.get(parse(name).name) == task.name]

    default = next((s for s in suites.values() if of_task(s) == list(s.datasets)), Suite(""))
    base, names = (
        (Suite("", pool=default.pool), []) if named or own else (default, of_task(default))
    )
    for name in named:
        key = str(Path(name).resolve()) if name.endswith(".toml") else name
        if key in suites and name not in tasks:
            base = suites[key]
            names += of_task(base)
        elif (other := registry.entry("dataset", parse(name).name).record.task) != task.name:
            raise InputError(f'the dataset "{name}" is for {other}, not {task.name}')
        else:
            names.append(name)
    if not names and not own:
        raise InputError(f"no {task.name} dataset to audit on: name one with -d")
    return replace(base, datasets=list(dict.fromkeys([*names, *own])), protocol="cv")


def _cases(
    registry: Registry, subject: Subject, suite: Suite, reference: Any, options: dict[str, Any]
) -> list[Case]:
    """Each dataset, with the pool's references. Its cohorts would blur what was trained on."""
    loader = Loader(registry)
    pool = [name for name in suite.pool if loader.record(name).reference]
    read = None
    if reference is not None:
        read = partial(
            lambda data, task: data, subject.task.logic.read_reference(reference, options)
        )
    cases = []
    for name in suite.datasets:
        # A pool that nobody asked for means downloads, so it is used only where it is needed.
        for references in [pool] if suite.name else [[], pool]:
            case = case_of(name, Splitter(replace(suite, pool=references), loader, read), subject)
            if not (reason := unmet(subject.record, subject.task, case.splits[0].train)):
                break
        if reason and not subject.saved:
            raise UnmetNeedError(f"on {name}, {subject.method.name} {reason}")
        cases.append(case)
    return cases


def _control(registry: Registry, subject: Subject) -> Subject | None:
    for method in registry.all("method"):
        if (method.name, method.task) == (
            _CONTROL,
            subject.task.name,
        ) and not subject.method.control:
            return Subject(method, subject.task, {}, subject.metric, subject.seed)
    return None
