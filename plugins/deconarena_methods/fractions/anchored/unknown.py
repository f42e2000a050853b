"""What the model cannot explain: cells that no reference has, and samples of something else."""

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats
from deconarena_methods.fractions.anchored.estimate import Estimate
from deconarena_methods.fractions.anchored.solver import VAGUE

#: Below this R, a sample's markers do not follow any mixture of the types.
_LEAST_CORRELATION = 0.5
#: The chance that a cohort holds cells that no reference has.
_INCOMPLETE = 0.3


def unexplained(found: Estimate) -> NDArray[np.object_]:
    """For each sample, why its answer is not to be trusted, or ""."""
    reasons = np.full(len(found.fractions), "", object)
    for sample in np.flatnonzero(found.correlation < _LEAST_CORRELATION):
        reasons[sample] = f"no mixture of the types fits (R = {found.correlation[sample]:.2f})"
    return reasons


def with_other(found: Estimate, level_error: float) -> tuple[Floats, Floats]:
    """Fractions and their log covariance, with one more type: the mRNA that is left over.

    Gains alone leave the explained share off by a factor. A shortfall counts as other cells as far
    as it is likelier under "any share from 0 to 1" than under that error.
    """
    error = level_error * found.misfit / 2
    mean = float(np.log(found.explained.mean()))
    complete = (
        (1 - _INCOMPLETE)
        * np.exp(-((min(mean, 0) / error) ** 2) / 2)
        / (error * np.sqrt(2 * np.pi))
    )
    incomplete = _INCOMPLETE * np.exp(min(mean, 0)) * (mean < 0)
    chance = incomplete / (incomplete + complete)
    other = np.clip(chance * (1 - found.explained), 1e-6, 1 - 1e-6)
    samples, types = found.fractions.shape
    covariance = np.zeros((samples, types + 1, types + 1))
    covariance[:, :types, :types] = found.covariance
    covariance[:, types, types] = np.minimum((error / other) ** 2, VAGUE)
    return np.column_stack([found.fractions * (1 - other[:, None]), other]), covariance
