import os
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from deconarena import Bulk, Reference, Training, build
from deconarena.contract.registry import Registry

# Names that R, a shell or a spreadsheet would change.
TYPES = ["CD4+ T (naïve)", "1st type", "NA"]
SAMPLES = ["007", "a b-c", "$(touch hacked); 'x'", "NA", "TRUE"]


@pytest.fixture(scope="session")
def mixed():
    """A reference, exact mixtures of its types' profiles, and their fractions."""
    random = np.random.default_rng(0)
    profiles = random.poisson(random.gamma(0.5, 20, (3, 60))) + 1.0
    genes = pd.Index(["007", "HLA-A", "NA", *(f"G{number}" for number in range(57))])
    labels, donors = np.repeat(TYPES, 4), np.tile(["Mrs A", "Mr B"], 6)
    reference = Reference(csr_array(profiles.repeat(4, axis=0)), genes, labels, donors)
    truth = pd.DataFrame(random.dirichlet([2] * 3, len(SAMPLES)), SAMPLES, TYPES)
    bulk = Bulk(truth.to_numpy() @ profiles, truth.index, genes, "counts", platform="umi")
    return Training(references=[reference]), bulk, truth


@pytest.fixture
def declared(write):
    """`declared(toml)` builds the method `mine` from the other lines of its table."""

    def declared(lines, spec="mine"):
        with Registry([write("mine.toml", '[[method]]\nname = "mine"\n' + lines)]).active():
            return build(spec)

    return declared


@pytest.fixture(scope="session")
def rscript():
    if not shutil.which("Rscript"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs R, with its package nnls")
