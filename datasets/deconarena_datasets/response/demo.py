"""A small simulated response dataset that needs no download."""

from dataclasses import replace

from deconarena import Cohort, InputError, Split, Training
from deconarena.tasks.response.simulate import simulate_patients

_PATIENTS = {"train": 60, "test": 80, "holdout": 80}


def demo_response(*, effect: float = 0.25, seed: int = 0) -> list[Split]:
    """Three cohorts from different laboratories. `effect` is the planted log2 difference.

    Every bit of `seed` counts, and it also draws which genes rise: a contest keeps it secret.
    """
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {seed!r}.")

    def cohort(role: str) -> Cohort:
        own = len(_PATIENTS) * seed + list(_PATIENTS).index(role) + 1
        return simulate_patients(_PATIENTS[role], effect=effect, seed=own, biology=seed, name=role)

    train = Training([replace(cohort("train"), study="demo-response-train")])
    return [Split(role, train, cohort(role), role) for role in ("test", "holdout")]
