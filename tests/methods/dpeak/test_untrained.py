import numpy as np
import pandas as pd
import pytest

from deconarena import Training, build
from deconarena.tasks.dpeak.read import read_plate
from deconarena_methods.dpeak import deconarena_methods

UNTRAINED = [method for method in deconarena_methods() if not method.needs]
every_method = pytest.mark.parametrize("name", [method.name for method in UNTRAINED])
APART = np.tile([[11.0, 8.0], [7.5, 10.0], [12.0, 10.0]], (12, 1, 1))


def test_kde_gives_the_contests_stored_benchmark(shared):
    data = shared / "data" / "l1000"
    plate = read_plate(data / "contest_dpk.cp001", data / "maps" / "barcode_to_gene_map.txt").plate
    path = data / "contest_dpk.cp001_legacy" / "dpeak_test_RAW_n10x976.gct"
    stored = pd.read_csv(path, sep="\t", skiprows=2, index_col=0).T.rename(columns=str)
    values = build("dpeak-kde").fit(Training()).predict(plate).values
    assert values.shape == (10, 976)
    assert ((values - stored).abs() <= 1).to_numpy().mean() >= 0.995


@every_method
def test_clear_peaks_go_to_the_right_genes(name, beads_at, log2_peaks):
    assert np.abs(log2_peaks(name, beads_at(APART)) - APART).max() < 0.3


@every_method
@pytest.mark.parametrize("wells", [1, 2, 6])
def test_odd_cells_give_values_among_their_beads(name, wells, plate_of, log2_peaks):
    rng = np.random.default_rng(0)
    odd = [[], [500], [0] * 30, [700] * 40, [2**23 - 1] * 25, [300] * 9, rng.integers(9, 9999, 900)]
    peaks = log2_peaks(name, plate_of([odd] * wells + [[[]] * len(odd)]))
    assert np.isnan(peaks[-1]).all()
    assert np.isnan(peaks[:, :2]).all()
    assert (peaks[:-1, 2] < 2).all()
    np.testing.assert_allclose(peaks[:-1, 3:6, 0], [np.log2([700, 2**23, 300])] * wells, atol=0.2)
    assert ((peaks[:-1, 6] > 9) & (peaks[:-1, 6] < 13.3)).all()


@pytest.mark.parametrize("name", [method.name for method in UNTRAINED if method.independent])
def test_independent_methods_ignore_the_other_wells(name, beads_at, log2_peaks):
    plate = beads_at(APART)
    np.testing.assert_array_equal(log2_peaks(name, plate.take([4])), log2_peaks(name, plate)[[4]])


@pytest.mark.parametrize(
    ("name", "corrected"),
    [
        ("dpeak-kmeans", True),
        ("dpeak-kmeans[flip=false]", False),
        ("dpeak-gmm", True),
        ("dpeak-gmm-outliers", True),
        ("dpeak-gmm-plain", False),
        ("plate-bayes", True),
        ("plate-bayes[prior=false]", False),
    ],
)
def test_the_plate_corrects_a_well_with_more_low_beads(name, corrected, beads_at, log2_peaks):
    levels = np.tile(APART, (3, 1, 1))
    sizes = np.random.default_rng(0).poisson([56, 28], levels.shape)
    sizes[0, 0] = 35, 46
    peaks = log2_peaks(name, beads_at(levels, sizes))
    assert (peaks[0, 0, 0] > peaks[0, 0, 1]) == corrected


def test_gmm_finds_a_small_low_peak_where_the_plate_has_it(beads_at, plate_of, log2_peaks):
    plate = beads_at(APART)
    wells = [[plate.beads(well, barcode) for barcode in range(3)] for well in range(12)]
    wells[0][2] = 2 ** np.repeat([12.0, 10.0, 5.0], [60, 10, 12]) + np.arange(82) % 5
    np.testing.assert_allclose(log2_peaks("dpeak-gmm", plate_of(wells))[0, 2], [12, 10], atol=0.1)


def test_the_third_places_rescaling_is_only_on_request(beads_at, log2_peaks):
    plate = beads_at(APART[:1, :1])
    shift = log2_peaks("dpeak-robust-kmeans[rescale=true]", plate)
    shift -= log2_peaks("dpeak-robust-kmeans", plate)
    np.testing.assert_allclose(2 ** shift[0, 0], [0.5, 0.675])


def test_bayes_agrees_with_the_papers_whole_grid(beads_at):
    from scipy.special import softmax
    from scipy.stats import t

    plate = beads_at(np.array([[[10.0, 10.4], [9.0, 11.0]]]))
    prediction = build("dpeak-bayes").fit(Training()).predict(plate)
    grid, pooled = np.arange(6, 14, 1 / 16), np.log2(plate.intensities)
    for barcode, genes in enumerate(zip(plate.high_genes, plate.low_genes, strict=True)):
        x = np.log2(plate.beads(0, barcode))
        peak = t.pdf(x, 3, grid[:, None], 0.15 + 5.3 * 2 ** (-0.75 * grid[:, None]))
        strays = 4 * (np.floor(4 * x)[:, None] == np.floor(4 * pooled)).mean(axis=1)
        joint = softmax(np.log(0.66 * peak[:, None] + 0.33 * peak + 0.01 * strays).sum(axis=-1))
        found = np.log2(prediction.values.loc["W0", list(genes)])
        np.testing.assert_allclose(found, [joint.sum(1) @ grid, joint.sum(0) @ grid], atol=1e-3)
