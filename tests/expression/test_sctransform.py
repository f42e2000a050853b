import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from deconarena import InputError
from deconarena.expression.sctransform import rank_genes


def test_ranking_and_parameters_match_r(shared):
    table = pd.read_csv(shared / "golden/inputs/hao_sc.tsv", sep="\t", index_col=0)
    r = pd.read_csv(shared / "golden/sctransform/hao.gene_attr.tsv", sep="\t", index_col=0)
    ours = rank_genes(sparse.csr_array(table.T.to_numpy(np.float32)), table.index)
    assert set(ours.index[:100]) == set(r["residual_variance"].nlargest(100).index)
    ours = ours.loc[r.index]
    np.testing.assert_allclose(ours["residual_variance"], r["residual_variance"], rtol=0.01)
    np.testing.assert_allclose(ours["theta"], r["theta"], rtol=0.025)
    np.testing.assert_allclose(ours["slope"], r["log_umi"], rtol=0.005)


@pytest.mark.parametrize("depth_sd", [0, 0.5])
def test_markers_outrank_genes_that_only_follow_depth(depth_sd):
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, 1, 2500) * rng.lognormal(0, depth_sd, (200, 1))
    rates[:20, :10] *= 20
    rates[:, -1] = 0
    rates[-1] = 0
    genes = pd.Index([f"g{number}" for number in range(2500)])
    ranked = rank_genes(sparse.csr_array(rng.poisson(rates)), genes)
    assert set(ranked.index[:10]) == set(genes[:10])
    assert genes[-1] not in ranked.index
    assert ranked["residual_variance"].median() == pytest.approx(1, abs=0.1)


def test_too_few_genes_are_refused():
    with pytest.raises(InputError, match="only 3 genes"):
        rank_genes(sparse.csr_array(np.ones((9, 3))), pd.Index(list("abc")))
