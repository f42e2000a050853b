import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from deconarena import Bulk, InputError
from deconarena.formats import store
from deconarena.formats.atomic import replacing

leaves = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(leaves, inner),
    max_leaves=8,
)


@given(values)
def test_plain_values_come_back_equal(tmp_path, value):
    store.save(value, tmp_path / "v")
    assert store.load(tmp_path / "v") == value


def test_labelled_and_sparse_data_come_back_with_the_same_digest(tmp_path):
    factors = pd.DataFrame({"site": ["a", None], "age": [3, 4]}, ["007", "NA"])
    bulk = Bulk(
        np.arange(6.0).reshape(3, 2).T, factors.index, ["x", "y", "z"], "tpm", factors=factors
    )
    value = {"bulk": bulk, "cells": csr_array(np.eye(3)), "labels": np.array(["B", "NK"])}
    store.save(value, tmp_path / "v")
    again = store.load(tmp_path / "v")
    pd.testing.assert_frame_equal(again["bulk"].frame(), bulk.frame())
    pd.testing.assert_frame_equal(again["bulk"].factors, factors)
    assert (again["cells"] != value["cells"]).nnz == 0
    assert store.digest(again) == store.digest(value)
    again["bulk"].values[0, 0] += 1e-9
    assert store.digest(again) != store.digest(value)


@pytest.mark.parametrize(
    ("structure", "version", "message"),
    [
        (["record", "Popen", {"args": "true"}], "1", "no loaded plugin defines"),
        (["sparse", [["array", 0], ["array", 0], ["array", 1]], [1, 1]], "1", "cannot be opened"),
        (["unheard of"], "1", "damaged"),
        (1, "2", "needs a newer deconarena"),
    ],
)
def test_a_forged_or_newer_file_is_refused(tmp_path, structure, version, message):
    text = np.frombuffer(json.dumps(structure).encode(), np.uint8)
    arrays = {"structure": text, "0": np.array([99]), "1": np.array([0, 1])}
    safetensors.numpy.save_file(arrays, tmp_path / "v", {"deconarena": version})
    with pytest.raises(InputError, match=message):
        store.load(tmp_path / "v")


def test_a_failed_write_leaves_the_old_file_and_no_draft(write, tmp_path):
    path = write("kept.txt", "old")

    def fail():
        with replacing(path) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.txt", "old")]
