"""dtangle (Hunt et al. 2019): marker genes' mean log ratio to the pure cell type."""

import numpy as np

from deconarena import Bulk, InputError, Prediction, Train
from deconarena.errors import some
from deconarena_methods.fractions.standard.overlap import shared_genes
from deconarena_methods.fractions.standard.signature import Source, given, usable_reference, whole
from deconarena_methods.fractions.standard.solvers import Floats, shares

# The slope of measured on true log expression, from the R package: for RNA-seq, and for arrays
# summarised by gene.
GAMMA_SEQUENCING = 0.9433901691067166
GAMMA_ARRAY = 0.6999978247903167


class Dtangle:
    """Shares of mRNA among the reference's types.

    Args:
        signature: profiles to use in place of the reference's, as for `nnls`.
        markers: the markers of each type: a number, or below one a share of its genes.
        gamma: the platform's sensitivity. By default the authors' value for the input's platform.
    """

    def __init__(
        self, *, signature: Source = None, markers: float = 0.1, gamma: float | None = None
    ) -> None:
        self.source, self.markers, self.gamma = signature, markers, gamma

    def fit(self, train: Train) -> None:
        if self.markers <= 0 or (self.gamma is not None and self.gamma <= 0):
            raise InputError("dtangle: markers and gamma must be above zero")
        source = self.source
        self.signature = whole(usable_reference(train)) if source is None else given(source, train)

    def predict(self, bulk: Bulk) -> Prediction:
        signature = self.signature
        bulk = signature.comparable(bulk)
        if self.source is None:
            overlap = shared_genes(bulk, signature.profiles.index, signature.name)
            profiles = signature.profiles.to_numpy()[overlap.found]
        else:
            profiles, overlap = signature.meet(bulk)
        markers = marker_lists(profiles + 1, self.markers)
        if bare := [n for n, genes in zip(signature.cell_types, markers, strict=True) if not genes]:
            raise InputError(
                f"dtangle: no gene that {signature.name} shares with the input is highest in "
                f"{some(bare)}. Pool it with a similar type, or remove it"
            )
        gamma = self.gamma or (GAMMA_ARRAY if bulk.platform == "array" else GAMMA_SEQUENCING)
        ratios = [
            np.log2(overlap.values[:, genes] + 1).mean(axis=1) - np.log2(pure[genes] + 1).mean()
            for pure, genes in zip(profiles.T, markers, strict=True)
        ]
        logged = np.column_stack(ratios) / gamma
        amounts = np.exp2(logged - logged.max(axis=1, keepdims=True))
        return overlap.answer(shares(amounts), signature.cell_types)


def marker_lists(linear: Floats, markers: float) -> list[list[int]]:
    """For each type, the genes with the largest ratio to the sum of the other types."""
    genes, types = linear.shape
    top = linear.max(axis=1)
    owner = np.where((linear == top[:, None]).sum(axis=1) == 1, linear.argmax(axis=1), -1)
    order = np.argsort(-top / (linear.sum(axis=1) - top), kind="stable")
    lists = []
    for column in range(types):
        own = order[owner[order] == column]
        count = int(markers) if markers >= 1 else min(int(markers * len(own)), genes // types)
        lists.append(own[: max(count, 1)].tolist())
    return lists
