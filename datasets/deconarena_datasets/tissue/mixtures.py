"""Each set of mixtures as splits that hold out one composition, with all its replicates."""

import numpy as np
import pandas as pd

from deconarena import Bulk, Cohort, Split, Training, Truth
from deconarena.formats.downloads import parsed
from deconarena.formats.r_data import read_r, read_r_table
from deconarena.formats.tables import read_table
from deconarena_datasets.catalogue import file, files

# The share of brain RNA in MAQC's samples A to D; the rest is universal reference RNA.
MAQC_BRAIN = {"A": 0.0, "B": 1.0, "C": 0.25, "D": 0.75}
# The share of blood in each column of the table, from the README beside it.
GONG_BLOOD = [0.67] * 3 + [0.33] * 6


def shenorr_mix() -> list[Split]:
    def parse() -> Cohort:
        expression = read_r_table(file("shenorr_gse19830/datasetLiverBrainLung.RData").fetch())
        shares = read_r_table(file("shenorr_gse19830/proportionsLiverBrainLung.RData").fetch())
        return _cohort(expression, "log2", shares.T.loc[expression.columns])

    return _leave_one_out(parsed("shenorr_mix", files("shenorr_gse19830/"), parse))


def maqc() -> list[Split]:
    def parse() -> Cohort:
        sets = [read_r(file(f"maqc_illumina/ref{s}.RData").fetch())[f"ref{s}"] for s in MAQC_BRAIN]
        expression = pd.concat([each["assayData"]["exprs"] for each in sets], axis=1)
        names = expression.columns.to_series().str.extract(r"ILM_(?P<site>\d)_(?P<sample>[A-D])")
        brain = names["sample"].map(MAQC_BRAIN)
        shares = pd.DataFrame({"Brain": brain, "Reference": 1 - brain})
        return _cohort(expression, "linear", shares, names[["site"]])

    return _leave_one_out(parsed("maqc", files("maqc_illumina/"), parse))


def gong_mix() -> list[Split]:
    """One composition alone gives no slope, so here single arrays are held out."""
    expression = read_table(file("gong_gse29832/Example_mix.csv").fetch())
    blood = pd.Series(GONG_BLOOD, expression.columns)
    cohort = _cohort(expression, "linear", pd.DataFrame({"Blood": blood, "Breast": 1 - blood}))
    by_array = Truth(cohort.truth.values, context=cohort.truth.context)
    return _leave_one_out(Cohort(cohort.input, by_array))


def _cohort(
    expression: pd.DataFrame, unit: str, shares: pd.DataFrame, factors: pd.DataFrame | None = None
) -> Cohort:
    values = np.ascontiguousarray(expression.to_numpy().T)
    # Shen-Orr's rat symbols count as probes, so that none is mistaken for a human gene.
    bulk = Bulk(values, expression.columns, expression.index, unit, "probe", "array", factors)
    compositions = ["-".join(f"{100 * share:.0f}" for share in row) for row in shares.to_numpy()]
    context = {"renormalise": True, "tissue": "mixed RNA"}
    return Cohort(bulk, Truth(shares, compositions, context=context))


def _leave_one_out(cohort: Cohort) -> list[Split]:
    groups = cohort.truth.donors
    return [
        Split(
            str(group),
            Training([cohort.take(np.flatnonzero(groups != group))]),
            cohort.take(np.flatnonzero(groups == group)),
        )
        for group in pd.unique(groups)
    ]
