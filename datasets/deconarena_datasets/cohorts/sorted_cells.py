"""Mean RNA-seq profiles of sorted blood cells, as references with one row for each population.

Their totals say nothing of mRNA per cell. Cultured macrophages are left out: blood has none.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from deconarena import Reference
from deconarena.formats.tables import read_table
from deconarena_datasets.cohorts import DATASETS
from deconarena_datasets.cohorts.caching import cached


@cached
def sorted_blueprint() -> Reference:
    names = {
        "CD38.negative.naive.B.cell": "Naive B",
        "memory.B.cell": "Memory B",
        "CD4.positive..alpha.beta.T.cell": "CD4 T",
        "memory.CD4.positive.alpha.beta.T.cell": "Memory CD4 T",
        "memory.CD8.positive.alpha.beta.T.cell": "Memory CD8 T",
        "cytotoxic.CD56.dim.natural.killer.cell": "NK",
        "CD14.positive..CD16.negative.classical.monocyte": "Classical monocyte",
        "mature.neutrophil": "Neutrophil",
    }
    return _profiles("sorted_blueprint", names)


@cached
def sorted_gse118165() -> Reference:
    names = {
        "naive.B.cells": "Naive B",
        "memory.B.cells": "Memory B",
        "regulatory.T.cells": "Treg",
        "naive.CD8.T.cells": "Naive CD8 T",
        "memory.CD8.T.cells": "Memory CD8 T",
        "NK.cells": "NK",
        "monocytes": "Monocyte",
        "myeloid.dendritic.cells": "mDC",
    }
    return _profiles("sorted_gse118165", names)


@cached
def sorted_gse115736() -> Reference:
    names = {
        "naive.B.cells": "Naive B",
        "CD4.T.cells": "CD4 T",
        "CD8.T.cells": "CD8 T",
        "NK.cells": "NK",
        "dendritic": "DC",
    }
    return _profiles("sorted_gse115736", names)


@cached
def sorted_abis() -> Reference:
    names = {
        "B Naive": "Naive B",
        "B Memory": "Memory B",
        "Plasmablasts": "Plasmablast",
        "T CD4 Naive": "Naive CD4 T",
        "T CD4 Memory": "Memory CD4 T",
        "T CD8 Naive": "Naive CD8 T",
        "T CD8 Memory": "Memory CD8 T",
        "MAIT": "MAIT",
        "T gd Vd2": "Gamma-delta T",
        "T gd non-Vd2": "Gamma-delta T",
        "NK": "NK",
        "Monocytes C": "Classical monocyte",
        "Monocytes NC+I": "Non-classical monocyte",
        "mDCs": "mDC",
        "pDCs": "pDC",
        "Neutrophils LD": "Neutrophil",
        "Basophils LD": "Basophil",
    }
    return _profiles("sorted_abis", names)


def _profiles(dataset: str, names: Mapping[str, str]) -> Reference:
    (download,) = DATASETS[dataset].downloads
    table = read_table(download.fetch(), columns=list(names), repeats=True)
    table = table.groupby(level=0, sort=False).mean()
    return Reference(
        csr_array(table.to_numpy(np.float32).T),
        pd.Index(table.index.tolist()),
        np.array(list(names.values())),
        cells=pd.Index(list(names)),
        platform="rna-seq",
    )
