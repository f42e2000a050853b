"""A table of single-cell counts, as a sparse matrix with its row and column names."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from deconarena.formats.tables import read_table


def read_count_table(
    source: str | Path | pd.DataFrame,
) -> tuple[sparse.csr_array, pd.Index, pd.Index]:
    """The values, row names and column names of a table, oriented as in the file."""
    table = read_table(source, repeats=True)
    return sparse.csr_array(table.to_numpy(np.float32)), table.index, table.columns
