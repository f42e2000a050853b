"""A reference's cells pooled by type and donor."""

import numpy as np
import pandas as pd

from deconarena import Reference


def by_donor(reference: Reference) -> tuple[pd.DataFrame, pd.Series]:
    """Summed counts (pairs x genes) and cell numbers, indexed by (type, donor).

    Pairs without any count are left out. A reference that names no donors has one.
    """
    donors = np.zeros(len(reference.labels), int) if reference.donors is None else reference.donors
    codes, pairs = pd.MultiIndex.from_arrays([reference.labels, donors]).factorize(sort=True)
    sums = reference.sums(codes).set_axis(pairs)
    counted = sums.to_numpy().any(axis=1)
    return sums[counted], pd.Series(np.bincount(codes), pairs)[counted]
