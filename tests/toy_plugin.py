"""The head of the throwaway plugins that tests write: small cohorts, and a base for methods.

Gene `A` is 100 times the fraction of type `A`, and so on, so a method can be exactly right.
"""

from functools import partial

import numpy as np
import pandas as pd

from deconarena import Bulk, Cohort, Dataset, Method, Suite, Truth, hookimpl

TYPES = ["A", "B", "C"]
STUDIES = ["one", "two", "three"]


def cohort(study, samples=12, shift=0.0):
    generator = np.random.default_rng(STUDIES.index(study))
    fractions = generator.dirichlet([4, 3, 2], samples)
    ids = pd.Index([f"{study}-{number}" for number in range(samples)])
    values = np.hstack([100 * fractions + shift, generator.uniform(1, 99, (samples, 5))])
    bulk = Bulk(values, ids, pd.Index([*TYPES, *"VWXYZ"]), "linear")
    donors = [f"{study}-donor{number // 2}" for number in range(samples)]
    return Cohort(bulk, Truth(pd.DataFrame(fractions, ids, TYPES), donors))


class Exact:
    declared = {}  # noqa: RUF012

    def fit(self, train):
        self.types = train.cell_types

    def predict(self, bulk):
        return bulk.frame()[self.types] / 100


@hookimpl
def deconarena_methods():
    classes = [c for c in globals().values() if isinstance(c, type) and issubclass(c, Exact)]
    return [Method(c.__name__.lower(), "fractions", c, **c.declared) for c in classes]


@hookimpl
def deconarena_datasets():
    return [Dataset(study, "fractions", partial(cohort, study), study=study) for study in STUDIES]


@hookimpl
def deconarena_suites():
    return [
        Suite("toy", STUDIES[:1], pool=STUDIES),
        Suite("toy-all", STUDIES, pool=STUDIES),
        Suite("toy-cv", STUDIES[:1], protocol="cv", folds=3),
        Suite("toy-pairs", STUDIES[:2], protocol="pairwise"),
    ]
