import numpy as np
import pytest
from scipy.stats import t

from deconarena import Training, build
from deconarena.tasks.dpeak.metrics import measure
from deconarena.tasks.dpeak.simulate import simulate_plate
from deconarena_methods.dpeak.beads import Beads
from deconarena_methods.dpeak.plate_bayes.noise import learn_noise


def predict(plate, name="plate-bayes"):
    return build(name).fit(Training()).predict(plate)


def squared_error(simulated, name):
    return (np.log2(predict(simulated.plate, name).values / simulated.exact) ** 2).to_numpy().mean()


@pytest.fixture(scope="module")
def simulated():
    return simulate_plate(wells=96, barcodes=150, seed=21)


def steady(wells, seed=0):
    """Levels that barely vary, so that the prior is as firm as it gets."""
    rng = np.random.default_rng(seed)
    return rng.uniform(8, 12, (40, 2)) + rng.normal(0, 0.02, (wells, 40, 2))


@pytest.mark.parametrize(
    "settings",
    [
        {"wells": 60},
        {"wells": 10},
        {"wells": 60, "noise": "skewed"},
        {"wells": 60, "correlated": False},
    ],
)
def test_it_halves_the_second_places_error(settings):
    simulated = simulate_plate(barcodes=150, seed=20, **settings)
    assert squared_error(simulated, "plate-bayes") < squared_error(simulated, "dpeak-gmm") / 2


def test_standard_errors_cover_the_truth(simulated):
    prediction = predict(simulated.plate)
    distance = ((prediction.values - simulated.exact) / prediction.errors).abs().to_numpy()
    assert 0.91 < (distance < 1.96).mean() < 0.97
    assert 0.62 < (distance < 1).mean() < 0.74


def test_wells_look_no_more_alike_than_they_are(simulated):
    truth, values = simulated.cohort("exact").truth, predict(simulated.plate).values
    found, real = measure(truth, values), measure(truth, simulated.exact)
    assert found["replicate_spearman"] <= real["replicate_spearman"]
    assert found["replicate_mad"] >= real["replicate_mad"]
    spread = [
        np.log2(frame.div(frame.median(1), axis=0)).std() for frame in (values, simulated.exact)
    ]
    assert (spread[0] / spread[1]).median() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("wells", [4, 10, 60])
@pytest.mark.parametrize(
    ("usual", "knocked"),
    [
        ((11, 9), (11, 8)),
        ((11, 9), (11, 5.5)),
        ((9, 11), (9, 9)),  # Into the other gene's peak,
        ((11, 9), (9, 9)),
        ((9, 11), (9, 7)),  # past it,
        ((11, 9), (7, 9)),
        ((10, 10), (10, 8.5)),  # and out of it.
        ((10, 10), (8.5, 10)),
    ],
)
def test_a_knock_down_in_one_well_survives_a_firm_prior(
    wells, usual, knocked, beads_at, log2_peaks
):
    levels = steady(wells)
    levels[:, 0], levels[1, 0] = usual, knocked
    peaks = log2_peaks("plate-bayes", beads_at(levels))
    np.testing.assert_allclose(peaks[1, 0], knocked, atol=0.25)


@pytest.mark.parametrize("treated", [3, 5, 8])
def test_a_knock_down_in_many_wells_is_not_taken_for_contamination(treated, beads_at, log2_peaks):
    levels = steady(10)
    levels[:, 0], levels[:treated, 0, 1] = 11, 7.5
    peaks = log2_peaks("plate-bayes", beads_at(levels))
    np.testing.assert_allclose(peaks[:, 0], levels[:, 0], atol=0.3)


@pytest.mark.parametrize(("low", "third", "wells"), [(11.3, 11, 20), (11.3, 20, 90), (9.3, 16, 20)])
def test_a_third_population_is_not_taken_for_the_low_gene(low, third, wells, plate_of, log2_peaks):
    rng = np.random.default_rng(0)
    levels = np.repeat([11, low, 6.5], [50, 25, third])
    plate = plate_of([[2 ** rng.normal(levels, 0.25)] for _ in range(wells)])
    assert np.abs(log2_peaks("plate-bayes", plate) - [11, low]).max() < 0.7  # The cloud is 3 away.


def test_a_dark_well_and_an_empty_one_leave_the_others_alone(beads_at, log2_peaks):
    levels, sizes = steady(30), np.tile([56, 28], (30, 40, 1))
    levels[-1], sizes[-2] = 3, 0
    plate = beads_at(levels, sizes)
    peaks, without = (log2_peaks("plate-bayes", p)[:28] for p in (plate, plate.take(range(28))))
    assert np.abs(peaks - levels[:28]).mean() < 1.15 * np.abs(without - levels[:28]).mean()


def test_the_order_of_wells_does_not_matter(simulated):
    plate = simulated.plate
    backwards = predict(plate.take(np.arange(96)[::-1])).values
    np.testing.assert_allclose(backwards.loc[plate.samples], predict(plate).values, rtol=1e-3)


@pytest.mark.parametrize("width", [0.15, 0.35])
def test_the_noise_is_learned_from_the_beads(width, plate_of):
    rng = np.random.default_rng(0)
    levels = np.repeat([12.0, 8.0], [56, 28])
    plate = plate_of([[2 ** (levels + width * rng.standard_t(5, 84)) for _ in range(200)]])
    noise = learn_noise(Beads.of(plate, 0), np.tile([12.0, 8.0], (200, 1)))
    robust_sd = width * t.ppf(0.75, 5) / 0.6745
    np.testing.assert_allclose(noise.widths[[8, 12]], robust_sd, rtol=0.05)
