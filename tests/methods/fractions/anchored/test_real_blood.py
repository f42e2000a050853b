"""Quick versions of benchmarks/anchored.py, from one fit without CMI-PB and BLUEPRINT."""

from dataclasses import replace

import numpy as np
import pytest

from deconarena import Bulk, InputError, Training, build
from deconarena.contract.registry import Registry
from deconarena.formats import store
from deconarena.runner.loading import Loader
from deconarena_methods.fractions.anchored import blood
from deconarena_methods.fractions.anchored.estimate import estimate

FIVE = ["B", "CD4 T", "CD8 T", "NK", "Monocyte"]


@pytest.fixture(scope="module")
def load(shared):
    return Loader(Registry([])).load


@pytest.fixture(scope="module")
def model(load):
    kept = [d for d in map(load, blood.SOURCES) if d.study not in ("cmipb", "sorted_blueprint")]
    cohorts = [d.cohort for d in kept if d.cohort is not None]
    references = [d.reference for d in kept if d.record.reference]
    context = {"renormalise": True, "tissue": "pbmc"}
    return build("anchored").fit(Training(cohorts, references, FIVE, context))


@pytest.fixture(scope="module")
def unseen(load):
    cohort = load("cmipb2020").cohort
    truth = cohort.truth.values[FIVE]
    return cohort.input, truth.div(truth.sum(axis=1), axis=0)


@pytest.fixture(scope="module")
def sorts(load):
    sums = (reference := load("sorted_blueprint").reference).sums(reference.labels)
    return Bulk(sums.to_numpy(), sums.index, sums.columns, "tpm")


def test_an_unseen_study_is_predicted_well_with_honest_intervals(model, unseen):
    bulk, truth = unseen
    found = model.predict(bulk)
    assert found.values.corrwith(truth).mean() > 0.75
    assert np.sqrt(((found.values - truth) ** 2).mean(axis=None)) < 0.07
    low, high = found.quantiles.values()
    assert 0.7 < ((low <= truth) & (truth <= high)).mean(axis=None) < 0.9


@pytest.mark.parametrize(
    ("population", "kind"),
    [("Naive B", "B"), ("Memory CD8 T", "CD8 T"), ("NK", "NK"), ("Classical monocyte", "Monocyte")],
)
def test_sorted_cells_are_called_their_type(model, sorts, population, kind):
    alone = sorts.take(sorts.samples.get_indexer([population]))
    assert model.predict(alone).values[kind].item() >= 0.8


def test_a_cohort_of_mostly_b_cells_is_not_called_normal(model, unseen, sorts):
    bulk, truth = unseen
    genes = bulk.genes.intersection(sorts.genes)
    own, added = (b.take_genes(b.genes.get_indexer(genes)).to("cpm") for b in (bulk, sorts))
    weight = ((0.7 - truth["B"]) / (1 - truth["B"])).to_numpy()[:, None]
    cells, mean = added.frame().loc["Naive B"].to_numpy(), own.values.mean(axis=0)
    # Most of BLUEPRINT's total is structural RNA, so the scales are matched by the median gene.
    cells = cells / np.median(cells[mean > 10] / mean[mean > 10])
    mixed = (1 - weight) * own.values + weight * cells
    assert 0.55 < model.predict(replace(own, values=mixed)).values["B"].mean() < 0.85


def test_the_shipped_model_is_what_its_script_fits(unseen, tmp_path):
    blood.refit(path := tmp_path / "blood.safetensors")
    again, shipped = (
        estimate(m["parameters"], m["settings"], m["panel"].read(unseen[0])).fractions
        for m in (store.load(path), blood.load())
    )
    assert np.allclose(again, shipped, atol=0.005)


def test_the_shipped_model_takes_arrays_of_blood_and_refuses_melanoma(load):
    built_in = build("anchored").fit(Training())
    assert built_in.predict(load("sdy420").cohort.input).flags is None
    for tumours in ("GSE78220", "racle"):
        with pytest.raises(InputError, match="solid tissue"):
            built_in.predict(load(tumours).cohort.input)
