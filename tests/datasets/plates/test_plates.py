import numpy as np
import pytest

import deconarena
from deconarena import UnmetNeedError
from deconarena.api.plates import plates
from deconarena.formats.gct import write_gct
from deconarena.tasks.dpeak.read import barcode_map_of, write_plate
from deconarena.tasks.dpeak.simulate import simulate_plate
from deconarena_datasets.plates import contest, repaired, simulated


def test_each_role_has_its_own_plate_and_the_truth_setting_changes_no_bead():
    uni, exact = (simulated.plates(wells=4, barcodes=5, truth=t) for t in ("uni", "exact"))
    assert [split.role for split in uni] == ["test", "holdout"]
    cohorts = [*uni[0].train.cohorts, uni[0].test, uni[1].test]
    assert len({cohort.truth.values.iloc[0, 0] for cohort in cohorts}) == 3
    np.testing.assert_array_equal(uni[0].test.input.intensities, exact[0].test.input.intensities)
    assert not uni[0].test.truth.values.equals(exact[0].test.truth.values)


def test_every_bit_of_a_secret_seed_counts():
    seeds = [2**127 + 5, 2**127 + 2**100 + 5, 2**127 + 5, 5]
    plates = [simulated.plates(wells=2, barcodes=2, seed=seed)[1].test for seed in seeds]
    first, other, again, short = (plate.truth.values.iloc[0, 0] for plate in plates)
    assert first == again
    assert len({first, other, short}) == 3


def test_repaired_beads_are_tested_on_a_study_that_is_not_trained_on(shared):
    test, holdout = repaired.plates()
    assert test.test.study not in {cohort.study for cohort in test.train.cohorts}
    assert holdout.test.input.samples.intersection(test.train.cohorts[0].input.samples).empty
    high, low = np.split(np.log2(test.test.truth.values.median().to_numpy()), 2)
    assert np.quantile(abs(high - low), [0.25, 0.5, 0.75]) == pytest.approx(
        [0.77, 1.66, 2.75], abs=0.45
    )


def test_the_contests_download_is_split_as_the_contest_split_it(tmp_path):
    names = ["DPK.CP001_A549", "LITMUS.KD017_A549", "DPK.CP003_PC3"]
    for seed, name in enumerate(names):
        plate = simulate_plate(wells=3, barcodes=4, seed=seed)
        write_plate(plate.plate, tmp_path / "input" / name, name)
        write_gct(plate.uni.T.iloc[:, ::-1], tmp_path / f"ground-truth/{name}_DECONV_UNI.gct")
    barcode_map_of(plate.plate).to_csv(
        tmp_path / "input/barcode_to_gene_map.txt", sep="\t", index=False
    )
    splits = contest.plates(folder=str(tmp_path))
    assert [(s.name, s.role, [c.name for c in s.train.cohorts]) for s in splits] == [
        (names[0], "test", [names[1]]),
        (names[1], "test", [names[0]]),
        (names[2], "holdout", names[:2]),
    ]
    assert splits[2].test.truth.values.equals(plate.uni)
    with pytest.raises(UnmetNeedError, match="folder=PATH"):
        contest.plates()


def test_a_run_is_compared_with_the_benchmark(tmp_path):
    methods = ["dpeak-kde", "barcode-median"]
    deconarena.run(methods=methods, datasets=["demo-plate"], out=tmp_path / "run", jobs=1)
    table = plates(tmp_path / "run").set_index("method")
    benchmark, median = table.loc["dpeak-kde"], table.loc["barcode-median"]
    assert table.index.tolist() == methods
    assert table["best_share"].sum() == pytest.approx(1)
    expected = 1e6 * benchmark["spearman"] ** 2 * benchmark["auc"] * np.exp(-1 / 3)
    assert benchmark["score"] == pytest.approx(expected)
    assert benchmark["replicate_mad_difference"] == 0
    assert median["replicate_mad_difference_low"] < median["replicate_mad_difference_high"]
