"""Inner cross-validation: it chooses the settings, and its errors size the intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from deconarena import Floats, storable
from deconarena_methods.fractions.cellpred.design import Design, Mask
from deconarena_methods.fractions.cellpred.regression import nearest_valid, regress

LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
# A sample is unlike the training samples if it fits this much worse than nine in ten of them.
UNLIKE = 2.0


@storable
@dataclass(frozen=True, eq=False)
class HeldOut:
    """What the training samples showed when each was predicted without its replicates.

    Attributes:
        trust: for each part, from 0 to 1, how much of an estimate's distance from the training
            mean was borne out.
        errors: samples x parts, absolute.
        misfit: the misfit that nine in ten stayed under.
    """

    trust: Floats
    errors: Floats
    misfit: float

    def trust_at(self, worse: Floats, variance: Floats) -> Floats:
        """Samples x parts: the trust in a sample whose noise is `worse` times the usual.

        It is the share of an estimate's variance that is signal, when parts have `variance`.
        """
        extra = np.outer(np.square(worse) - 1, np.square(self.errors).mean(axis=0))
        trust: Floats = self.trust * variance / np.maximum(variance + extra, 1e-300)
        return trust

    def half_width(self, coverage: float) -> Floats:
        """For each part, the error that a new sample stays under with that chance (conformal)."""
        count = len(self.errors)
        rank = min(int(np.ceil((count + 1) * coverage - 1e-9)), count)
        width: Floats = np.sort(self.errors, axis=0)[rank - 1] * (coverage > 0)
        return width


def settle(raw: Floats, mean: Floats, trust: Floats, give: Floats) -> Floats:
    """Valid estimates, drawn towards the training mean as far as they are not to be trusted."""
    return nearest_valid(mean + trust * (nearest_valid(raw, give) - mean), give)


def cross_validate(
    probes: Iterable[Floats],
    design: Design,
    folds: Sequence[Mask],
    counts: Sequence[int],
    *,
    weighted: bool,
    bounded: bool,
) -> list[HeldOut]:
    """The result for each probe count.

    For each fold, `probes` gives all samples' values of the probes that rank best without it.
    """
    truth = design.parts
    means = np.empty_like(truth)
    raw = np.empty((len(counts), *truth.shape))
    misfit = np.zeros((len(counts), len(truth)))
    for out, chosen in zip(folds, probes, strict=True):
        raw[:, out] = means[out] = truth[~out].mean(axis=0)
        if not chosen.size:
            continue
        models, held_out = regress(chosen[~out], design, ~out), chosen[out]
        for at, count in enumerate(counts):
            raw[at, out], misfit[at, out] = models.probes(slice(count)).solve(
                held_out[:, :count], design.factors[out], weighted=weighted
            )
    results, give = [], truth.var(axis=0)
    for estimates, misfits in zip(raw, misfit, strict=True):
        trust = np.ones(truth.shape[1])
        if bounded:
            claimed, real = nearest_valid(estimates, give) - means, truth - means
            trust = (claimed * real).sum(axis=0) / np.maximum(np.square(claimed).sum(axis=0), 1e-12)
            trust = trust.clip(0, 1)
            estimates = settle(estimates, means, trust, give)
        results.append(HeldOut(trust, np.abs(estimates - truth), float(np.quantile(misfits, 0.9))))
    return results
