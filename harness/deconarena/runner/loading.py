"""Loading datasets, each once, under their names and studies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from deconarena.contract.data import ROLES, Cohort, Split
from deconarena.contract.records import Dataset, resolve
from deconarena.contract.registry import Registry
from deconarena.contract.settings import call, parse
from deconarena.errors import InputError, unknown_name


@dataclass(frozen=True, eq=False)
class Loaded:
    """A dataset's record, its name with any settings, and one of the three things it may give."""

    record: Dataset
    name: str
    cohort: Cohort | None = None
    splits: Sequence[Split] = ()
    reference: Any = None

    @property
    def study(self) -> str:
        """The study that it belongs to."""
        return self.record.study or self.record.name


class Loader:
    """Loads datasets by `name[key=value,...]`."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._loaded: dict[str, Loaded] = {}

    def record(self, name: str) -> Dataset:
        """The record behind a name, without loading anything."""
        record: Dataset = self.registry.entry("dataset", parse(name).name).record
        return record

    def load(self, name: str) -> Loaded:
        """The dataset's data."""
        spec, record = parse(name), self.record(name)
        if str(spec) not in self._loaded:
            with self.registry.active():
                data = call(resolve(record.load), {**record.settings, **spec.settings}, spec.name)
            self._loaded[str(spec)] = _labelled(Loaded(record, str(spec)), data)
        return self._loaded[str(spec)]

    def parts(self) -> Iterator[Any]:
        """Each cohort and reference loaded so far."""
        for loaded in self._loaded.values():
            yield from (part for part in (loaded.cohort, loaded.reference) if part is not None)
            for split in loaded.splits:
                yield from (split.test, *split.train.cohorts, *split.train.references)


def _labelled(loaded: Loaded, data: Any) -> Loaded:
    def named(part: Any) -> Any:
        if part.name and part.study:
            return part
        return replace(part, name=part.name or loaded.name, study=part.study or loaded.study)

    if loaded.record.reference:
        return replace(loaded, reference=named(data))
    if isinstance(data, Cohort):
        return replace(loaded, cohort=named(data))
    splits = [data] if isinstance(data, Split) else data
    if not isinstance(splits, list | tuple) or not all(isinstance(s, Split) for s in splits):
        raise InputError(
            f'the dataset "{loaded.name}" must load a Cohort or a list of Splits, or be declared '
            f"with reference=True; it gave a {type(data).__name__}"
        )
    if len({split.name for split in splits}) < len(splits):
        raise InputError(f'the dataset "{loaded.name}" gives two splits of one name')
    ready = []
    for split in splits:
        if split.role not in ROLES:
            raise unknown_name("role", split.role, ROLES)
        train = replace(
            split.train,
            cohorts=[named(cohort) for cohort in split.train.cohorts],
            references=[named(reference) for reference in split.train.references],
        )
        ready.append(replace(split, train=train, test=named(split.test)))
    return replace(loaded, splits=ready)
