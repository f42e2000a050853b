import gzip

import numpy as np
import pandas as pd
import pytest
import rdata

from deconarena.errors import InputError
from deconarena.formats import limits
from deconarena.formats.r_data import read_r
from deconarena.formats.tables import read_table

FRAME = pd.DataFrame({"S1": [1.5, np.nan], "S2": [3.0, 4.0]}, index=["NA", "é"])


@pytest.mark.parametrize("how", [{}, {"compression": "xz"}, {"file_format": "ascii"}])
def test_a_data_frame_reads_as_written(tmp_path, how):
    rdata.write_rds(tmp_path / "one.rds", FRAME, **how)
    pd.testing.assert_frame_equal(read_table(tmp_path / "one.rds"), FRAME)


def test_strings_and_factors_keep_their_missing_values(tmp_path):
    content = {"text": np.array(["NA", None]), "kind": pd.Categorical(["b", None, "a"])}
    rdata.write_rda(tmp_path / "two.rda", content)
    found = {name: list(value) for name, value in read_r(tmp_path / "two.rda").items()}
    assert found == {"text": ["NA", None], "kind": ["b", None, "a"]}


def test_one_of_several_tables_must_be_named(tmp_path):
    path = tmp_path / "study.RData"
    rdata.write_rda(path, {"study": {"truth": FRAME.iloc[:1], "expr": FRAME}})
    with pytest.raises(InputError, match=r"holds 2 tables.*::study\$expr"):
        read_table(path)
    assert len(read_table(path, part="truth")) == 1
    assert len(read_table(f"{path}::study$expr")) == 2


def test_a_file_cut_anywhere_is_refused(tmp_path):
    rdata.write_rds(tmp_path / "whole.rds", FRAME, compression=None)
    whole = (tmp_path / "whole.rds").read_bytes()
    for size in range(0, len(whole), 7):
        (tmp_path / "cut.rds").write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"):
            read_r(tmp_path / "cut.rds")


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    (tmp_path / "big.rds").write_bytes(gzip.compress(bytes(10**5)))
    with pytest.raises(InputError, match="over the limit"):
        read_r(tmp_path / "big.rds")


def test_matrices_sparse_matrices_and_experiments_keep_their_names(shared):
    assert read_table(shared / "data/sdy420/sdy420.rds", part="expr").shape == (12_027, 104)
    counts = read_r(shared / "data/sc_zheng_facs/pbmc_facs.RData")["pbmc_facs"]["counts"]
    assert counts.shape == counts.matrix.shape == (3774, 16_791)
    assert np.median(counts.matrix.sum(axis=1)) == pytest.approx(1512, abs=0.5)
    assay = read_table(shared / "data/hugo_gse78220/ICB_Hugo.rda", repeats=True)
    assert (assay.index[0], assay.columns[0]) == ("TSPAN6", "Pt1")
