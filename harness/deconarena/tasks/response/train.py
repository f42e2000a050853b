"""What a response method gets to learn from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.contract.data import Training
from deconarena.contract.records import Method
from deconarena.errors import InputError, UnmetNeedError
from deconarena.expression.bulk import Bulk
from deconarena.tasks.presenting import presented, wanted_ids

#: The one column of truth (1 for a responder, 0 for a non-responder) and of predictions.
RESPONSE = "response"
NO_PATIENTS = "needs patients with known response to train on (--mixtures BULK --truth TABLE)"


@dataclass(frozen=True, eq=False)
class Patients:
    """The argument of a response method's `fit`: every training cohort, joined on shared genes."""

    method: Method
    training: Training

    @cached_property
    def gene_kind(self) -> str | None:
        """The kind of gene id that everything is mapped to; None if each keeps its own."""
        return wanted_ids(self.method, self.training)

    @cached_property
    def unit(self) -> str | None:
        """The method's unit; where it names none and the cohorts disagree, `cpm`."""
        units = {cohort.input.unit for cohort in self.training.cohorts}
        return self.method.unit or ("cpm" if len(units) > 1 else None)

    @cached_property
    def cohorts(self) -> list[Bulk]:
        """Each cohort's expression, with all its genes."""
        return [presented(c.input, self.unit, self.gene_kind) for c in self.training.cohorts]

    @cached_property
    def bulk(self) -> Bulk:
        """The expression of all patients. Ids are `cohort number/sample` if there are several."""
        if not self.cohorts:
            raise UnmetNeedError(NO_PATIENTS)
        if len(self.cohorts) == 1:
            return self.cohorts[0]
        genes = reduce(pd.Index.intersection, (bulk.genes for bulk in self.cohorts))
        if genes.empty:
            raise InputError("the training cohorts have no gene in common")
        values = np.vstack([bulk.values[:, bulk.genes.get_indexer(genes)] for bulk in self.cohorts])
        ids = [f"{n}/{name}" for n, bulk in enumerate(self.cohorts, 1) for name in bulk.samples]
        first = self.cohorts[0]
        return replace(first, values=values, samples=pd.Index(ids), genes=genes, factors=None)

    @cached_property
    def responded(self) -> NDArray[np.bool_]:
        """Whether each sample of `bulk` is from a responder."""
        labels = [cohort.truth.values[RESPONSE].to_numpy() == 1 for cohort in self.training.cohorts]
        return np.concatenate(labels) if labels else np.zeros(0, bool)

    @cached_property
    def donors(self) -> NDArray[np.str_]:
        """The patient behind each sample of `bulk`, for a method's own folds."""
        cohorts = enumerate(self.training.cohorts, 1)
        return np.array([f"{n}/{donor}" for n, c in cohorts for donor in c.truth.donors], str)
