from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from deconarena import InputError, Model, Training, UnmetNeedError, build
from deconarena.tasks.fractions.scenarios import Design, simulated_split
from deconarena_datasets.simulated.demo import synthetic_reference

QUICK = "samples=1200,cells=200,epochs=6"


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def split_of(**design):
    design = {"train": 150, "test": 400, "cells": 200, "test_share": 0.375} | design
    return simulated_split(synthetic_reference(), Design(**design))


@pytest.fixture(scope="module")
def split():
    return split_of()


@pytest.fixture(scope="module")
def nnice(split):
    return build(f"nnice[{QUICK}]").fit(split.train)


def coverage(prediction, truth, low=0.1, high=0.9):
    inside = (prediction.quantiles[low] <= truth) & (truth <= prediction.quantiles[high])
    return inside.to_numpy().mean()


def test_fractions_are_valid_and_intervals_cover_unseen_donors(nnice, split):
    prediction, truth = nnice.predict(split.test.input), split.test.truth.values
    assert prediction.values.corrwith(truth).min() > 0.97
    np.testing.assert_allclose(prediction.values.sum(axis=1), 1)
    quantiles = np.array(list(prediction.quantiles.values()))
    given = prediction.flags.eq("").all(axis=1).to_numpy()
    assert given.mean() > 0.97
    quantiles, values = quantiles[:, given], prediction.values.to_numpy()[given]
    assert (np.diff(quantiles, axis=0, prepend=0, append=1) >= 0).all()
    assert ((quantiles[0] <= values) & (values <= quantiles[-1])).all()
    assert coverage(prediction, truth) == pytest.approx(0.8, abs=0.08)
    assert coverage(prediction, truth, 0.25, 0.75) == pytest.approx(0.5, abs=0.08)


def test_the_published_loss_tracks_the_truth_but_gives_no_quantiles(split):
    model = build(f"nnice[loss=published,genes=all,{QUICK}]").fit(split.train)
    prediction, truth = model.predict(split.test.input), split.test.truth.values
    assert prediction.values.corrwith(truth).min() > 0.9
    assert coverage(prediction, truth) < 0.2


@pytest.mark.parametrize(
    "design", [{"scenario": "platform"}, {"scenario": "depth", "strength": 3000}]
)
def test_unlike_samples_get_an_estimate_but_no_interval(nnice, design):
    prediction = nnice.predict(split_of(test=30, **design).test.input)
    assert prediction.values.notna().all(axis=None)
    assert all(frame.isna().all(axis=None) for frame in prediction.quantiles.values())
    assert prediction.flags.eq("no interval: unlike the calibration data").all(axis=None)


def test_a_sample_with_much_of_an_unknown_type_gets_no_interval():
    split = split_of(scenario="unknown-type", cell_type="NK")
    prediction = build(f"nnice[{QUICK}]").fit(split.train).predict(split.test.input)
    unknown = 1 - split.test.truth.values.sum(axis=1)
    withheld = prediction.quantiles[0.1]["B"].isna()
    assert withheld[unknown > 0.2].all()
    assert not withheld[unknown < 0.01].any()


def test_missing_genes_withhold_intervals_and_then_stop_the_prediction(nnice, split):
    bulk = split.test.input
    prediction = nnice.predict(bulk.take_genes(np.arange(550)))
    assert prediction.values.corrwith(split.test.truth.values).min() > 0.95
    assert prediction.flags.eq("no interval: genes are missing").all(axis=None)
    with pytest.raises(InputError, match="the model"):
        nnice.predict(bulk.take_genes(np.arange(100)))


def test_an_answer_ignores_other_samples_gene_order_and_unit(nnice, split):
    bulk = split.test.input
    alone = nnice.predict(bulk.take(np.array([7])).take_genes(np.arange(600)[::-1]).to("cpm"))
    together = nnice.predict(bulk)
    np.testing.assert_allclose(alone.values, together.values.iloc[[7]], atol=1e-6)
    np.testing.assert_allclose(alone.quantiles[0.9], together.quantiles[0.9].iloc[[7]], atol=1e-6)


@pytest.mark.parametrize("name", ["nnice[source=mixtures,epochs=5]", "dnn[source=mixtures]"])
def test_missing_truth_is_not_learned_as_zero(split, name):
    (cohort,) = split.train.cohorts
    gaps = cohort.truth.values.copy()
    gaps.iloc[::2, 0] = np.nan
    training = Training([replace(cohort, truth=replace(cohort.truth, values=gaps))])
    values = build(name).fit(training).predict(split.test.input).values
    assert (values - split.test.truth.values)["B"].abs().mean() < 0.04


