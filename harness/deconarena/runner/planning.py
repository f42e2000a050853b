"""From a suite to its jobs, with those that are cached or cannot run already settled."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from deconarena.contract.data import Split
from deconarena.contract.model import unmet
from deconarena.contract.records import Suite
from deconarena.contract.registry import Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, UnmetNeedError, some
from deconarena.formats import store
from deconarena.formats.downloads import Download
from deconarena.runner.folder import RunFolder
from deconarena.runner.jobs import Case, Entrant, Job
from deconarena.runner.leaks import refuse_leaks
from deconarena.runner.messages import Limits, Outcome
from deconarena.runner.sources import Marks
from deconarena.runner.splits import Recipe, Splitter, stable_seed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    """A grid that waits for its `trials` on validation splits before it meets `recipe`."""

    recipe: Recipe
    seed: int
    grid: Entrant
    trials: list[Job]


@dataclass
class Plan:
    """The jobs of a run, and the grids whose jobs follow from theirs."""

    jobs: list[Job] = field(default_factory=list)
    tunings: list[Tuning] = field(default_factory=list)


def entrants(suite: Suite, tasks: Iterable[str], registry: Registry) -> dict[str, list[Entrant]]:
    """The suite's methods and the controls, for each task."""
    found: dict[str, dict[str, Entrant]] = {task: {} for task in tasks}
    for spec in map(parse, suite.methods):
        named = registry.named("method", spec.name)
        fitting = [entry for entry in named if entry.record.task in found]
        if not fitting:
            raise InputError(
                f'the method "{spec.name}" is for {some(e.record.task for e in named)}, '
                f"and the datasets are for {some(found)}"
            )
        for entry in fitting:
            found[entry.record.task][str(spec)] = Entrant(entry, spec, str(spec))
    for method in registry.all("method"):
        if method.control and method.task in found:
            entry = registry.entry("method", method.name, method.task)
            found[method.task][method.name] = Entrant(entry, parse(method.name), method.name)
    return {task: list(named.values()) for task, named in found.items()}


