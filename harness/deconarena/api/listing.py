"""`list` and `fetch`: what is registered, and the public files that it uses."""

from __future__ import annotations

import builtins
import logging
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from deconarena.contract.records import Suite
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, unknown_name
from deconarena.formats.downloads import Download

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

#: The fields that are listed for each kind.
COLUMNS = {
    "methods": ("name", "task", "needs", "description"),
    "datasets": ("name", "task", "study", "description"),
    "suites": ("name", "protocol", "description"),
    "metrics": ("name", "task", "best", "description"),
    "tasks": ("name", "rank_by", "description"),
}


def listed(kind: str, registry: Registry) -> Sequence[dict[str, str]]:
    """A row of text for each record of a kind."""
    if kind not in COLUMNS:
        raise unknown_name("kind", kind, COLUMNS)

    def text(value: Any) -> str:
        return (
            ", ".join(value).replace("|", " or ")
            if not isinstance(value, str | float)
            else str(value)
        )

    records = [r for r in registry.all(kind[:-1]) if not getattr(r, "template", False)]
    records.sort(key=lambda record: (getattr(record, "task", ""), record.name))
    return [{name: text(getattr(record, name)) for name in COLUMNS[kind]} for record in records]


def check_request(kind: str, input: Any, about_input: Sequence[Any]) -> None:
    """Refuse options that would be ignored."""
    if input is None and any(option is not None for option in about_input):
        raise InputError("those options describe an input: name it with --for FILE")
    if input is not None and kind != "methods":
        raise InputError(f"--for chooses among methods, not {kind}")


def list(
    kind: str = "methods",
    *,
    input: Any = None,
    task: str | None = None,
    plugins: Iterable[Plugin] = (),
    **options: Any,
) -> pd.DataFrame:
    """The `methods`, `datasets`, `suites`, `metrics` or `tasks` that are registered.

    The frame's `attrs["problems"]` says why each disabled plugin or name is disabled.

    Args:
        input: what `predict` would be given. Each method then has whether it `suits` (default, yes,
            maybe or no) and `why`, and `attrs["default"]` names the one to start with.
        options: the task's file options, as in `predict`, such as `tissue` and `reference`.
    """
    import pandas as pd

    registry = Registry(plugins)
    check_request(kind, input, [task, *options.values()])
    if input is None:
        frame = pd.DataFrame(listed(kind, registry), columns=COLUMNS[kind])
    else:
        from deconarena.api.advising import suited

        sources = input if isinstance(input, builtins.list | tuple) else [input]
        frame = suited(sources, task, options, registry)
    frame.attrs["problems"] = registry.problems
    return frame


def fetch(*names: str, plugins: Iterable[Plugin] = ()) -> pd.DataFrame:
    """Download and check the files of suites, datasets or methods; with no names, of all.

    Gives each file's name, licence and path on this machine.
    """
    import pandas as pd

    from deconarena.expression.genes import TABLES

    registry = Registry(plugins)
    records = [record for kind in ("suite", "dataset", "method") for record in registry.all(kind)]
    wanted = names or [record.name for record in records]
    with registry.active():
        files = dict.fromkeys([*_downloads(wanted, records), *TABLES])
    rows = [(file.path, file.licence, str(file.fetch())) for file in files]
    return pd.DataFrame(rows, columns=["file", "licence", "path"])


def _downloads(names: Iterable[str], records: Sequence[Any]) -> Iterable[Download]:
    for name in names:
        spec = parse(name)
        found = [record for record in records if record.name == spec.name]
        if not found:
            raise unknown_name("suite, dataset or method", name, (r.name for r in records))
        for record in found:
            if isinstance(record, Suite):
                parts = [r for r in records if not isinstance(r, Suite)]
                yield from _downloads([*record.datasets, *record.pool, *record.methods], parts)
            elif hasattr(record, "using"):
                for point in spec.candidates():
                    yield from record.using(point.settings).downloads
            else:
                yield from [*record.downloads, *_downloads(record.pool, records)]
