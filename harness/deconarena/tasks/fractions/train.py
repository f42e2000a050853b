"""What a fractions method gets to learn from.

The task's keys in `Truth.context` are `renormalise` (whether truth and prediction are rescaled to
sum to one over the measured types), `tissue` (`pbmc`, `whole blood`, `tumour`, or a user's own
word) and `lineage` (`{parent: [children]}`, added to the built-in tree).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.contract.data import Cohort, Training
from deconarena.contract.measures import ratio
from deconarena.contract.records import Method
from deconarena.errors import UnmetNeedError
from deconarena.expression.bulk import Bulk
from deconarena.expression.lineage import BLOOD, Lineage
from deconarena.expression.reference import Reference, merged
from deconarena.tasks.presenting import presented, wanted_ids


def lineage_of(context: Mapping[str, Any]) -> Lineage:
    """The built-in tree, with the context's own additions."""
    return BLOOD.extended(context["lineage"]) if context.get("lineage") else BLOOD


@dataclass(frozen=True, eq=False)
class Mixtures:
    """One labelled cohort.

    Attributes:
        bulk: in the method's unit and gene ids.
        fractions: samples x `Train.cell_types`, NaN where this cohort did not measure a type. When
            the problem is renormalised, each row sums to one, or is all NaN if it lacks a type.
        measured: the cohort's truth as it is, under its own types.
    """

    bulk: Bulk
    fractions: pd.DataFrame
    measured: pd.DataFrame
    donors: NDArray[Any]
    name: str
    study: str
    tissue: str | None


@dataclass(frozen=True, eq=False)
class Train:
    """The argument of a fractions method's `fit`. Each part is converted when it is first used.

    A method that builds another passes `training` on to that one's `fit`.
    """

    method: Method
    training: Training

    @cached_property
    def cell_types(self) -> list[str]:
        """The types to predict. Finer ones, and others beside them, may be returned as well."""
        if self.training.targets:
            return list(self.training.targets)
        named = [list(c.truth.values.columns) for c in self.training.cohorts]
        named = named or [reference.cell_types for reference in self.training.references]
        return list(dict.fromkeys(name for names in named for name in names))

    @property
    def renormalised(self) -> bool:
        """Whether fractions are shares of `cell_types` alone, rather than of the whole sample."""
        return bool(self.training.context.get("renormalise"))

    @property
    def tissue(self) -> str | None:
        """The tissue of the samples to be predicted, if known."""
        return self.training.context.get("tissue")

    @property
    def platform(self) -> str | None:
        """The `Bulk.platform` of the samples to be predicted, if known."""
        return self.training.context.get("platform")

    @cached_property
    def lineage(self) -> Lineage:
        """The tree that cell types are pooled along."""
        return lineage_of(self.training.context)

    @cached_property
    def gene_kind(self) -> str | None:
        """The kind of gene id that everything is mapped to; None if each keeps its own."""
        return wanted_ids(self.method, self.training)

    @cached_property
    def genes(self) -> pd.Index | None:
        """The genes of the samples to be predicted, if known."""
        context = self.training.context
        if "genes" not in context:
            return None
        ones = np.ones((1, len(context["genes"])))
        blank = Bulk(ones, pd.Index([""]), context["genes"], "linear", context["gene_kind"])
        return presented(blank, None, self.gene_kind).genes

    @cached_property
    def references(self) -> list[Reference]:
        """Each reference, its labels pooled into `cell_types`. Other cells keep their labels."""
        return [self._pooled(reference) for reference in self.training.references]

    @cached_property
    def reference(self) -> Reference:
        """The references as one: those from the first one's platform, since others don't mix."""
        if not self.references:
            raise UnmetNeedError("needs a single-cell reference: give one with --reference")
        return merged([r for r in self.references if r.platform == self.references[0].platform])

    @cached_property
    def mixtures(self) -> list[Mixtures]:
        """Each labelled cohort."""
        return [
            Mixtures(
                presented(cohort.input, self.method.unit, self.gene_kind),
                self.fractions_of(cohort),
                cohort.truth.values,
                cohort.truth.donors,
                cohort.name,
                cohort.study,
                cohort.truth.context.get("tissue"),
            )
            for cohort in self.training.cohorts
        ]

    def fractions_of(self, cohort: Cohort) -> pd.DataFrame:
        """A cohort's truth as `Mixtures.fractions`."""
        pooled = self.lineage.roll_up(cohort.truth.values, self.cell_types)
        values = pooled.reindex(columns=self.cell_types).to_numpy(np.float64)
        if self.renormalised:
            values = ratio(values, values.sum(axis=1, keepdims=True))
        return pd.DataFrame(values, pooled.index, self.cell_types)

    def _pooled(self, reference: Reference) -> Reference:
        if self.gene_kind not in (None, reference.gene_kind):
            from deconarena.expression.genes import map_genes

            reference = map_genes(reference, self.gene_kind)
        return reference.relabelled(self.lineage.pooling(reference.cell_types, self.cell_types))
