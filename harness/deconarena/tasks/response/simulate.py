"""Simulated patients, with as much signal as is asked for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from deconarena.contract.data import Cohort, Truth
from deconarena.expression.bulk import MILLION, Bulk
from deconarena.tasks.response.signatures import built_in
from deconarena.tasks.response.train import RESPONSE

# Round figures, in log2 units: the spread of gene levels, of one gene over patients, and of the
# shift that a laboratory gives a gene.
_LEVEL_SD, _PATIENT_SD, _BATCH_SD = 2.0, 0.8, 0.4
#: Programmes of genes that vary together, as immune infiltration and tumour purity do.
_PROGRAMMES, _PROGRAMME_SD = 5, 0.2


def simulate_patients(
    patients: int = 60,
    *,
    genes: int = 1000,
    effect: float = 0.25,
    signal: Sequence[str] | None = None,
    seed: int = 0,
    biology: int = 0,
    name: str = "simulated",
) -> Cohort:
    """A cohort in TPM, half of it responders.

    Args:
        genes: how many genes at least; those of the built-in signatures are always among them.
        effect: the log2 difference between responders and others in each `signal` gene. Genes of
            IFNG.Sig rise, and the others rise or fall. 0 gives pure noise.
        signal: the genes that carry it; by default those of ImmuneCells.Sig and IFNG.Sig.
        seed: draws the patients and their laboratory's batch effect.
        biology: draws the gene levels and directions, which cohorts share if this is equal.
    """
    rising = built_in()["IFNG.Sig"].genes
    signal = [*built_in()["ImmuneCells.Sig"].genes, *rising] if signal is None else list(signal)
    named = [gene for signature in built_in().values() for gene in signature.genes]
    known = pd.Index([*named, *signal]).unique()
    ids = known.append(
        pd.Index([f"SIM{number}" for number in range(genes - len(known))], dtype=str)
    )
    ids = ids.unique()

    shared = np.random.default_rng([0, biology])
    level = shared.normal(0, _LEVEL_SD, len(ids))
    programmes = shared.normal(0, _PROGRAMME_SD, (_PROGRAMMES, len(ids)))
    direction = np.where(ids.isin(rising), 1, shared.choice([-1, 1], len(ids))) * ids.isin(signal)

    rng = np.random.default_rng([1, seed])
    responded = rng.permutation(np.arange(patients) % 2)
    logs = level + rng.normal(0, _BATCH_SD, len(ids))
    logs = logs + rng.normal(size=(patients, _PROGRAMMES)) @ programmes
    logs += rng.normal(0, _PATIENT_SD, logs.shape) + effect * np.outer(responded - 0.5, direction)
    samples = pd.Index([f"{name}-{number}" for number in range(1, patients + 1)])
    tpm = np.exp2(logs)
    tpm *= MILLION / tpm.sum(axis=1, keepdims=True)
    truth = Truth(pd.DataFrame({RESPONSE: responded.astype(float)}, samples))
    return Cohort(Bulk(tpm, samples, ids, "tpm"), truth, name)
