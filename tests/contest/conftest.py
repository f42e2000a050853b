import os
import random
import secrets

import numpy as np
import pandas as pd
import pytest

from deconarena import Bulk, Cohort, Dataset, Truth, contest
from deconarena.contest import sandbox
from deconarena.contest.folders import open_sealed

TYPES = ["A", "B", "C"]


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    """The contest's secret draws, made the same in every run."""
    monkeypatch.setattr(secrets, "randbits", random.Random(0).getrandbits)


@pytest.fixture(scope="session")
def bubblewrap():
    if why := sandbox.trouble():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.fixture(scope="session")
def patients():
    """Two samples of each of 40 patients. Gene `A` is 100 times the fraction of type `A`."""
    generator = np.random.default_rng(0)
    fractions = generator.dirichlet([4, 3, 2], 80)
    ids = pd.Index([f"biopsy-{number}" for number in range(80)])
    values = np.hstack([100 * fractions, generator.uniform(1, 99, (80, 5))])
    bulk = Bulk(values, ids, pd.Index([*TYPES, *"VWXYZ"]), "linear")
    donors = [f"patient-{number // 2}" for number in range(80)]
    notes = pd.DataFrame({"ward": "oncology"}, ids)
    return Cohort(bulk, Truth(pd.DataFrame(fractions, ids, TYPES), donors, notes))


@pytest.fixture
def cup(tmp_path, patients):
    """`cup(**terms)` creates a contest on the patients, and gives its folder."""

    def cup(name="cup", **terms):
        contest.create(Dataset("clinic", "fractions", lambda: patients), tmp_path / name, **terms)
        return tmp_path / name

    return cup


@pytest.fixture
def guess():
    """`guess(folder, noise)` is a prediction from the kit alone, wrong by about `noise`."""

    def guess(folder, noise=0.0, seed=0):
        exact = pd.read_csv(folder / "kit/inputs/set1.tsv", sep="\t", index_col=0).T[TYPES] / 100
        return exact + np.random.default_rng(seed).normal(0, noise, exact.shape)

    return guess


@pytest.fixture
def truth():
    """`truth(folder, side)` is the sealed truth of a contest's first input with that side."""
    return lambda folder, side: next(iter(open_sealed(folder).truth(side).values()))


@pytest.fixture
def plugin(write):
    """`plugin(top)` writes an exact method, with `top` run at import and `body` in `predict`."""

    def plugin(top="", body="pass", name="entry/entry.py"):
        lines = [
            "import os, sys, time",
            "from pathlib import Path",
            "import pandas as pd",
            "from deconarena import Method, hookimpl",
            top,
            "class Mine:",
            "    def fit(self, train): pass",
            "    def predict(self, bulk):",
            f"        values = bulk.frame()[{TYPES}] / 100",
            f"        {body}",
            "        return values",
            "@hookimpl",
            "def deconarena_methods(): return [Method('mine', 'fractions', Mine)]",
        ]
        return write(name, "\n".join(lines))

    return plugin
