import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deconarena
from deconarena import Bulk, Cohort, Dataset, InputError, Method, Training, Truth, audit
from deconarena.board.audit import shuffles
from deconarena.board.audit.gene_sets import matched_sets
from deconarena.tasks.response.signatures import built_in
from deconarena.tasks.response.simulate import simulate_patients
from deconarena_datasets.plates.simulated import plates
from deconarena_datasets.response.demo import demo_response
from deconarena_datasets.simulated.demo import even

QUICK = {"shuffles": 20, "random_sets": 39}
#: For each task, a small dataset with real signal and a method that finds it.
TASKS = {
    "fractions": (even, "nnls"),
    "dpeak": (lambda: plates(kind="shrna", wells=24, barcodes=12), "barcode-median"),
    "response": (lambda: demo_response(effect=0.4), "nearest-centroid"),
}


class Memoriser:
    """Recalls the truth of the samples that it was trained on, and guesses for the others."""

    def fit(self, train):
        self.truth = getattr(train, "training", train).cohorts[0].truth.values

    def predict(self, input):
        return self.truth.reindex(input.samples).fillna(self.truth.mean())


def with_ids(cohort, rows, prefix):
    ids = [f"{prefix}{number}" for number in range(len(rows))]
    truth = Truth(cohort.truth.values.iloc[rows].set_axis(ids))
    return Cohort(cohort.input.take(rows).renamed(ids), truth)


@pytest.fixture(scope="module", params=TASKS)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def split(task):
    return TASKS[task][0]()[0]


def on_split(method, task, split):
    return audit(method, "mine", plugins=[Dataset("mine", task, lambda: [split])], **QUICK)


def test_a_real_signal_passes(task, split):
    result = on_split(TASKS[task][1], task, split)
    assert result.passed
    assert result.table.loc["mine", "shuffled_p"] == 1 / 21
    assert "add a second one" in result.summary


def test_a_method_that_only_remembers_is_flattering(task, split):
    result = on_split(Method("memoriser", task, Memoriser), task, split)
    assert result.verdict == "flattering"
    perfect = 0 if result.metric == "rmse" else 1
    assert result.table.loc["mine", "same_samples"] == pytest.approx(perfect, abs=1e-6)


def test_a_test_sample_planted_in_training_under_another_name_is_a_leak(task, split):
    cohorts = [*split.train.cohorts, with_ids(split.test, np.array([2]), "copy")]
    leaky = replace(split, train=replace(split.train, cohorts=cohorts))
    result = on_split(TASKS[task][1], task, leaky)
    assert result.verdict == "leak"
    assert f"{split.test.input.samples[2]} is copy0" in result.table.loc["mine", "reasons"]


def test_samples_repeated_within_a_cohort_or_between_two_are_a_leak(task, split):
    first, second = (with_ids(split.test, np.arange(n, n + 12), f"{n}-") for n in (0, 11))
    twice = with_ids(split.test, np.arange(20) % 19, "t")
    memoriser = Method("memoriser", task, Memoriser)
    assert "t0 is t19" in audit(memoriser, twice, **QUICK).table["reasons"].iloc[0]
    result = audit(memoriser, [first, second], **QUICK)
    assert result.table["verdict"].tolist() == ["leak", "leak"]
    assert result.table["transfer"].isna().all()


def test_a_method_that_can_look_up_the_truth_is_caught():
    (split,) = even()
    truth = split.test.truth.values

    class ByContent(Memoriser):
        def predict(self, bulk):
            keyed = truth.set_axis(map(bytes, split.test.input.values))
            return keyed.loc[list(map(bytes, bulk.values))].set_axis(bulk.samples)

    class ById(Memoriser):
        def predict(self, bulk):
            return truth.loc[bulk.samples]

    assert on_split(Method("cheat", "fractions", ByContent), "fractions", split).verdict == "leak"
    with pytest.raises(InputError, match="only when it is told the samples' true ids"):
        on_split(Method("cheat", "fractions", ById), "fractions", split)


def test_genes_chosen_on_the_cohort_are_a_leak_that_cross_validation_misses():
    cohort = simulate_patients(40, effect=0)
    fits = cohort.input.to("log2").frame().corrwith(cohort.truth.values["response"]).abs()
    result = audit("nearest-centroid", cohort, signature=list(fits.nlargest(20).index), **QUICK)
    assert result.table["shuffled_p"].iloc[0] < 0.05
    assert result.verdict == "leak"


def test_a_signal_must_be_the_signatures_own_and_must_transfer():
    genes = [f"SIM{number}" for number in range(20)]

    def verdict(biologies, signal=genes):
        cohorts = [
            simulate_patients(40, effect=1, signal=signal, seed=seed, biology=biology)
            for seed, biology in enumerate(biologies)
        ]
        return audit("nearest-centroid", cohorts, signature=genes, **QUICK).verdict

    assert verdict([0, 0]) == "holds"
    assert verdict([0, 1]) == "does not transfer"
    assert verdict([0], list(simulate_patients(2).input.genes)) == "not specific"


