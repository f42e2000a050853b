"""Every method, dataset, suite, metric and task that is installed or given, by name."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from deconarena.contract import plugins
from deconarena.contract.hooks import PROJECT
from deconarena.contract.plugins import KINDS, Entry
from deconarena.contract.records import ANY_TASK, Dataset, Method, Metric, Suite, Task
from deconarena.contract.settings import parse
from deconarena.errors import InputError, some, unknown_name

log = logging.getLogger(__name__)

#: A plugin as the Python API takes it: a `.py` or `.toml` file, or a record made on the spot.
Plugin = str | os.PathLike[str] | Method | Dataset | Suite | Metric | Task

_active: ContextVar[Registry] = ContextVar("registry")


class Registry:
    """The installed plugins and the given ones. Nothing is loaded until a name is asked for."""

    def __init__(self, given: Iterable[Plugin] = ()) -> None:
        given = [given] if isinstance(given, str | os.PathLike) else list(given)
        paths = [Path(item) for item in given if isinstance(item, str | os.PathLike)]
        self.files = list(dict.fromkeys(str(path.resolve()) for path in paths))
        self._records = [item for item in given if not isinstance(item, str | os.PathLike)]
        self._problems: dict[str, str] = {}
        self._places: dict[int, int] = {}

    @staticmethod
    def current() -> Registry:
        """The registry of the command or job in progress."""
        return _active.get(None) or Registry()

    @contextmanager
    def active(self) -> Iterator[Registry]:
        """Make this the registry in which methods find others by name."""
        token = _active.set(self)
        try:
            yield self
        finally:
            _active.reset(token)

    @property
    def problems(self) -> dict[str, str]:
        """Why each plugin that failed to load, or name that clashes, is disabled."""
        clashes = {
            f'{kind} "{name}"': _clash(kind, found)
            for (kind, name), named in self._index.items()
            for found in _by_task(kind, named)
            if len(found) > 1
        }
        return self._problems | clashes

    @property
    def given(self) -> list[Entry]:
        """The entries that came from given plugins rather than installed ones."""
        everything = (entry for named in self._index.values() for entry in named)
        return [entry for entry in everything if entry.origin in ("", *self.files)]

    def all(self, kind: str) -> list[Any]:
        """Every record of a kind, in the order of registration."""
        found = [e.record for (k, _), named in self._index.items() if k == kind for e in named]
        return sorted(found, key=lambda record: self._places.get(id(record), len(self._places)))

    def named(self, kind: str, name: str) -> list[Entry]:
        """The entries with this name: one, or for a method or metric one for each task."""
        named = self._index.get((kind, name), [])
        named = [entry for entry in named if not getattr(entry.record, "template", False)]
        if not named:
            known = [r.name for r in self.all(kind) if not getattr(r, "template", False)]
            error = unknown_name(kind, name, known)
            failed = (f" The plugin {p} failed to load: {why}" for p, why in self._problems.items())
            raise InputError(f"{error}{''.join(failed)}")
        for found in _by_task(kind, named):
            if len(found) > 1:
                raise InputError(_clash(kind, found))
        return named

    def entry(self, kind: str, name: str, task: str | None = None) -> Entry:
        """The one entry with this name, of `task` if that is given."""
        named = self.named(kind, name)
        found = [entry for entry in named if task is None or entry.record.task == task]
        if len(found) != 1:
            tasks = some(entry.record.task for entry in named)
            fix = f"not {task}" if task else "so say which with --task"
            raise InputError(f'the {kind} "{name}" is for {tasks}, {fix}')
        return found[0]

    def task(self, name: str) -> Task:
        """The task with this name."""
        task: Task = self.entry("task", name).record
        return task

    def suite_with(self, dataset: str) -> Suite | None:
        """The first suite that scores a dataset, to lend its protocol and training pool."""
        name = parse(dataset).name
        having = (s for s in self.all("suite") if name in (parse(d).name for d in s.datasets))
        return next(having, None)

    def metrics(self, task: str) -> list[Metric]:
        """The metrics of a task."""
        names = dict.fromkeys(metric.name for metric in self.all("metric") if metric.task == task)
        return [self.entry("metric", name, task).record for name in names]

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Entry]]:
        installed, problems = _installed()
        self._problems.update(problems)
        index: dict[tuple[str, str], list[Entry]] = defaultdict(list)

        def add(entry: Entry) -> list[Entry]:
            named = index[_kind(entry.record), entry.record.name]
            named.append(entry)
            self._places[id(entry.record)] = len(self._places)
            return named

        for entry in installed:
            add(entry)
        for entry in self._given(index):
            # The user asked for this plugin by name, so carrying on without it would mislead.
            for found in _by_task(_kind(entry.record), add(entry)):
                if len(found) > 1:
                    raise InputError(_clash(_kind(entry.record), found))
        tasks = [name for kind, name in index if kind == "task"]
        for named in index.values():
            named[:] = [each for entry in named for each in _for_each_task(entry, tasks)]
        return dict(index)

    def _given(self, index: dict[tuple[str, str], list[Entry]]) -> Iterator[Entry]:
        yield from map(Entry, self._records)
        for file in sorted(self.files, key=lambda file: file.endswith(".toml")):
            if not Path(file).is_file():
                raise InputError(f"{file}: no such plugin file")
            if file.endswith(".toml"):
                from deconarena.contract.declared import declared

                for record in declared(Path(file), lambda name: _bases(index, name)):
                    yield Entry(record, file)
            else:
                yield from _guarded(file, file, self._problems)


def _for_each_task(entry: Entry, tasks: list[str]) -> list[Entry]:
    if getattr(entry.record, "task", None) != ANY_TASK:
        return [entry]
    return [Entry(replace(entry.record, task=task), entry.origin) for task in tasks]


def _bases(index: dict[tuple[str, str], list[Entry]], name: str) -> list[Method]:
    if not index.get(("method", name)):
        raise unknown_name("method", name, (known for kind, known in index if kind == "method"))
    return [replace(entry.record, template=False) for entry in index["method", name]]


@cache
def _installed() -> tuple[list[Entry], dict[str, str]]:
    from importlib.metadata import entry_points

    problems: dict[str, str] = {}
    points = {point.value: point.name for point in entry_points(group=PROJECT)}
    found = [e for origin, name in points.items() for e in _guarded(origin, name, problems)]
    return found, problems


def _guarded(origin: str, name: str, problems: dict[str, str]) -> list[Entry]:
    try:
        return plugins.entries(origin)
    except (Exception, SystemExit) as error:
        log.debug("The plugin %s failed to load", name, exc_info=True)
        problems[name] = f"{type(error).__name__}: {error}"
        return []


def _kind(record: object) -> str:
    for kind, expected in KINDS.items():
        if isinstance(record, expected):
            return kind
    raise InputError(f"expected a plugin file or a record such as Method, found {record!r}")


def _by_task(kind: str, named: list[Entry]) -> list[list[Entry]]:
    """Entries that may not share a name: methods and metrics within a task, others at all."""
    if kind not in ("method", "metric"):
        return [named]
    tasks = dict.fromkeys(entry.record.task for entry in named)
    return [[entry for entry in named if entry.record.task == task] for task in tasks]


def _clash(kind: str, found: list[Entry]) -> str:
    origins = " and by ".join(entry.origin or "the caller" for entry in found)
    return f'the {kind} "{found[0].record.name}" is registered twice, by {origins}. Rename one'
