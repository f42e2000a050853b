import numpy as np
import pandas as pd
import pytest

from deconarena import UnmetNeedError
from deconarena_datasets.simulated import demo
from deconarena_datasets.simulated.cells import stress, zheng
from deconarena_datasets.simulated.sdy67 import flow_fractions, sdy67


@pytest.mark.parametrize("load", [demo.even, demo.noisy])
def test_a_demo_is_the_same_each_time_and_tests_unseen_donors(load):
    (split,), (again,) = load(), load()
    np.testing.assert_array_equal(split.test.input.values, again.test.input.values)
    assert not set(split.test.truth.donors) & set(split.train.references[0].donors)


def test_each_zheng_cell_is_held_out_of_exactly_one_split(shared):
    splits = zheng(train=0, test=2)
    times = pd.concat([split.train.references[0].cells.to_series() for split in splits])
    assert set(times.value_counts()) == {3}
    assert list(splits[0].test.truth.values) == ["B", "CD4 T", "CD8 T", "Myeloid", "NK", "Other"]


def test_the_other_study_trains_on_zheng_and_tests_on_pbmc3k(shared):
    (split,) = stress(scenario="other-study", train=0, test=2)
    assert (split.train.references[0].study, split.test.study) == ("sc_zheng_facs", "sc_pbmc3k")
    assert split.test.input.genes.equals(split.train.references[0].genes)


@pytest.fixture
def download(shared, tmp_path):
    """Files in the layout of ImmPort's, for two visits of one subject and an unknown subject."""
    (tmp_path / "SDY67_EXP1_RNA_seq.7.tsv").write_text("GENE_SYMBOL\tES1\nCD19\t500\nCD4\t70\n")
    (tmp_path / "SDY67_EXP2_RNA_seq.8.tsv").write_text(
        "GENE_SYMBOL\tES2\tES3\nCD4\t80\t1\nCD19\t600\t200\n"
    )
    (tmp_path / "SDY67-DR34_Subject_2_RNA_sequencing_result.txt").write_text(
        "Subject Accession\tExpsample Accession\tStudy Time Collected\n"
        "SUB113453\tES2\t28.0\nSUB113453\tES1\t0\nSUB0\tES3\t0\n"
    )
    return str(tmp_path)


def test_sdy67_keeps_missing_truth_missing_and_groups_by_subject(download):
    cohort = sdy67(folder=download)
    assert cohort.input.frame()["CD19"].to_dict() == {"ES1": 500, "ES2": 600}
    assert cohort.truth.values["CD4 T"].tolist() == pytest.approx([0.556, 0.546])
    assert cohort.truth.values["NK"].isna().all()
    assert set(cohort.truth.donors) == {"SUB113453"}


def test_the_papers_zero_filling_puts_the_shortfall_in_other(download):
    first = sdy67(folder=download, missing="zero").truth.values.loc["ES1"]
    assert first["NK"] == first["Myeloid"] == 0
    assert first["Other"] == pytest.approx(1 - 0.0595 - 0.556 - 0.145)


def test_250_of_the_618_flow_rows_are_complete(shared):
    flow = flow_fractions()
    assert (len(flow), len(flow.dropna())) == (618, 250)


def test_without_the_download_sdy67_says_where_to_get_it(tmp_path):
    with pytest.raises(UnmetNeedError, match=r"immport\.org"):
        sdy67(folder=str(tmp_path))