class Planner:
    """Makes jobs for a run folder, whose lock the caller holds."""

    def __init__(self, folder: RunFolder, limits: Limits) -> None:
        self.folder, self.limits = folder, limits
        self._marks = Marks()
        self._prints: store.Memo = {}
        self._unavailable: dict[Download, str | None] = {}
        self._made: dict[tuple[str, str, int], dict[str, Job]] = {}
        self._checked: set[tuple[str, str]] = set()

    def plan(
        self,
        splitter: Splitter,
        *,
        role: str = "test",
        validation: bool = False,
        shard: tuple[int, int] = (1, 1),
    ) -> Plan:
        """The suite's jobs on its splits of `role`, and with `validation` on those splits too."""
        suite, loader, plan = splitter.suite, splitter.loader, Plan()
        tasks = dict.fromkeys(loader.record(name).task for name in suite.datasets)
        by_task = entrants(suite, tasks, loader.registry)
        for name in dict.fromkeys(suite.datasets):
            for seed in range(suite.seeds):
                recipes = splitter.recipes(name, seed)
                self._digest_once(loader.parts())
                scored = [recipe for recipe in recipes if recipe.role == role]
                if not scored:
                    raise InputError(
                        f'"{name}" has no {role} split under protocol {suite.protocol}'
                    )
                own = [recipe for recipe in recipes if recipe.role == "validation"]
                for number, recipe in enumerate(scored):
                    place = stable_seed(recipe.dataset, seed) + number
                    everyone = enumerate(by_task[recipe.task.name], place)
                    mine = [e for at, e in everyone if at % shard[1] == shard[0] - 1]
                    tuned = validation or any(entrant.spec.is_grid for entrant in mine)
                    inner = splitter.validation(recipe, own, seed) if tuned else []
                    self._add(plan, recipe, seed, mine, inner, validation)
        return Plan(list(dict.fromkeys(plan.jobs)), plan.tunings)

    def jobs(self, recipe: Recipe, seed: int, methods: Sequence[Entrant]) -> list[Job]:
        """The jobs of one split, which is refused if it leaks."""
        if not methods:
            return []
        split, memo = recipe.make(), dict(self._prints)
        data = store.fingerprint([split.train, split.test.input], memo).exact
        truth = store.fingerprint(split.test.truth, memo).exact
        whole = store.fingerprint([split.train, split.test.input, split.test.truth], memo)
        names = split.name, split.part, split.serves, split.test.study
        prints = data, truth, whole.outline, whole.sketch
        case = Case(recipe, seed, *names, *prints, bool(split.train.references))
        # A dataset's own validation split may serve several test splits, and is run once.
        made = self._made.setdefault((recipe.dataset, split.name, seed), {})
        jobs = [Job(case, entrant) for entrant in methods if entrant.label not in made]
        made.update((job.entrant.label, job) for job in jobs)
        for job in jobs:
            job.outcome = self._skipped(job, split)
            if job.outcome is None:
                job.outcome = self._cached(job)
                job.cached = job.outcome is not None
        truth_file = self.folder.file("truth", truth)
        new = not truth_file.exists()
        if (new or any(job.outcome is None for job in jobs)) and (data, truth) not in self._checked:
            refuse_leaks(recipe.dataset, split, recipe.task.logic)
            self._checked.add((data, truth))
        # One truth may go with several inputs, so its file holds an excerpt of each.
        excerpt = recipe.task.logic.excerpt(split.test.input)
        kept = store.header(truth_file) if excerpt and not new else {}
        if new or (excerpt and data not in kept):
            store.save(split.test.truth, truth_file, kept | {data: excerpt})
        return [made[entrant.label] for entrant in methods]

    def _add(
        self,
        plan: Plan,
        recipe: Recipe,
        seed: int,
        methods: list[Entrant],
        inner: list[Recipe],
        validation: bool,
    ) -> None:
        fixed = [entrant for entrant in methods if not entrant.spec.is_grid]
        plan.jobs += self.jobs(recipe, seed, fixed)
        points = {
            grid: [Entrant(grid.entry, spec, str(spec)) for spec in grid.spec.candidates()]
            for grid in methods
            if grid.spec.is_grid
        }
        tried = {
            e.label: e for group in (fixed if validation else [], *points.values()) for e in group
        }
        trials = defaultdict(list)
        for split in inner:
            for job in self.jobs(split, seed, list(tried.values())):
                trials[job.entrant.label].append(job)
                plan.jobs.append(job)
        for grid, candidates in points.items():
            own = [job for candidate in candidates for job in trials[candidate.label]]
            plan.tunings.append(Tuning(recipe, seed, grid, own))

    def _digest_once(self, parts: Iterable[object]) -> None:
        """Hash loaded data once, however many splits hold it."""
        for part in parts:
            store.fingerprint(part, self._prints)

    def _skipped(self, job: Job, split: Split) -> Outcome | None:
        method = job.entrant.method
        reason = unmet(method, job.case.recipe.task, split.train)
        reason = reason or next(filter(None, map(self._missing, method.downloads)), None)
        return Outcome("skipped", reason) if reason else None

    def _missing(self, download: Download) -> str | None:
        if download not in self._unavailable:
            self._unavailable[download] = None
            try:
                download.fetch()
            except UnmetNeedError as error:
                self._unavailable[download] = str(error)
        return self._unavailable[download]

    def _cached(self, job: Job) -> Outcome | None:
        """The stored outcome, if its sources are unchanged and it kept within today's limits."""
        try:
            outcome = Outcome(**store.header(self.folder.file("predictions", job.key)))
        except (InputError, TypeError):
            return None
        seconds = (outcome.fit_seconds or 0) + (outcome.predict_seconds or 0)
        within = seconds <= self.limits.seconds and (outcome.peak_mb or 0) <= self.limits.megabytes
        return outcome if within and self._marks.hold(outcome.sources) else None
