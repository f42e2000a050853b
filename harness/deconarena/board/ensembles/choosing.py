"""Choosing members and weights. Everything here is given validation panels and nothing else."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from deconarena.board.ensembles.panel import Panel
from deconarena.contract.combining import RULES, Blend
from deconarena.contract.records import Metric

#: Every subset of this many methods is 1,023 subsets, as in the d-peak paper.
MOST_MEMBERS = 10
#: That paper found no gain past three members, and fewer candidates overfit less.
PLATEAU = 3
#: Greedy selection adds a member, perhaps again, up to this often (Caruana and others, 2004).
GREEDY_STEPS = 10
#: The weight of stacking's sum-to-one row beside the data, whose root mean square is one.
_SUM_TO_ONE = 1e3


def subsets(members: Sequence[str], largest: int) -> Iterator[Blend]:
    """The mean and the median of every subset up to a size."""
    for size in range(1, largest + 1):
        for subset in itertools.combinations(members, size):
            yield from (Blend(subset, rule) for rule in RULES)


class Chooser:
    """The best blends of `members` on some validation panels, which weigh the same."""

    def __init__(self, panels: Sequence[Panel], members: Sequence[str], metric: Metric) -> None:
        self.panels, self.metric = panels, metric
        self.loss = cache(self._loss)
        self.members = sorted(members, key=lambda name: self.loss(Blend((name,))))[:MOST_MEMBERS]

    def choices(self) -> dict[str, Blend]:
        """What each way of choosing gives; simpler ways come first, to win ties."""
        return {
            "best single": Blend((self.members[0],)),
            "best subset": min(subsets(self.members, PLATEAU), key=self.loss),
            "greedy": self._greedy(),
            "stacking": self._stacked(),
        }

    def _loss(self, blend: Blend) -> float:
        if blend.rule == "median" and len(blend.members) < 3:
            return self.loss(Blend(blend.members))
        value = np.mean([panel.score(blend, [self.metric])[0] for panel in self.panels])
        return float(self.metric.loss(value)) if np.isfinite(value) else np.inf

    def _greedy(self) -> Blend:
        def blend(picks: list[str]) -> Blend:
            counts = Counter(picks)
            return Blend.weighted(self.members, np.array([counts[m] for m in self.members], float))

        path = [[self.members[0]]]
        for _ in range(GREEDY_STEPS - 1):
            path.append(
                min(([*path[-1], m] for m in self.members), key=lambda p: self.loss(blend(p)))
            )
        return min(map(blend, path), key=self.loss)

    def _stacked(self) -> Blend:
        """Least squares on the truth, with weights that are not negative and sum to one."""
        from scipy.optimize import nnls

        blocks = [np.full((1, len(self.members) + 1), _SUM_TO_ONE)]
        for panel in self.panels:
            truth = panel.first.paired.truth.ravel()
            rows = np.column_stack([*(panel.values[m].ravel() for m in self.members), truth])
            rows = rows[np.isfinite(rows).all(axis=1)]
            scaled = rows / (np.linalg.norm(rows[:, -1]) or 1)
            blocks.append(np.asarray(np.linalg.qr(scaled, mode="r")))
        system = np.vstack(blocks)
        return Blend.weighted(self.members, nnls(system[:, :-1], system[:, -1])[0])
