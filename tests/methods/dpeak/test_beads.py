import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deconarena_methods.dpeak.beads import LEGACY_GATE, Beads

cells = st.lists(st.lists(st.integers(1, 2**23 - 1), max_size=12), min_size=1, max_size=5)


@given(cells, st.floats(0, 1))
def test_quantiles_are_numpys_and_nan_without_beads(plate_of, cells, share):
    found = Beads.of(plate_of([cells]), 0).quantiles(np.array([share]))[:, 0]
    expected = [np.quantile(np.log2(cell), share) if cell else np.nan for cell in cells]
    np.testing.assert_allclose(found, expected, atol=1e-9)


@given(cells, st.integers(-3, 40))
def test_search_counts_the_beads_below_a_level(plate_of, cells, level):
    beads = Beads.of(plate_of([cells]), 0)
    found = beads.search(np.full((len(cells), 1), level))[:, 0] - beads.offsets[:-1]
    assert found.tolist() == [sum(bead < 2.0**level for bead in cell) for cell in cells]


def test_chosen_cells_come_well_by_well(plate_of):
    plate = plate_of([[[2], [4, 8], []], [[16], [0, 32], [64]]])
    beads = Beads.of_cells(plate, np.array([1, 0]), np.array([1, 2]))
    assert (beads.values.tolist(), beads.counts.tolist()) == ([5, 6, 2, 3], [1, 1, 2, 0])


def test_a_gate_drops_outliers_but_never_a_whole_cell(plate_of):
    beads = Beads.of(plate_of([[[0, 8, 16, 32768, 40000], [4, 8]]]), 0, LEGACY_GATE)
    assert beads.values.tolist() == [4, 15, 2, 3]
    assert beads.counts.tolist() == [2, 2]
