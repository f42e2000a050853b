from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena import InputError
from deconarena.contract.settings import call, parse


def test_values_take_their_natural_types():
    spec = parse("m[ a=1, b=-.5e1,c=True,d=none,e=007,f='x,y|z',g=inner[p=1,q=2],h=C:/a b's.tsv ]")
    assert spec.settings == {
        "a": 1,
        "b": -5.0,
        "c": True,
        "d": None,
        "e": "007",
        "f": "x,y|z",
        "g": "inner[p=1,q=2]",
        "h": "C:/a b's.tsv",
    }


def test_a_grid_has_every_combination():
    points = [str(point) for point in parse("m[a=1|2,b=x|y]").candidates()]
    assert points == ["m[a=1,b=x]", "m[a=1,b=y]", "m[a=2,b=x]", "m[a=2,b=y]"]


@pytest.mark.parametrize(
    "text", ["", "[a=1]", "m[a]", "m[a=1", "m[a=1,a=2]", "m[a='x]", "m[a=1]]", "m[a=1|]"]
)
def test_malformed_names_are_refused(text):
    with pytest.raises(InputError):
        parse(text)


@given(
    st.dictionaries(
        st.from_regex("[a-z]{1,5}", fullmatch=True),
        st.integers(-(10**9), 10**9)
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.booleans(),
    )
)
def test_written_settings_read_back(settings):
    inner = ",".join(f"{key}={value}" for key, value in settings.items())
    assert parse(f"m[{inner}]").settings == settings


@given(st.text("ab1=,|[]'\" .", max_size=14))
def test_any_text_is_refused_or_parses_to_a_stable_form(text):
    spec = None
    with suppress(InputError):
        spec = parse(f"m[{text}]")
    assert spec is None or parse(str(spec)) == spec


def test_a_constructor_gets_the_seed_only_if_it_takes_one_and_wrong_settings_are_named():
    def seeded(markers: int = 5, seed: int = 0):
        return markers, seed

    assert call(seeded, {"markers": 2}, "m", seed=7) == (2, 7)
    assert call(lambda: "none", {}, "m", seed=7) == "none"
    with pytest.raises(InputError, match='Did you mean "markers"'):
        call(seeded, {"marker": 2}, "m")
    with pytest.raises(InputError, match="expected a number"):
        call(seeded, {"markers": "many"}, "m")
