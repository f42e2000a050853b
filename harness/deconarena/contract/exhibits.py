"""What a task's figures for the report receive and return."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from deconarena.contract.measures import Paired

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A longer name would squeeze the plot out of its figure.
_LONGEST = 52


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One method's answer on one part of a dataset, under the run's first seed.

    Attributes:
        scores: whether its values only rank samples.
        excerpt: what `TaskRules.excerpt` kept of the input.
    """

    method: str
    dataset: str
    study: str
    paired: Paired
    part: str = ""
    control: bool = False
    scores: bool = False
    excerpt: Mapping[str, Any] = field(default_factory=dict)

    @property
    def place(self) -> str:
        """The dataset, with the part if it has several."""
        return f"{self.dataset} ({self.part})" if self.part else self.dataset


class Chart(NamedTuple):
    """A figure of the report. Those of one `title` share a place, and a menu of their `choice`."""

    title: str
    figure: Figure
    caption: str = ""
    choice: str = ""


def grouped(exhibits: Iterable[Exhibit], by: str) -> dict[str, list[Exhibit]]:
    """The exhibits under each value of an attribute, in their order."""
    groups = defaultdict(list)
    for exhibit in exhibits:
        groups[getattr(exhibit, by)].append(exhibit)
    return dict(groups)


def short(name: str, longest: int = _LONGEST) -> str:
    """A name for a figure: printable, and without its middle if it is long."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    half = longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"
