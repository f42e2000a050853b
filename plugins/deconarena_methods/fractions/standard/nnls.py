"""Non-negative least squares on a signature (Lawson and Hanson 1974)."""

from deconarena import Bulk, Prediction, Train
from deconarena_methods.fractions.standard.markers import levelling
from deconarena_methods.fractions.standard.signature import Source, chosen
from deconarena_methods.fractions.standard.solvers import nnls, shares


class NNLS:
    """Fractions of cells among the signature's types.

    Args:
        signature: `til10`, `abis`, `abis-array` or a genes x types table. By default it is built
            from the reference, and each gene is then divided by its highest value in it.
    """

    def __init__(self, *, signature: Source = None) -> None:
        self.source = signature

    def fit(self, train: Train) -> None:
        self.signature = chosen(self.source, train)

    def predict(self, bulk: Bulk) -> Prediction:
        profiles, overlap = self.signature.meet(self.signature.comparable(bulk))
        mixtures = overlap.values
        if self.source is None:
            level = levelling(profiles)
            profiles, mixtures = profiles * level[:, None], mixtures * level
        cells = nnls(profiles, mixtures) / self.signature.sizes
        return overlap.answer(shares(cells), self.signature.cell_types)
