"""Datasets, methods and a suite declared in a TOML file.

Top-level keys are the fields of a `Suite`. A `[[dataset]]` table holds fields of a `Dataset` and
the task's file options. A `[[method]]` table holds fields of a `Method`, `use` (the method that it
is made from; `command` by default) and that method's settings.
"""

import dataclasses
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from os.path import exists, isfile
from pathlib import Path
from typing import Any

from deconarena.contract.records import ANY_TASK, DEFAULT_TASK, PROTOCOLS, Dataset, Method, Suite
from deconarena.errors import InputError, unknown_name

_SCALARS = {"str": str, "str | None": str, "int": int, "bool": bool}
_TEXTS = "Sequence[str]"


def read_suite(path: Path) -> Suite:
    """The suite of a file that declares no datasets or methods of its own."""
    return _suite(path, _read(path))


def declared(
    path: Path, bases: Callable[[str], list[Method]]
) -> Iterator[Dataset | Method | Suite]:
    """Every record in the file. `bases(name)` gives the methods that `use` may mean."""
    document = _read(path)
    own: dict[str, list[str]] = {"datasets": [], "methods": []}
    for table in _tables(path, document, "dataset"):
        for dataset in _datasets(path, table):
            yield dataset
        if not dataset.reference:
            own["datasets"].append(dataset.name)
    for table in _tables(path, document, "method"):
        yield (method := _method(path, table, bases))
        own["methods"].append(method.name)
    if own["datasets"] or "datasets" in document:
        listed = {key: document.get(key, names) for key, names in own.items()}
        yield _suite(path, {"pool": listed["datasets"]} | document | listed)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def _tables(path: Path, document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = document.pop(key, [])
    tables = tables if isinstance(tables, list) else [tables]
    if not all(isinstance(table, dict) and "name" in table for table in tables):
        raise InputError(f'{path}: each [[{key}]] needs a line such as name = "mine"')
    return tables


def _fields(path: Path, table: dict[str, Any], record: type, **defaults: Any) -> dict[str, Any]:
    """Take from `table` the keys that are plain fields of `record`, checking their types."""
    taken = defaults
    for field in dataclasses.fields(record):
        kind = str(field.type)
        kind = "str" if kind.startswith("Literal") else kind
        if field.name not in table or kind not in (*_SCALARS, _TEXTS):
            continue
        value = taken[field.name] = table.pop(field.name)
        if kind == _TEXTS:
            fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
            expected = 'a list such as ["a", "b"]'
        else:
            fits = type(value) is _SCALARS[kind]
            expected = {"int": "a whole number", "bool": "true or false"}.get(kind, "quoted text")
        if not fits:
            raise InputError(f'{path}, key "{field.name}": expected {expected}, found {value!r}')
    return taken


def _suite(path: Path, document: dict[str, Any]) -> Suite:
    suite = Suite(**_fields(path, document, Suite, name=path.stem))
    for key in document:
        known = [field.name for field in dataclasses.fields(Suite)]
        raise InputError(f"{path}: {unknown_name('key', key, known)}")
    if suite.protocol not in PROTOCOLS:
        raise InputError(f"{path}: {unknown_name('protocol', suite.protocol, PROTOCOLS)}")
    return suite


def _datasets(path: Path, table: dict[str, Any]) -> Iterator[Dataset]:
    """A table's cohort, after the reference that it names; or that reference alone."""
    options = _located(table, path.parent)
    reference = options.pop("reference", None)
    options["name"] = table["name"]
    fields = _fields(path, options, Dataset, task=DEFAULT_TASK)
    labelled = "mixtures" in options or "truth" in options
    if reference is not None:
        load = partial(_load, path, fields["task"], options, reference)
        alone = Dataset(load=load, reference=True, **fields)
        if not labelled:
            yield alone
            return
        yield (own := dataclasses.replace(alone, name=f"{alone.name}-reference", pool=()))
        fields["pool"] = [own.name, *fields.get("pool", ())]
    yield Dataset(load=partial(_load, path, fields["task"], options, None), **fields)


def _load(path: Path, task: str, options: dict[str, Any], reference: object, /) -> Any:
    from deconarena.contract.registry import Registry

    rules = Registry.current().task(task).logic
    for key in options.keys() - rules.options:
        known = [*rules.options, *(field.name for field in dataclasses.fields(Dataset))]
        raise InputError(f"{path}: {unknown_name('key', key, known)}")
    if reference is not None:
        return rules.read_reference(reference, options)
    try:
        return rules.read_cohort(options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _method(path: Path, table: dict[str, Any], bases: Callable[[str], list[Method]]) -> Method:
    options = bases(table.pop("use", "command"))
    fields = _fields(path, table, Method)
    task = fields.setdefault("task", DEFAULT_TASK if len(options) > 1 else options[0].task)
    task = fields["task"] = DEFAULT_TASK if task == ANY_TASK else task
    for base in options:
        if base.task in (task, ANY_TASK):
            settings = {**base.settings, **_located(table, path.parent)}
            return dataclasses.replace(base, settings=settings, **fields)
    raise InputError(f'{path}: the method "{options[0].name}" is not for the task "{task}"')


def _located(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The table with each text that names a file beside the TOML made into that file's path."""

    def locate(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [locate(key, item) for item in value]
        if isinstance(value, dict) and key == "arguments":
            return {name: locate(key, item) for name, item in value.items()}
        if isinstance(value, str) and key not in _NEVER_FILES and 0 < len(value) < _LONGEST_NAME:
            found = folder / Path(value).expanduser()
            # A program's plain word, such as `train`, must not turn into a folder of that name.
            word = key in _WORDS and "/" not in value
            return str(found) if (isfile if word else exists)(found) else value
        return value

    return {key: locate(key, value) for key, value in table.items()}


_NEVER_FILES = {"name", "task", "study", "pool", "description", "tissue", "unit", "cell_types"}
_WORDS = {"command", "arguments", "method", "function", "estimator"}
_LONGEST_NAME = 255
