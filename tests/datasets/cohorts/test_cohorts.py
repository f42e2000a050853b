import pkgutil
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

from deconarena_datasets.cohorts import DATASETS

pytestmark = pytest.mark.usefixtures("shared")

TIL10_COLUMNS = {
    "B": ["B.cells"],
    "CD4 T": ["T.cells.CD4", "Tregs"],
    "CD8 T": ["T.cells.CD8"],
    "T": ["T.cells.CD4", "Tregs", "T.cells.CD8"],
    "NK": ["NK.cells"],
    "Lymphocyte": ["B.cells", "T.cells.CD4", "Tregs", "T.cells.CD8", "NK.cells"],
    "Monocyte": ["Monocytes"],
    "DC": ["Dendritic.cells"],
    "Neutrophil": ["Neutrophils"],
}
# Samples, donors, genes, and the mean R of plain NNLS on TIL10, from an independent reading.
COHORTS = {
    "sdy67_12": (12, 12, 23_113, 0.54),
    "cmipb2020": (80, 16, 40_118, 0.60),
    "cmipb2021": (33, 33, 40_118, 0.46),
    "sdy420": (104, 104, 12_027, 0.29),
    "monaco": (12, 12, 17_487, 0.62),
    "finotello": (8, 8, 19_423, 0.65),
    "finotello_counts": (9, 9, 19_423, 0.31),
    "hoek": (8, 2, 19_373, 0.88),
    "newman_blood": (12, 12, 58_581, 0.85),
    "shenorr_blood": (24, 24, 12_593, 0.61),
    "linsley": (5, 5, 24_165, 0.55),
    "racle": (4, 4, 32_467, 0.78),
    "becht_mix": (10, 10, 22_878, 0.97),
}


@cache
def load(name):
    return pkgutil.resolve_name(DATASETS[name].load)()


@pytest.mark.parametrize("name", COHORTS)
def test_a_cohort_has_its_samples_donors_and_genes(name):
    cohort = load(name)
    sizes = len(cohort.input.samples), len(set(cohort.truth.donors)), len(cohort.input.genes)
    assert sizes == COHORTS[name][:3]
    assert cohort.input.genes.is_unique
    assert np.isfinite(cohort.input.values).all()
    assert cohort.truth.values.min().min() >= 0
    assert cohort.truth.values.sum(axis=1).max() < 1.05


@pytest.mark.parametrize("name", COHORTS)
def test_expression_and_truth_line_up(name, shared):
    cohort = load(name)
    til10 = pd.read_table(shared / "data/signatures/quantiseq/TIL10_signature.txt", index_col=0)
    bulk = cohort.input.to("cpm").frame()
    til10 = til10[til10.index.isin(bulk.columns)]
    scale = til10.max(axis=1) + 1
    fits = [
        nnls(til10.div(scale, axis=0), row)[0] for row in (bulk[til10.index] / scale).to_numpy()
    ]
    shares = pd.DataFrame(fits / np.sum(fits, axis=1, keepdims=True), bulk.index, til10.columns)
    truth = cohort.truth.values
    r = [shares[TIL10_COLUMNS[kind]].sum(axis=1).corr(truth[kind]) for kind in truth]
    assert np.mean(r) == pytest.approx(COHORTS[name][3], abs=0.01)


def test_truth_is_neither_rescaled_nor_short_of_a_gate():
    totals = load("cmipb2020").truth.values.sum(axis=1)
    assert (totals.min(), totals.max()) == pytest.approx((0.38, 0.97), abs=0.005)
    assert load("finotello").truth.values.loc["pbmc_12", "CD4 T"] == pytest.approx(0.1533 + 0.005)


def test_only_the_tumour_cohort_is_scored_as_shares_of_the_whole_sample():
    assert [name for name in COHORTS if not load(name).truth.context["renormalise"]] == ["racle"]


def test_forms_and_years_of_one_study_share_it():
    assert DATASETS["cmipb2020"].study == DATASETS["cmipb2021"].study
    assert DATASETS["finotello"].study == DATASETS["finotello_counts"].study
    assert DATASETS["sorted_abis"].study == DATASETS["monaco"].study
    assert DATASETS["sdy67_12"].study == "sdy67"


def test_the_single_cells_have_their_published_numbers():
    zheng = load("sc_zheng_facs")
    expected = {"B": 767, "CD4 T": 882, "CD8 T": 602, "NK": 673, "Monocyte": 163, "Other": 687}
    assert pd.Series(zheng.labels).value_counts().to_dict() == expected
    assert np.median(zheng.counts.sum(axis=1)) == pytest.approx(1512, abs=0.5)
    assert load("sc_pbmc3k").counts.shape == (2638, 32_738)
    assert load("sc_pbmc4k").counts.shape == (2170, 33_694)


@pytest.mark.parametrize("name", [name for name, d in DATASETS.items() if d.reference])
def test_labels_of_a_reference_agree_with_textbook_markers(name):
    profiles = load(name).profiles()
    shares = profiles.div(profiles.sum(axis=1), axis=0)
    assert shares["FCRLA"].idxmax().endswith("B")
    assert shares["KLRF1"].idxmax() == "NK"
    assert shares["CD8B"].idxmax().endswith("CD8 T")
