import pytest

from deconarena.tasks.fractions.rules import FractionsRules


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Tumor", "tumour"), (" PBMC", "pbmc"), ("Whole_Blood", "whole blood"), ("Brain", "brain")],
)
def test_a_tissue_is_understood_in_any_spelling(typed, meant):
    assert FractionsRules().read_training({"tissue": typed}).context["tissue"] == meant
