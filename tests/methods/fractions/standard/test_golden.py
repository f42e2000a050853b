"""Each method against the output of the original R tool, at the tolerance stated for it."""

import numpy as np
import pandas as pd
import pytest

from deconarena_methods.fractions.standard import vocabulary
from deconarena_methods.fractions.standard.bayesprism import posterior_shares
from deconarena_methods.fractions.standard.combat import combat
from deconarena_methods.fractions.standard.r_random import r_sample


def agree(found, expected, tolerance):
    assert sorted(found.columns) == sorted(expected.columns)
    difference = np.abs(found.loc[expected.index, expected.columns] - expected).to_numpy().max()
    print(f"largest difference {difference:.1e}")
    assert difference < tolerance


@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        ("default", ""),
        ("tumor", "[tumour=true]"),
        ("noscale", "[scale_mrna=false]"),
        ("arrays", "[arrays=true]"),
    ],
)
def test_quantiseq_matches_r_from_raw_input(golden, bulk_of, fitted, mode, settings):
    model = fitted(f"quantiseq{settings}")
    for name in ("racle", "pbmc3", "til10mix24"):
        found = model.predict(bulk_of(golden(f"inputs/{name}_tpm"))).values
        agree(found, golden(f"quantiseq/{name}.{mode}").rename(columns=vocabulary.TIL10), 1e-6)


@pytest.mark.parametrize(
    ("tissue", "platform", "mode"), [("tumour", "rna-seq", "tumor"), ("pbmc", "array", "arrays")]
)
def test_quantiseq_takes_its_mode_from_the_data(golden, bulk_of, fitted, tissue, platform, mode):
    bulk = bulk_of(golden("inputs/til10mix24_tpm"), platform=platform)
    expected = golden(f"quantiseq/til10mix24.{mode}").rename(columns=vocabulary.TIL10)
    agree(fitted("quantiseq", tissue=tissue).predict(bulk).values, expected, 1e-6)


@pytest.mark.parametrize("name", ["omni", "hao"])
@pytest.mark.parametrize(
    ("mode", "settings"), [("default", "[gamma=1]"), ("rnaseq_20markers", "[markers=20]")]
)
def test_dtangle_matches_r(golden, golden_cells, bulk_of, fitted, name, mode, settings):
    bulk = bulk_of(golden(f"inputs/{name}_bulk"), "counts", platform="umi")
    found = fitted(f"dtangle{settings}", golden_cells(name)).predict(bulk).values
    agree(found, golden(f"dtangle/{name}.{mode}"), 1e-9)


def test_nnls_matches_r(shared, golden, bulk_of, fitted):
    model = fitted(f"nnls[signature={shared}/golden/inputs/isc_signature.tsv]")
    agree(model.predict(bulk_of(golden("inputs/isc_bulk"))).values, golden("dwls/isc.ols"), 1e-9)


def test_dwls_matches_r_and_chooses_its_dampening(shared, golden, bulk_of, fitted):
    model = fitted(f"dwls[signature={shared}/golden/inputs/isc_signature.tsv]")
    found = model.predict(bulk_of(golden("inputs/isc_bulk")))
    assert found.tables["fit"]["dampening"].tolist() == golden("dwls/isc.dampening_j")["j"].tolist()
    agree(found.values, golden("dwls/isc.dampened"), 1e-9)


def test_gene_subsets_are_those_that_r_draws(golden):
    for seed, expected in golden("dwls/isc.cv_subsets_1based").iterrows():
        assert r_sample(seed, 999, 499) == (expected - 1).tolist()


@pytest.mark.parametrize("name", ["omni", "hao"])
def test_music_matches_r(golden, golden_cells, bulk_of, fitted, name):
    bulk = bulk_of(golden(f"inputs/{name}_bulk"), "counts")
    found = fitted("music", golden_cells(name)).predict(bulk)
    agree(found.tables["nnls"], golden(f"music/{name}.nnls"), 1e-9)
    agree(found.values, golden(f"music/{name}.weighted"), 1e-9)


@pytest.mark.parametrize("name", ["omni", "hao"])
def test_bayesprism_matches_r_before_and_after_the_update(
    golden, golden_cells, bulk_of, fitted, name
):
    final = golden(f"bayesprism/{name}.theta_final")
    counts = golden(f"inputs/{name}_bulk")[final.index]
    found = fitted("bayesprism", golden_cells(name)).predict(bulk_of(counts, "counts"))
    agree(found.tables["first"], golden(f"bayesprism/{name}.theta_first"), 1e-2)
    agree(found.values, final, 1e-2)
    psi = golden(f"bayesprism/{name}.updated_reference")
    given_psi = posterior_shares(psi.to_numpy(), counts.loc[psi.index].to_numpy(float).T)
    agree(pd.DataFrame(given_psi, final.index, psi.columns), final, 1e-2)


@pytest.mark.parametrize("name", ["racle", "pbmc3"])
@pytest.mark.parametrize(("mode", "unit"), [("log2p1", "tpm"), ("linear", "log2")])
def test_mcp_counter_matches_r(golden, bulk_of, fitted, name, mode, unit):
    # Values declared as log2 are averaged as they are, which is what immunedeconv does to TPM.
    found = fitted("mcp-counter").predict(bulk_of(golden(f"inputs/{name}_tpm"), unit)).values
    agree(found, golden(f"mcp_counter/{name}.{mode}").rename(columns=vocabulary.MCP_COUNTER), 1e-9)


@pytest.mark.parametrize("name", ["racle", "pbmc3"])
@pytest.mark.parametrize("cancer", ["skcm", "brca"])
def test_timer_matches_r_on_a_stand_in(shared, golden, bulk_of, fitted, name, cancer):
    model = fitted(f"timer[reference={shared}/golden/timer/STANDIN_reference.tsv,cancer={cancer}]")
    found = model.predict(bulk_of(golden(f"inputs/{name}_tpm")))
    expected = golden(f"timer/{name}.{cancer}.STANDIN").rename(columns=vocabulary.TIMER)
    agree(found.values, expected, 1e-9)


def test_combat_matches_sva(golden):
    expected = golden("timer/racle.intermediate_combat_bulk")
    names = ("inputs/racle_tpm", "timer/STANDIN_reference")
    tumours, _ = combat([golden(name).loc[expected.index].to_numpy().T for name in names])
    agree(pd.DataFrame(tumours.T, expected.index, expected.columns), expected, 1e-9)


def test_a_renamed_marker_counts_only_on_request(golden, bulk_of, fitted):
    table = golden("inputs/pbmc3_tpm")
    current = fitted("mcp-counter").predict(bulk_of(table.rename({"CXorf36": "DIPK2B"}))).values
    followed = fitted("mcp-counter[renamed=true]").predict(bulk_of(table)).values
    pd.testing.assert_frame_equal(followed, current)
    assert not followed.equals(fitted("mcp-counter").predict(bulk_of(table)).values)
