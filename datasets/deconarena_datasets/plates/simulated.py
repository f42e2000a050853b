"""Simulated train, test and holdout plates, each of another cell line as in the contest."""

import zlib
from dataclasses import replace

from deconarena import Cohort, InputError, Split, Training
from deconarena.tasks.dpeak.simulate import simulate_plate


def plates(
    *,
    kind: str = "compound",
    truth: str = "uni",
    wells: int = 372,
    barcodes: int = 488,
    beads: float = 84,
    noise: str = "measured",
    correlated: bool = True,
    seed: int = 0,
) -> list[Split]:
    """`truth` is `uni` or `exact`, for the same beads; `simulate_plate` has the other settings."""

    if not isinstance(seed, int):
        raise InputError(f"seed must be a whole number, not {seed!r}.")

    def plate(role: str) -> Cohort:
        entropy = [zlib.crc32(str(part).encode()) for part in (kind, noise, correlated, role, seed)]
        entropy += [seed] if seed >= 2**32 else []  # A contest's secret seed keeps all its bits.
        simulated = simulate_plate(
            kind,
            wells=wells,
            barcodes=barcodes,
            beads=beads,
            noise=noise,
            correlated=correlated,
            seed=entropy,
        )
        return replace(simulated.cohort(truth), name=role, study=f"simulated {role} plate")

    train = Training([plate("train")])
    return [Split(role, train, plate(role), role) for role in ("test", "holdout")]
