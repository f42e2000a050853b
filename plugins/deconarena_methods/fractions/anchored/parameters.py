"""All that a fitted model knows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats, storable

#: One part per million, and this share of a gene's highest value, are not read as evidence.
_LEAK = 0.005
_BY_GENE = (
    "profiles",
    "profile_variance",
    "gain",
    "gain_variance",
    "cohort_gains",
    "noise_variance",
    "noise_factors",
)


@storable
@dataclass(frozen=True)
class AnchoredSettings:
    """What is chosen by leaving training data out. The defaults serve when there is none.

    Attributes:
        markers: the rank, among a type's markers, at which a gene has half its weight in placing a
            sample within its cohort.
        correlation: the weight of the ways in which genes erred together in training cohorts.
        stretch: the factor that makes the model's own intervals cover as they claim.
    """

    markers: float = 16
    correlation: float = 0.05
    stretch: float = 1.0


@storable
@dataclass(frozen=True, eq=False)
class AnchoredParameters:
    """Arrays over a panel of genes: `markers` markers, best first, and then steady genes.

    Attributes:
        profiles: types x panel, in parts per million of a type's mRNA.
        profile_variance: their uncertainty.
        content: each type's mRNA per cell, relative to the others.
        level_errors: the error of each type's cohort mean, in log units, per unit of misfit.
        gain: the usual log gain of bulk data over the profiles.
        gain_variance: how much a cohort's gain differs from that.
        cohort_gains: cohorts x panel, how each training cohort's did; NaN for a gene it lacks.
        cohort_offsets: cohorts x types, the log of its measured mean over its true one.
        noise_variance, noise_factors: how a sample differs from its cohort at equal composition,
            gene by gene and (factors x panel) together.
        usual: tissues x types, the mean composition of each tissue's training cohorts.
        between_variance: how much cohorts of a tissue differ, in `level.started_log` units.
        within_variance: how much samples of a cohort differ, in the same units.
    """

    markers: int
    profiles: Floats
    profile_variance: Floats
    content: Floats
    level_errors: Floats
    gain: Floats
    gain_variance: Floats
    cohort_gains: Floats
    cohort_offsets: Floats
    noise_variance: Floats
    noise_factors: Floats
    tissues: list[str]
    usual: Floats
    between_variance: Floats
    within_variance: Floats

    @property
    def floor(self) -> Floats:
        """What is added to each gene before its log is taken."""
        floor: Floats = 1 + _LEAK * self.profiles.max(axis=0)
        return floor

    def taper(self, markers: float) -> Floats:
        """The factor, rising with its rank, on each gene's noise variance.

        Weak markers also follow the cells' states, all together, so many are worth little more.
        """
        types, genes = self.profiles.shape
        taper: Floats = 1 + np.arange(genes) / (markers * types)
        return taper

    def on(self, genes: NDArray[np.intp], kind: type = np.float64) -> AnchoredParameters:
        """The parameters for those places of the panel, given in rising order."""
        arrays = {name: getattr(self, name)[..., genes].astype(kind) for name in _BY_GENE}
        return replace(self, markers=int(np.searchsorted(genes, self.markers)), **arrays)

    def for_tissue(self, tissue: str | None) -> AnchoredParameters:
        """With the usual composition of that tissue alone, if any; None keeps them all."""
        kept = [place for place, name in enumerate(self.tissues) if tissue in (None, name)]
        return replace(self, tissues=[self.tissues[k] for k in kept], usual=self.usual[kept])

    def for_mrna(self) -> AnchoredParameters:
        """Giving shares of the mRNA, of which cytometry has taught nothing, not of cells."""
        usual = self.usual * self.content
        return replace(
            self,
            content=np.ones_like(self.content),
            cohort_offsets=np.zeros_like(self.cohort_offsets),
            usual=usual / usual.sum(axis=1, keepdims=True),
        )