def test_a_share_of_the_whole_sample_is_not_renormalised(split):
    model = build(f"nnice[{QUICK}]").fit(replace(split.train, targets=["B", "NK"]))
    errors = model.predict(split.test.input).values - split.test.truth.values[["B", "NK"]]
    assert errors.abs().to_numpy().mean() < 0.03


def test_too_few_samples_calibrate_nothing(split):
    model = build("nnice[epochs=2]").fit(Training([split.train.cohorts[0].take(np.arange(8))]))
    flags = model.predict(split.test.input).flags
    assert flags.eq("no interval: too few samples to calibrate on").all(axis=None)


@pytest.mark.parametrize(
    "name",
    [
        "nnice[source=both,top_genes=200",
        "scaden[top_genes=200",
        "dnn[preset=digitaldlsorter",
        "dnn[preset=linear,loss=combined",
        "dnn[layers=40-20,loss=correlation",
    ],
)
def test_each_network_learns_and_is_saved_with_the_same_numbers(split, tmp_path, name):
    model = build(f"{name},samples=600,cells=200,epochs=4]").fit(split.train)
    before = model.predict(split.test.input)
    assert before.values.corrwith(split.test.truth.values).min() > 0.85
    curves = model.instance.tables()["curves"]
    assert (curves.iloc[-1] < curves.iloc[0]).all()
    assert len(model.instance.figures()["curves"].axes[0].lines) == curves.shape[1]
    model.save(tmp_path / "model")
    after = Model.load(tmp_path / "model").predict(split.test.input)
    pd.testing.assert_frame_equal(after.values, before.values, check_exact=True)
    for level, frame in before.quantiles.items():
        pd.testing.assert_frame_equal(after.quantiles[level], frame, check_exact=True)


def test_the_seed_decides_the_fit(split):
    a, b, c = (
        build("dnn[samples=100,epochs=1,dropout=0.2]", seed=seed)
        .fit(split.train)
        .predict(split.test.input)
        .values
        for seed in (1, 1, 2)
    )
    assert a.equals(b)
    assert not a.equals(c)


def test_genes_are_ranked_within_a_users_list_on_cells_that_are_not_mixed(
    split, tmp_path, caplog, monkeypatch
):
    from deconarena_methods.fractions.networks import examples

    seen = {"ranked": 0, "mixed": 0}

    def counting(function, key, count):
        def wrapped(first, *rest, **options):
            seen[key] += count(first)
            return function(first, *rest, **options)

        monkeypatch.setattr(examples, function.__name__, wrapped)

    counting(examples.rank_genes, "ranked", lambda counts: counts.shape[0])
    counting(examples.mix, "mixed", lambda cells: len(cells.labels))
    listed = [f"SIM{number:03}" for number in range(1, 601, 2)]
    (tmp_path / "genes.txt").write_text("\n".join(listed))
    caplog.set_level("INFO")
    name = f"nnice[genes={tmp_path}/genes.txt,top_genes=40,samples=60,epochs=1]"
    chosen = build(name).fit(split.train).instance.tables()["genes"].index
    assert set(chosen) <= set(listed)
    assert (chosen <= "SIM125").mean() > 0.8  # The first 125 genes are the markers.
    assert "40 inputs remain, of 300" in caplog.text
    assert seen == {"ranked": 150, "mixed": 600}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nnice[loss=publised]", 'Did you mean "published"'),
        ("nnice[epochs=0]", "epochs: expected"),
        ("nnice[folds=1]", "folds: expected"),
        ("nnice[device=gpu]", "device: expected"),
        ("dnn[layers=wide]", "such as 300-100"),
        ("dnn[output=linear,loss=kl]", "needs output=softmax"),
        ("scaden[max_mito=-1]", "max_mito: expected"),
    ],
)
def test_bad_settings_are_refused_before_any_work(name, message):
    with pytest.raises(InputError, match=message):
        build(name)


def test_a_source_that_is_not_there_is_an_unmet_need(split):
    with pytest.raises(UnmetNeedError, match="--reference"):
        build("nnice[source=both]").fit(Training(split.train.cohorts))


def test_a_gpu_that_is_not_there_is_an_unmet_need(split):
    with pytest.raises(UnmetNeedError, match="needs that GPU"):
        build("dnn[samples=10,device=cuda:99]").fit(split.train)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ["nnice", "scaden"])
def test_training_on_a_gpu_learns(split, name):
    values = build(f"{name}[{QUICK},device=cuda]").fit(split.train).predict(split.test.input).values
    assert values.corrwith(split.test.truth.values).min() > 0.95
