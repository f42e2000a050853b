import numpy as np
import pytest

from deconarena import build
from deconarena_datasets.tissue import deconarena_datasets, mixtures

PLAIN = "cellpred[probes=50,scale=linear,normalise=none,weighted=false,bounded=false]"

pytestmark = pytest.mark.usefixtures("shared")


def points_of_error(method, splits):
    errors = [
        build(method).fit(split.train).predict(split.test.input).values - split.test.truth.values
        for split in splits
    ]
    return 100 * np.abs(np.vstack(errors)).mean()


@pytest.mark.parametrize(("load", "count"), [(mixtures.shenorr_mix, 14), (mixtures.maqc, 4)])
def test_a_composition_is_held_out_with_all_its_replicates(load, count):
    splits = load()
    assert len(splits) == count
    for split in splits:
        held_out, trained = split.test.truth.values, split.train.cohorts[0].truth.values
        assert (len(held_out), len(trained)) == (3, 3 * count - 3)
        assert (trained - held_out.iloc[0]).abs().max(axis=1).min() > 0.01


def test_gong_has_replicates_on_both_sides_and_so_is_not_ranked():
    assert [dataset.name for dataset in deconarena_datasets() if not dataset.ranked] == ["gong_mix"]
    assert points_of_error(PLAIN, mixtures.gong_mix()) == pytest.approx(1.3, abs=0.05)


def test_the_plain_model_has_the_error_of_an_independent_implementation():
    assert points_of_error(PLAIN, mixtures.shenorr_mix()) == pytest.approx(2.5, abs=0.05)


@pytest.mark.parametrize(("load", "plain"), [(mixtures.shenorr_mix, 2.5), (mixtures.maqc, 13.4)])
def test_the_defaults_halve_the_plain_error(load, plain):
    assert points_of_error("cellpred", load()) < plain / 2
