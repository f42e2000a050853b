import pandas as pd
import pytest

from deconarena import InputError
from deconarena.expression.lineage import BLOOD


def rolled(columns, targets, lineage=BLOOD):
    return lineage.roll_up(pd.DataFrame([columns]), targets).iloc[0].to_dict()


def test_finer_types_add_up_to_their_parents():
    given = {
        "CD4 T": 1,
        "Treg": 2,
        "CD8 T": 4,
        "Monocyte": 8,
        "M1 macrophage": 16,
        "M2 macrophage": 32,
    }
    assert rolled(given, ["CD4 T", "T", "Monocyte"]) == {"CD4 T": 3, "T": 7, "Monocyte": 56}


def test_a_type_that_is_only_partly_covered_is_missing_not_smaller():
    assert rolled({"CD8 T": 1, "Treg": 2, "B": 4}, ["T", "CD4 T", "B", "NK"]) == {"B": 4}


def test_a_total_beside_its_parts_is_not_counted_twice():
    assert rolled({"T": 3, "CD4 T": 1, "CD8 T": 2}, ["T"]) == {"T": 3}


def test_a_user_may_bring_a_tree_of_their_own():
    brain = BLOOD.extended({"Glia": ["Astrocyte", "Microglia"]})
    assert rolled({"Astrocyte": 1, "Microglia": 2}, ["Glia"], brain) == {"Glia": 3}
    with pytest.raises(InputError, match="loop"):
        BLOOD.extended({"a": ["b"], "b": ["a"]})
