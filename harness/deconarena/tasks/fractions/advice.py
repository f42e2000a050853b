"""Which fractions method to start with, by what a user has."""

from deconarena.contract.data import Training
from deconarena.contract.rules import Advice
from deconarena.expression.bulk import Bulk
from deconarena.expression.scans import Scans

_BLOOD = ("pbmc", "whole blood")


def advice(input: Bulk | Scans, training: Training) -> Advice:
    """The methods in order of preference. Those that cannot run on the input are passed over."""
    tissue = training.context.get("tissue")
    preferred = {}
    if training.references:
        preferred["anchored"] = "learns your reference's types, and gives intervals"
    elif training.cohorts:
        preferred["cellpred"] = "learns from your labelled samples"
    elif tissue is None or tissue in _BLOOD:
        preferred["anchored"] = "its built-in model of human blood fits these samples"
    preferred["quantiseq"] = "immune cells as shares of the whole sample, and the rest as Other"
    if tissue is None:
        preferred["quantiseq"] += ". For tumours, add --tissue tumour"
    kind = "raw arrays"
    if isinstance(input, Bulk):
        kind = f"{len(input.genes):,} genes ({input.gene_kind}), {input.platform}, {input.unit}"
    summary = f"{len(input.samples):,} samples, {kind}; tissue {tissue or 'not given'}"
    return Advice(summary, preferred, trial=True)
