import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from deconarena import Cohort, Dataset, InputError, Reference, Split, Training, contest
from deconarena.api.fitting import training_data
from deconarena.contest.folders import open_kit, open_sealed
from deconarena.contract.registry import Registry
from deconarena.formats import store


def kit_bytes(folder):
    files = [path for path in (folder / "kit").rglob("*") if path.is_file()]
    return b"".join(bytes(path.relative_to(folder)) + path.read_bytes() for path in files)


def origins(patients, values):
    """The position in the cohort of each row of truth."""
    return pd.Index(patients.truth.values["A"]).get_indexer(values["A"])


def test_no_patient_is_on_two_sides(cup, patients, truth):
    folder = cup()
    sides = [truth(folder, side).values for side in ("test", "holdout")]
    sides.append(store.load(open_kit(folder).data("training")).cohorts[0].truth.values)
    people = [set(origins(patients, values) // 2) for values in sides]
    assert list(map(len, people)) == [12, 12, 16]
    assert set.union(*people) == set(range(40))


def test_the_kit_has_no_name_order_date_or_truth_of_the_scored_samples(cup, patients, truth):
    folder = cup()
    content = kit_bytes(folder)
    for word in (b"biopsy", b"patient-", b"oncology", b"clinic"):
        assert word not in content
    test, holdout = (truth(folder, side).values for side in ("test", "holdout"))
    for value in [*test["A"], *holdout["A"]]:
        assert np.float64(value).tobytes() not in content
    assert (folder / "sealed/salt.txt").read_bytes().strip() not in content
    scored = pd.concat([test, holdout]).sort_index()
    places = np.arange(len(scored))
    for secret in (origins(patients, scored), scored.index.isin(holdout.index)):
        assert abs(np.corrcoef(places, secret)[0, 1]) < 0.4
    assert len({path.stat().st_mtime for path in (folder / "kit").rglob("*")}) == 1
    assert (folder / "sealed").stat().st_mode & 0o077 == 0


def test_a_simulated_contest_has_a_new_seed_that_the_kit_does_not_name(tmp_path, truth):
    for name in "ab":
        contest.create("demo-even", tmp_path / name)
    dataset = json.loads((tmp_path / "a/sealed/organiser.json").read_text())["dataset"]
    seed = dataset.removeprefix("demo-even[seed=").removesuffix("]")
    assert int(seed) > 2**64
    assert seed.encode() not in kit_bytes(tmp_path / "a")
    first, second = (set(map(tuple, truth(tmp_path / n, "holdout").values.values)) for n in "ab")
    assert not first & second


def test_a_code_only_kit_lacks_the_holdouts_inputs(cup, guess):
    folder = cup(code_only=True)
    [name] = open_sealed(folder).truth("holdout")
    hidden = store.load(open_sealed(folder).data(name))[0].frame()["V"]
    content = kit_bytes(folder)
    assert name.encode() not in content
    assert not any(np.float64(value).tobytes() in content for value in hidden)
    assert len(guess(folder)) == 24
    with pytest.raises(InputError, match="takes only code"):
        contest.submit(folder, guess(folder), team="a")


@pytest.mark.parametrize("dataset", ["demo-response[seed=7]", "GSE91061", "l1000-repaired"])
def test_data_whose_truth_anyone_can_get_is_refused(tmp_path, dataset):
    with pytest.raises(InputError, match="--practice"):
        contest.create(dataset, tmp_path / "cup")
    assert not list(tmp_path.iterdir())


def test_a_practice_round_says_so(tmp_path):
    contest.create("demo-response[seed=7]", tmp_path / "cup", practice=True)
    assert "practice round" in (tmp_path / "cup/kit/README.md").read_text()
    assert contest.board(tmp_path / "cup").attrs["practice"]


def test_an_organisers_files_make_a_contest(tmp_path, patients, write):
    patients.input.frame().T.to_csv(tmp_path / "bulk.csv")
    (100 * patients.truth.values).assign(who=patients.truth.donors).to_csv(tmp_path / "truth.csv")
    pd.DataFrame({"site": ["north", "south"] * 40}, patients.input.samples).to_csv(
        tmp_path / "f.csv"
    )
    own = """
        [[dataset]]
        name = "own"
        mixtures = "bulk.csv"
        truth = "truth.csv"
        donors = "who"
        factors = "f.csv"
        genes_in = "rows"
        unit = "linear"
        """
    folder = tmp_path / "cup"
    contest.create(write("own.toml", own), folder, by="mae", holdout_share=0.7)
    assert "--factors inputs/set1.factors.tsv" in (folder / "kit/README.md").read_text()
    assert (folder / "kit/inputs/set1.factors.tsv").is_file()
    bulk = pd.read_csv(folder / "kit/inputs/set1.tsv", sep="\t", index_col=0)
    percentages = bulk.T[["A", "B", "C"]]
    assert contest.submit(folder, percentages, team="a").score < 1e-9
    assert contest.close(folder)["ranked_by"].eq("mae").all()


@pytest.mark.parametrize("platform", ["umi", "rna-seq"])
def test_the_kits_reference_reads_back_without_the_scored_patients(tmp_path, patients, platform):
    counts = csr_array(np.random.default_rng(0).poisson(50, (120, 8)).astype(np.float32))
    donors = np.repeat([f"patient-{number}" for number in range(40)], 3)
    labels = np.tile(["A", "B", "C"], 40)
    cells = Reference(counts, patients.input.genes, labels, donors, platform=platform)
    paired = Dataset("cells", "fractions", lambda: cells, study="clinic", reference=True)
    clinic = Dataset("clinic", "fractions", lambda: patients, pool=["cells"])
    contest.create(clinic, tmp_path / "cup", plugins=[paired])
    given = store.load(open_kit(tmp_path / "cup").data("training"))
    assert set(given.references[0].donors) == set(given.cohorts[0].truth.donors)
    registry = Registry([tmp_path / "cup/kit/train.toml"])
    [read] = training_data(registry.task("fractions"), ["train"], {}, registry).references
    assert read.platform == platform
    np.testing.assert_allclose(read.profiles(), given.references[0].profiles(), rtol=1e-6)


def test_a_dataset_that_trains_on_what_it_scores_is_refused(tmp_path, patients):
    leaky = [Split("test", Training([patients.take(np.arange(41))]), patients.take(np.r_[41:80]))]
    with pytest.raises(InputError, match="patient-20 are both scored and trained on"):
        contest.create(Dataset("leaky", "fractions", lambda: leaky), tmp_path / "cup")


def test_too_few_patients_or_one_class_is_refused(tmp_path, patients):
    few = Dataset("few", "fractions", lambda: patients.take(np.arange(8)))
    with pytest.raises(InputError, match="at least 2"):
        contest.create(few, tmp_path / "cup")
    labels = pd.DataFrame({"response": np.eye(80)[0]}, patients.input.samples)
    rare = Cohort(patients.input, replace(patients.truth, values=labels))
    with pytest.raises(InputError, match="cannot be scored by auc"):
        contest.create(Dataset("rare", "response", lambda: rare), tmp_path / "cup")


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"deadline": "next week"}, "expected a date"),
        ({"deadline": "2001-01-01"}, "has passed"),
        ({"daily": 0}, "above zero"),
        ({"holdout_share": 50}, "between 0 and 1"),
        ({"by": "rsme"}, "Did you mean"),
        ({"by": "coverage"}, "cannot be scored"),
    ],
)
def test_bad_terms_leave_nothing_behind(cup, tmp_path, terms, words):
    with pytest.raises(InputError, match=words):
        cup(**terms)
    assert not list(tmp_path.iterdir())


def test_a_contest_is_never_overwritten_nor_a_newer_one_misread(cup):
    folder = cup()
    with pytest.raises(InputError, match="never overwritten"):
        cup()
    file = folder / "sealed/contest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="needs a newer deconarena"):
        contest.board(folder)
