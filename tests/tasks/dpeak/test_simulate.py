import numpy as np
import pytest
from scipy import stats

from deconarena import InputError, Training, build
from deconarena.tasks.dpeak.metrics import measure
from deconarena.tasks.dpeak.read import barcode_map_of, read_plate, write_plate
from deconarena.tasks.dpeak.repair import cut_clouds, repair_plate
from deconarena.tasks.dpeak.simulate import simulate_plate


@pytest.fixture(scope="module")
def simulated():
    return simulate_plate(wells=10)


def residuals(simulated):
    """Each bead's distance from its own gene, on barcodes whose peaks are far apart."""
    high, low = np.split(np.log2(simulated.exact.to_numpy()), 2, axis=1)
    clear = np.argwhere((high - low > 2.5) & (high > 10.5) & (high < 11.5))
    found = [np.log2(np.maximum(simulated.plate.beads(*c), 1)) - high[*c] for c in clear]
    return np.concatenate(found)


def test_beads_follow_the_statistics_of_the_real_plate(simulated):
    assert np.quantile(simulated.plate.counts, [0.05, 0.5, 0.95]) == pytest.approx(
        [66, 84, 104], abs=4
    )
    assert (simulated.plate.intensities == 0).mean() == pytest.approx(0.0017, abs=0.0005)
    errors = residuals(simulated)
    peak = errors[errors > -1.25]
    assert len(peak) / len(errors) == pytest.approx(2 / 3, abs=0.02)
    assert np.median(peak) == pytest.approx(0, abs=0.01)
    assert stats.median_abs_deviation(peak, scale="normal") == pytest.approx(0.22, abs=0.02)


def test_skewed_noise_has_a_longer_dim_side():
    errors = residuals(simulate_plate(wells=10, noise="skewed"))
    dim, bright = np.quantile(errors[errors > -1.5], [0.05, 0.95])
    assert -dim > 1.4 * bright


def test_genes_are_correlated_unless_that_is_turned_off():
    def leading_share(correlated):
        levels = np.log2(
            simulate_plate(barcodes=50, beads=1, correlated=correlated).exact.to_numpy()
        )
        levels -= np.median(levels - levels.mean(axis=0), axis=1, keepdims=True)
        return np.linalg.eigvalsh(stats.spearmanr(levels)[0])[-1] / 100

    assert leading_share(False) < 0.035 < 0.07 < leading_share(True)


@pytest.mark.parametrize(
    ("kind", "real", "replicates"), [("compound", 0.557, 10), ("shrna", 0.707, 4)]
)
def test_the_benchmark_scores_as_it_did_on_real_plates(kind, real, replicates):
    plate = simulate_plate(kind, barcodes=60)
    values = build("dpeak-kde").fit(Training()).predict(plate.plate).values
    assert measure(plate.cohort().truth, values)["spearman"] == pytest.approx(real, abs=0.06)
    assert set(plate.layout["perturbation"].value_counts().drop("control")) == {replicates}


def test_a_written_plate_reads_back_bead_for_bead(simulated, tmp_path):
    plate = simulated.plate.take([1, 3])
    write_plate(plate, tmp_path)
    found = read_plate(tmp_path, barcode_map_of(plate)).plate
    assert found.samples.tolist() == ["A02", "A04"]
    np.testing.assert_array_equal(found.beads(1, 7), simulated.plate.beads(3, 7))
    np.testing.assert_array_equal(found.intensities, plate.intensities)


@pytest.mark.parametrize("settings", [{"wells": 10**9}, {"barcodes": 0}, {"kind": "crispr"}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        simulate_plate(**settings)


def test_repairing_keeps_the_truth_of_the_genes_that_it_came_from(simulated):
    cohort = repair_plate(simulated.plate)
    kept = np.log2(cohort.truth.values.dropna(axis=1).to_numpy())
    exact = np.log2(simulated.exact[simulated.plate.high_genes].to_numpy())
    errors = ((kept[:, :, None] - exact[:, None]) ** 2).mean(axis=0).min(axis=1)
    assert errors.mean() < 0.006  # The sampling error of a median of 17 to 36 beads.
    high, low = np.split(np.log2(cohort.truth.values.median().to_numpy()), 2)
    assert 0.07 < (abs(high - low) < 0.5).mean() < 0.3
    shown = len(cohort.input.intensities)
    available = sum(len(well) for cloud in cut_clouds(simulated.plate) for well in cloud.beads)
    assert shown / available == pytest.approx((0.7 + 0.35) / 2, abs=0.02)
