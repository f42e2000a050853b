import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena.formats.fingerprint import ROUNDING
from deconarena.formats.store import fingerprint

VALUES = np.random.default_rng(0).lognormal(3, 1, (50, 2_000)).astype(np.float32)


def alike(first, second):
    first, second = fingerprint(first, {}), fingerprint(second, {})
    return first.outline == second.outline and abs(first.sketch - second.sketch) <= ROUNDING


def test_the_last_digit_changes_only_the_exact_checksum():
    rounded = np.nextafter(VALUES, np.float32(np.inf))
    assert fingerprint(VALUES, {}).exact != fingerprint(rounded, {}).exact
    assert alike(VALUES, rounded)


@given(st.integers(0, VALUES.size - 1), st.sampled_from([np.nan, 0.0, 1_000.0]))
def test_one_replaced_value_shows(place, value):
    changed = VALUES.copy()
    changed.flat[place] = value
    assert not alike(VALUES, changed)


@pytest.mark.parametrize(
    "change", [lambda f: f * 1.001, lambda f: f.iloc[::-1], lambda f: f.add_prefix("g")]
)
def test_another_scale_order_or_name_shows(change):
    frame = pd.DataFrame(VALUES)
    assert not alike(frame, change(frame))