def noise(seed, samples=20):
    rng, ids = np.random.default_rng(seed), pd.Index([f"p{n}" for n in range(samples)])
    genes = pd.Index([f"G{n}" for n in range(60)])
    truth = Truth(pd.DataFrame({"response": np.arange(samples) % 2.0}, ids))
    return Cohort(Bulk(rng.normal(6, 1, (samples, 60)), ids, genes, "log2"), truth)


def test_on_pure_noise_p_values_are_uniform():
    options = {"signature": ["G1", "G2", "G3", "G4", "G5"], "shuffles": 20, "random_sets": 20}
    found = [audit("nearest-centroid", noise(n), folds=2, seed=n, **options) for n in range(40)]
    table = pd.concat([result.table for result in found])
    for p in (table["shuffled_p"], table["random_p"]):
        assert (p < 0.05).sum() <= 7  # Of Binomial(40, 1/21), 99.9% is at or below 7.
        assert p.mean() == pytest.approx(0.52, abs=0.14)  # Three standard errors.


def test_a_slow_method_gets_a_test_that_needs_no_refitting(monkeypatch):
    monkeypatch.setattr(shuffles, "BUDGET_SECONDS", 0)
    cohort = simulate_patients(50, effect=1)
    row = audit("nearest-centroid", cohort, random_sets=0).table.iloc[0]
    assert (row["shuffled_how"], row["verdict"]) == ("fold by fold", "holds")


def test_random_sets_one_by_one_score_as_they_do_all_at_once():
    from deconarena_methods.response.centroid import NearestCentroid

    class Plain(NearestCentroid):
        def predict_sets(self, train, bulk, sets):
            return None

    options = {"signature": ["G1", "G2", "G3", "G4"], "shuffles": 20, "random_sets": 20}
    slow = audit(Method("plain", "response", Plain, unit="log2"), noise(0), **options).nulls
    pd.testing.assert_frame_equal(slow, audit("nearest-centroid", noise(0), **options).nulls)


@given(seed=st.integers(0, 1000), genes=st.integers(30, 3000), size=st.integers(1, 30))
def test_random_sets_have_distinct_genes_at_the_signatures_levels(seed, genes, size):
    rng = np.random.default_rng(seed)
    level, own = rng.permutation(genes), rng.choice(genes, size, replace=False)
    sets = matched_sets(level, own, 20, rng)
    assert all(len(set(row)) == size for row in sets)
    assert np.abs(np.sort(level[sets]) - np.sort(level[own])).max() < max(80, genes / 25 + 1)


@given(donors=st.lists(st.sampled_from("abcdef"), min_size=1, max_size=20))
def test_a_shuffle_moves_whole_donors(donors):
    truth = Truth(pd.DataFrame({"response": np.zeros(len(donors))}), donors)
    (order,) = shuffles.Shuffler(truth).orders(1, seed=0)
    assert sorted(order) == list(range(len(donors)))
    assert len(set(zip(donors, np.array(donors)[order], strict=True))) == len(set(donors))


def test_a_saved_model_is_not_judged_on_the_study_that_it_was_fitted_on(tmp_path):
    cohorts = [replace(simulate_patients(40, effect=1, seed=n), study=f"s{n}") for n in (1, 2)]
    deconarena.build("nearest-centroid").fit(Training(cohorts[:1])).save(tmp_path / "model")
    assert audit(tmp_path / "model", cohorts).table["verdict"].tolist() == ["seen", "holds"]


def test_too_few_donors_give_no_verdict():
    assert audit("signature-mean", simulate_patients(4, effect=3), folds=2).verdict == "too small"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": "demo-plate"}, "is for dpeak, not response"),
        ({"datasets": "demo-respons"}, 'Did you mean "demo-response"'),
        ({"mixtures": ["a.tsv", "b.tsv"], "truth": "a.csv"}, "found 2 and 1"),
        ({"shuffles": 5}, "shuffles must be from 20"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        audit("nearest-centroid", **options)


def test_the_command_audits_a_users_signature_on_their_cohorts(tmp_path):
    (tmp_path / "genes.txt").write_text("\n".join(built_in()["CD8.Sig"].genes))
    words = ["audit", "signature-mean", "--signature", "genes.txt", "--strict", "-o", "out"]
    for seed in (1, 2):
        cohort = simulate_patients(20, effect=0, seed=seed)
        cohort.input.frame().T.to_csv(tmp_path / f"bulk{seed}.csv")
        cohort.truth.values.to_csv(tmp_path / f"truth{seed}.csv")
        words += ["--mixtures", f"bulk{seed}.csv", "--truth", f"truth{seed}.csv"]
    command = [sys.executable, "-m", "deconarena", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stdout.split("\n\n")[-1].startswith("Verdict: NO SIGNAL.")
    matrix = pd.read_csv(tmp_path / "out/matrix.tsv", sep="\t", index_col=0)
    assert matrix.columns.tolist() == matrix.index.tolist() == ["bulk1.csv", "bulk2.csv"]
    assert (tmp_path / "out/audit.png").read_bytes().startswith(b"\x89PNG")
