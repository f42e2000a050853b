"""The records that plugins register. They describe code without importing it."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from deconarena.contract.measures import Compute
    from deconarena.contract.rules import TaskRules
    from deconarena.formats.downloads import Download

ANY_TASK = "*"
#: The task that is meant where none is named and several would fit.
DEFAULT_TASK = "fractions"
PROTOCOLS = ("transfer", "cv", "pairwise")


def resolve(target: Any) -> Any:
    """The object that a `"module:name"` string stands for; anything else as it is."""
    return pkgutil.resolve_name(target) if isinstance(target, str) else target


@dataclass(frozen=True)
class Program:
    """A program that a method runs, and the words that tell a user how to install it."""

    name: str
    install: str = ""


@dataclass(frozen=True)
class Method:
    """A way to solve a task: `build(**settings)` gives an object with `fit` and `predict`.

    A constructor that takes `seed` or `task` is given the job's.

    Attributes:
        task: a task's name, or `"*"` for every task.
        needs: what `fit` cannot do without, in the task's words; `"a|b"` means either. For
            fractions: `reference`, `mixtures`, `donors`. An unmet need skips the job.
        unit: the unit that expression is converted to first; None leaves it as it is.
        gene_ids: the kind of gene id it wants. None means that of its training data, or symbols
            if it has none; `"any"` leaves ids as they are.
        gives: `"scores"` if its values only rank samples; they then get no error metrics.
        independent: whether a sample's answer is the same whichever others come with it.
        min_samples: the fewest samples it can predict in one call.
        tissues: the tissues it is made for; empty for any.
        studies: studies that its signature, gene list or weights came from. It is not ranked on
            them, nor on those in the fitted object's own `studies` attribute.
        settings: values for its keyword arguments, which a user's settings override.
        adjust: `adjust(method, settings)` gives the record for those settings, where needs,
            downloads or studies depend on them.
        preload: heavy modules to import once, before its jobs are forked.
        direct: it gets the plain `Training` and input, unconverted, to pass on to methods that it
            builds.
        example: a dataset that suits it, for `check`, if its task's does not.
        control: a yardstick that joins every run of its task.
        template: usable only through a `[[method]]` table, never by name. For methods whose
            settings name code to run, which a stranger's model file must not be able to choose.
    """

    name: str
    task: str
    build: Callable[..., Any] | str
    description: str = ""
    needs: Sequence[str] = ()
    downloads: Sequence[Download] = ()
    programs: Sequence[Program] = ()
    unit: str | None = None
    gene_ids: str | None = None
    gives: Literal["values", "fractions", "scores"] = "values"
    independent: bool = True
    min_samples: int = 1
    tissues: Sequence[str] = ()
    studies: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    adjust: Callable[[Method, Mapping[str, Any]], Method] | None = None
    preload: Sequence[str] = ()
    direct: bool = False
    example: str = ""
    control: bool = False
    template: bool = False
    citation: str = ""
    licence: str = ""

    def using(self, settings: Mapping[str, Any]) -> Method:
        """The record with a user's settings over its own."""
        method = replace(self, settings={**self.settings, **settings})
        return self.adjust(method, method.settings) if self.adjust else method


@dataclass(frozen=True)
class Dataset:
    """Data for one task. `load(**settings)` gives one of three things.

    A `Cohort`, which the suite's protocol splits and which other datasets may train on; a list of
    ready `Split`s; or, with `reference=True`, material to train on only, such as single cells.

    Attributes:
        study: datasets of one study never train for each other. Defaults to the name.
        resampled: the word for the independent unit in `Truth.groups`.
        ranked: False for data that is shown on a board but too small to rank on.
        pool: datasets that it always trains on. References here replace the suite's.
        settings: values for `load`'s keyword arguments, which `name[key=value]` overrides.
    """

    name: str
    task: str
    load: Callable[..., Any] | str
    description: str = ""
    study: str = ""
    resampled: str = "donor"
    reference: bool = False
    simulated: bool = False
    ranked: bool = True
    pool: Sequence[str] = ()
    downloads: Sequence[Download] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    citation: str = ""


@dataclass(frozen=True)
class Suite:
    """Methods x datasets x seeds. Each method meets the datasets of its own task.

    Attributes:
        protocol: how cohorts are split. `transfer` trains on the pool and predicts a whole unseen
            cohort; `cv` adds the cohort's other folds, grouped by donor and drawn anew for each
            seed; `pairwise` trains on one of the datasets and predicts each other one.
        pool: datasets to train on, less those of the study being scored.
        targets: score only these targets; empty for all that a dataset measures.
        rank_by: the metric that ranks, in place of the task's own.
    """

    name: str
    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    description: str = ""
    protocol: str = "transfer"
    pool: Sequence[str] = ()
    folds: int = 10
    seeds: int = 1
    targets: Sequence[str] = ()
    rank_by: str | None = None


@dataclass(frozen=True)
class Metric:
    """A measure of a prediction. `compute(paired, weights)` is described in `measures`.

    Attributes:
        best: `"high"`, `"low"`, or the ideal value (1 for a slope).
        scale: whether it compares values on the truth's scale, which scores do not have.
    """

    name: str
    task: str
    compute: Compute | str
    best: Literal["high", "low"] | float = "high"
    scale: bool = False
    description: str = ""

    def loss(self, value: Any) -> Any:
        """A value or array of this metric, turned so that lower is better."""
        if isinstance(self.best, str):
            return -value if self.best == "high" else value
        return abs(value - self.best)


@dataclass(frozen=True)
class Task:
    """A kind of problem. `rules` names its `TaskRules` class.

    Attributes:
        shown: the metrics that a printed board shows beside `rank_by`.
        draws: bootstrap draws behind its intervals.
        example: a small dataset, on which `check` tries methods.
        starter: the method that `new` copies. Its module holds one class, `Starter`.
    """

    name: str
    rules: Callable[[], TaskRules] | str
    rank_by: str
    shown: Sequence[str] = ()
    description: str = ""
    draws: int = 1000
    example: str = ""
    starter: Method | None = None

    @cached_property
    def logic(self) -> TaskRules:
        """The loaded rules."""
        rules: TaskRules = resolve(self.rules)()
        return rules
