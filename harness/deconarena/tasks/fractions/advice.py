"""Which fractions method to start with, by what a user has."""

from deconarena.contract.data import Training
from deconarena.contract.rules import Advice
from deconarena.errors import InputError
from deconarena.expression.bulk import Bulk
from deconarena.expression.scans import Scans
from deconarena.tasks.presenting import presented

_BLOOD = ("pbmc", "whole blood")
#: Textbook markers of cells that blood lacks. A dissociated tumour has lost its stroma.
_SOLID_TISSUES = {
    "stroma": ["COL1A2", "COL3A1", "DCN", "LUM"],
    "epithelium": ["KRT8", "KRT18", "KRT19", "EPCAM"],
    "melanocytes": ["PMEL", "MLANA", "TYR", "SOX10"],
    "glia": ["GFAP", "PLP1", "AQP4", "PTPRZ1"],
}
_CD45 = "PTPRC"
#: Their ratio to CD45, which all white cells have. Arrays' background stays below this.
_SOLID = 0.1


def advice(input: Bulk | Scans, training: Training) -> Advice:
    """The methods in order of preference. Those that cannot run on the input are passed over."""
    tissue = training.context.get("tissue")
    ratios = _solid_markers(input) if tissue is None and isinstance(input, Bulk) else []
    solid = any(ratio > _SOLID for ratio in ratios)
    preferred, against = {}, {}
    if training.references:
        preferred["anchored"] = "learns your reference's types, and gives intervals"
    elif training.cohorts:
        preferred["cellpred"] = "learns from your labelled samples"
    elif tissue in (None, *_BLOOD) and not solid:
        preferred["anchored"] = "its built-in model of human blood fits these samples"
    else:
        against["anchored"] = "its built-in model is of blood; other tissue needs --reference"
    preferred["quantiseq"] = "immune cells as shares of the whole sample, and the rest as Other"
    if tissue is None:
        preferred["quantiseq"] += ". For tumours, add --tissue tumour"
    kind = "raw arrays"
    if isinstance(input, Bulk):
        kind = f"{len(input.genes):,} genes ({input.gene_kind}), {input.platform}, {input.unit}"
    seen = "solid tissue, by its markers" if solid else tissue or "tissue not given"
    return Advice(f"{len(input.samples):,} samples, {kind}; {seen}", preferred, against, trial=True)


def _solid_markers(bulk: Bulk) -> list[float]:
    """Each kind of solid tissue's markers over CD45, in the median sample."""
    try:
        frame = presented(bulk, "linear", "symbol").frame()
    except InputError:  # Its ids cannot be mapped to symbols.
        return []
    if _CD45 not in frame:
        return []
    return [
        float((found.median(axis=1) / frame[[_CD45]].mean(axis=1)).median())
        for genes in _SOLID_TISSUES.values()
        if not (found := frame.loc[:, frame.columns.isin(genes)]).empty
    ]
