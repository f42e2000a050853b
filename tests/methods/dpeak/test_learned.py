import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from deconarena import InputError, Model, Training, build
from deconarena.tasks.dpeak.simulate import simulate_plate
from deconarena_methods.dpeak.features import forest_features, percentile_features
from deconarena_methods.dpeak.tree_sum import from_boosting, from_forest, tree_sum


@pytest.mark.parametrize(
    "name", ["dpeak-forest", "dpeak-boosted[trees=40]", "dpeak-unet[steps=120]"]
)
def test_a_saved_model_separates_the_genes_of_a_new_plate(name, tmp_path, plate_of):
    train = simulate_plate(wells=6, barcodes=400, seed=1).cohort("exact")
    test = simulate_plate(wells=8, barcodes=40, seed=2)
    model = build(name).fit(Training([train]))
    model.save(tmp_path / "model")
    values = Model.load(tmp_path / "model").predict(test.plate).values
    assert values.equals(model.predict(test.plate).values)
    # Giving both genes the cell's median leaves a mean squared error of about 2.
    assert (np.log2(values / test.exact).to_numpy() ** 2).mean() < 0.2
    sparse = model.predict(plate_of([[[], [900] * 30], [[], []]])).values
    assert sparse.notna().to_numpy().tolist() == [[False, True, False, True], [False] * 4]


def test_the_entries_have_their_published_number_of_features():
    plate = simulate_plate(wells=2, barcodes=3).plate
    assert forest_features(plate)[0].shape == (2, 3, 60)
    assert percentile_features(plate)[0].shape == (2, 3, 105)


@pytest.mark.parametrize(
    ("model", "export"),
    [
        (RandomForestRegressor(3, random_state=0), from_forest),
        (HistGradientBoostingRegressor(max_iter=5), from_boosting),
    ],
)
def test_exported_trees_predict_what_scikit_learn_does(model, export):
    rows = np.random.default_rng(0).random((400, 4), np.float32)
    model.fit(rows[:200], 3 + rows[:200, 0] * rows[:200, 2])
    np.testing.assert_allclose(tree_sum(export(model), rows), model.predict(rows))


@pytest.mark.parametrize("root", [[1, 9, 0], [1, 0, 0], [1, 2, 4], [1, 2, -1], [1, np.nan, 0]])
def test_a_damaged_tree_is_refused(root):
    tree = np.array([[*root, 0.5, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 2]], float)
    with pytest.raises(InputError, match="damaged"):
        tree_sum([tree], np.ones((1, 4), np.float32))


@pytest.mark.parametrize(
    "name", ["dpeak-forest[trees=0]", "dpeak-boosted[cells=0]", "dpeak-unet[steps=-1]"]
)
def test_a_size_below_one_is_refused(name):
    with pytest.raises(InputError, match="at least"):
        build(name)
