"""All of SDY67, from a user's own ImmPort download and the flow table of Monaco et al. 2019."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena import Cohort, InputError, Truth, UnmetNeedError
from deconarena.errors import some, unknown_name
from deconarena.expression.read import read_bulk
from deconarena.formats.tables import read_table
from deconarena_datasets.catalogue import file

log = logging.getLogger(__name__)

#: The download's files, less the version numbers in their names.
EXPRESSION = "SDY67_EXP*_RNA_seq*.tsv"
SAMPLES = "SDY67*Subject_2_RNA_sequencing_result.txt"
_COLUMNS = ("Expsample Accession", "Subject Accession", "Study Time Collected")
GATES = {
    "B": ["B Naive", "B Ex", "B NSM", "B SM", "Plasmablasts"],
    "CD4 T": ["T CD4"],
    "CD8 T": ["T CD8"],
    "NK": ["NK"],
    "Monocyte": ["Monocytes C", "Monocytes I", "Monocytes NC"],
    "DC": ["mDCs", "pDCs"],
}
_SHEET = "SDY67 (Zimmerman)"


def sdy67(*, folder: str | None = None, missing: str = "keep") -> Cohort:
    """The samples with expression and any flow value, grouped by subject.

    Args:
        folder: the download; by default `sdy67` in the folder that DECONARENA_DATA names.
        missing: `keep` leaves unmeasured types missing. `zero` fills them in as the NNICE paper
            does, and calls the shortfall from 100% `Other`.
    """
    if missing not in ("keep", "zero"):
        raise unknown_name("value of missing", missing, ("keep", "zero"))
    place = Path(folder or Path(os.environ.get("DECONARENA_DATA", "")) / "sdy67").expanduser()
    tables, sheets = sorted(place.rglob(EXPRESSION)), sorted(place.rglob(SAMPLES))
    if not tables or not sheets:
        raise UnmetNeedError(
            f"{place}: has no {SAMPLES if tables else EXPRESSION}. Download the RNA-seq results of "
            "study SDY67 from immport.org (it needs an account), and give sdy67[folder=PATH]."
        )
    bulk = read_bulk(tables)
    visits = read_table(sheets[-1], numeric=False, ids=False, columns=_COLUMNS).drop_duplicates()
    visits = visits.set_axis(["sample", "subject", "day"], axis=1).set_index("sample")
    if visits.index.has_duplicates:
        twice = some(visits.index[visits.index.duplicated()])
        raise InputError(f"{sheets[-1]}: gives {twice} more than one subject or day")
    visits = visits.reindex(bulk.samples)
    keys = visits["subject"] + "_" + visits["day"].str.replace(r"\.0*$", "", regex=True)
    truth = flow_fractions().reindex(keys).set_axis(bulk.samples)
    rows = np.flatnonzero(truth.notna().any(axis=1))
    if not len(rows):
        raise InputError(
            f"{sheets[-1]}: links none of the samples ({some(bulk.samples, 3)}) to a subject and "
            "day with flow values. Expected accessions such as ES740463 and SUB113453."
        )
    truth, subjects = truth.iloc[rows], visits["subject"].to_numpy(str)[rows]
    log.info(
        "SDY67: %d of %d samples have flow values, from %d subjects; %d have every type.",
        *(len(rows), len(visits), len(set(subjects)), truth.notna().all(axis=1).sum()),
    )
    if missing == "zero":
        truth = zero_filled(truth)
    context = {"tissue": "pbmc", "renormalise": False}
    return Cohort(
        replace(bulk.take(rows), platform="rna-seq"), Truth(truth, subjects, None, context)
    )


def flow_fractions() -> pd.DataFrame:
    """`SUBJECT_day` x types for the whole study. A type with an unmeasured gate is missing."""
    flow = read_table(file("monaco/mmc7.xlsx").fetch(), part=_SHEET)
    sums = {name: flow[gates].sum(axis=1, skipna=False) for name, gates in GATES.items()}
    return pd.DataFrame(sums) / 100


def zero_filled(truth: pd.DataFrame) -> pd.DataFrame:
    """The paper's six types, each row made to sum to one."""
    filled = truth.fillna(0.0)
    filled["Myeloid"] = filled.pop("Monocyte") + filled.pop("DC")
    filled["Other"] = (1 - filled.sum(axis=1)).clip(lower=0)
    return filled.div(filled.sum(axis=1), axis=0)
