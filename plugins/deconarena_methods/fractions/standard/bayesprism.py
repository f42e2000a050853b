"""BayesPrism (Chu et al. 2022), with each Gibbs sampler replaced by its expected path."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Prediction, Train
from deconarena.errors import unknown_name
from deconarena_methods.fractions.standard.overlap import shared_genes
from deconarena_methods.fractions.standard.signature import check_types
from deconarena_methods.fractions.standard.solvers import Floats, in_parallel, shares

# The R package's defaults.
OUTLIER_SHARE, OUTLIER_SAMPLES = 0.01, 0.1
PSEUDO_MINIMUM = 1e-8
PRIOR_VARIANCE = 2.0**2
LARGEST_GAMMA = 20
SWEEPS = 1000
# With fewer genes than this, an ordinary gene holds more than OUTLIER_SHARE of a sample.
OUTLIER_GENES = 500
PLATFORM_BIASED = r"M?RP[LS]\d+[A-Z]?\d?|RPLP\d|RPSA|MT-.+|MALAT1"
MOST_STEPS = 200
# Samples whose chains run together.
TOGETHER = 64
# A sweep is taken from the tangent at an earlier theta until a type has moved by this share of
# itself. Some tens of passes over the genes then do for a chain, which moves by about 1e-3 at most.
REACH = 0.2
NEGLIGIBLE = 1e-4


class BayesPrism:
    """Shares of reads among the reference's types. The `first` table has them before the update.

    A reference's finer labels act as cell states of the types that are asked for.

    Args:
        cleanup: leave out ribosomal and mitochondrial genes and MALAT1, as the authors advise.
        update: adapt the reference to all the samples together.
        tumour: the label of the malignant cells, whose profile is then each sample's own.
        sweeps: the length of each chain.
    """

    def __init__(
        self,
        *,
        cleanup: bool = False,
        update: bool = True,
        tumour: str | None = None,
        sweeps: int = SWEEPS,
    ) -> None:
        self.cleanup, self.update, self.tumour, self.sweeps = cleanup, update, tumour, sweeps

    def fit(self, train: Train) -> None:
        if self.sweeps < 1:
            raise InputError(f"bayesprism: sweeps must be 1 or more, found {self.sweeps}")
        reference = train.reference
        check_types(reference)
        self.cell_types = reference.cell_types
        if self.tumour is not None and self.tumour not in self.cell_types:
            raise unknown_name("cell type", self.tumour, self.cell_types)
        # With no types asked for, labels are not pooled.
        unpooled = replace(train, training=replace(train.training, targets=(), cohorts=()))
        sums = unpooled.reference.sums(unpooled.reference.labels)
        if self.cleanup:
            if reference.gene_kind != "symbol":
                raise InputError("bayesprism: cleanup needs a reference with gene symbols")
            sums = sums.loc[:, ~sums.columns.str.fullmatch(PLATFORM_BIASED, case=False)]
        self.sums = sums.loc[:, sums.any()].T
        pooled = train.lineage.pooling(list(sums.index), train.cell_types)
        self.members = np.equal.outer(list(pooled.values()), self.cell_types).astype(float)

    def predict(self, bulk: Bulk) -> Prediction:
        if len(bulk.genes) >= OUTLIER_GENES:
            large = bulk.values > OUTLIER_SHARE * bulk.values.sum(axis=1, keepdims=True)
            bulk = bulk.take_genes(np.flatnonzero(large.mean(axis=0) <= OUTLIER_SAMPLES))
        overlap = shared_genes(bulk, self.sums.index, "the reference")
        counts, sums = overlap.values, self.sums.to_numpy()[overlap.found]
        phi = _probabilities(sums)
        theta = posterior_shares(phi, counts, self.sweeps)
        first = theta @ self.members
        final = self._updated(counts, sums, phi, theta) if self.update else first
        table = pd.DataFrame(first, bulk.samples, self.cell_types)
        return overlap.answer(final, self.cell_types, {"first": table})

    def _updated(self, counts: Floats, sums: Floats, phi: Floats, theta: Floats) -> Floats:
        """The shares under profiles fitted to the reads that the first pass gave each type."""
        ratio = counts / (theta @ phi.T)
        reads = (phi * (ratio.T @ theta)) @ self.members
        psi = updated_reference(_probabilities(sums @ self.members), reads)
        if self.tumour is None:
            return posterior_shares(psi, counts, self.sweeps)
        column = self.cell_types.index(self.tumour)
        malignant = ratio * ((theta * self.members[:, column]) @ phi.T)
        own = np.ascontiguousarray(_probabilities(malignant.T).T)
        final = posterior_shares(np.delete(psi, column, axis=1), counts, self.sweeps, own)
        return np.insert(final[:, :-1], column, final[:, -1], axis=1)


def _probabilities(sums: Floats) -> Floats:
    """Each column over its total; one that holds a zero is lifted off it."""
    phi = shares(sums.T).T
    lifted = phi * (1 - PSEUDO_MINIMUM * len(phi)) + PSEUDO_MINIMUM
    return np.where(phi.all(axis=0), phi, lifted)


def posterior_shares(
    phi: Floats, counts: Floats, sweeps: int = SWEEPS, own: Floats | None = None
) -> Floats:
    """The mean theta (samples x types) over the second half of a chain of expected Gibbs sweeps.

    A sweep shares each gene's reads among the types in proportion to phi x theta, and sets theta to
    the mean of Dirichlet(reads + 1). The chain is as long as R's, which has not always settled:
    the fixed point is further from R's answer. `own` is a last type with a profile for each sample.
    """
    across = np.ascontiguousarray(phi.T)
    single = across.astype(np.float32)

    def tangent(sample: int, theta: Floats) -> tuple[Floats, Floats]:
        """Each type's reads over its theta, and how those fall as theta rises."""
        profiles = across if own is None else np.vstack([across, own[sample]])
        rough = single if own is None else profiles.astype(np.float32)
        expected = theta @ profiles
        ratio = counts[sample] / expected
        return profiles @ ratio, (rough * (ratio / expected).astype(np.float32)) @ rough.T

    def chain(rows: slice) -> Floats:
        samples, types = range(len(counts))[rows], len(across) + (own is not None)
        mean, base, pull = np.zeros((3, len(samples), types))
        slope, theta = np.zeros((len(samples), types, types)), mean + 1 / types
        for sweep in range(sweeps):
            moved = (theta > (1 + REACH) * base) | (theta < (1 - REACH) * base - NEGLIGIBLE)
            for row in np.flatnonzero(moved.any(axis=1)):
                base[row] = theta[row]
                pull[row], slope[row] = tangent(samples[row], theta[row])
            theta = theta * (pull - np.einsum("nij,nj->ni", slope, theta - base)) + 1
            theta /= theta.sum(axis=1, keepdims=True)
            if sweep >= sweeps // 2:
                mean += theta
        return shares(mean)

    return in_parallel(chain, len(counts), TOGETHER)


def updated_reference(phi: Floats, reads: Floats) -> Floats:
    """psi, proportional to phi exp(gamma), at the most probable gamma given genes x types `reads`.

    At the maximum gamma = s (Z - N psi), s being the prior variance. For a given normaliser of psi
    Wright's omega function solves that gene by gene, and the right normaliser is the one at which
    the gammas sum to zero.
    """
    from scipy.special import wrightomega

    expected = np.log(PRIOR_VARIANCE * np.maximum(reads.sum(axis=0), 1e-300) * phi)
    for _ in range(MOST_STEPS):
        omega = wrightomega(expected + PRIOR_VARIANCE * reads)
        gamma = PRIOR_VARIANCE * reads - omega
        # The same number, without the cancellation that large counts bring.
        gamma[omega > 1] = np.log(omega[omega > 1]) - expected[omega > 1]
        step = gamma.sum(axis=0) / (omega / (1 + omega)).sum(axis=0)
        if np.abs(step).max() < 1e-10:
            break
        expected += step
    gamma[:, np.abs(gamma).max(axis=0) > LARGEST_GAMMA] = 0
    return shares((phi * np.exp(gamma)).T).T
