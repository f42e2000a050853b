"""The genes that a method and its input share, and an answer that says what was missing."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from deconarena import Bulk, Prediction
from deconarena.errors import some
from deconarena.expression.gene_ids import plain_ids
from deconarena.expression.genes import require_genes
from deconarena_methods.fractions.standard.solvers import Floats, Mask

log = logging.getLogger(__name__)

# MuSiC's limit, used for every method: with fewer genes the ids are probably of another kind.
LEAST_SHARE = 0.2
NO_MARKER = "none of this type's marker genes is in the input"
NO_SIGNAL = "the sample expresses none of the method's genes"


@dataclass(frozen=True, eq=False)
class Overlap:
    """An input's values for those of a method's genes that it has.

    Attributes:
        found: for each of the method's genes, whether the input has it.
        values: samples x found genes.
        coverage: for each cell type, the share of its marker genes that were found.
    """

    samples: pd.Index
    found: Mask
    values: Floats
    coverage: Mapping[str, float] = field(default_factory=dict)
    missing: Sequence[str] = ()

    def answer(
        self,
        amounts: Floats,
        cell_types: Sequence[str],
        tables: Mapping[str, pd.DataFrame] | None = None,
        caveat: str = "",
    ) -> Prediction:
        """`amounts` (samples x types) as a prediction. Columns of one name are added up."""
        values = pd.DataFrame(amounts, self.samples, list(cell_types))
        if values.columns.has_duplicates:
            values = values.T.groupby(level=0, sort=False).sum().T
        notes = np.full(values.shape, caveat, dtype=object)
        notes[:, [self.coverage.get(name) == 0 for name in values.columns]] = NO_MARKER
        silent = ~self.values.any(axis=1)
        notes[silent] = NO_SIGNAL
        values.loc[silent] = 0.0
        tables = dict(tables or {})
        if self.coverage:
            tables["coverage"] = pd.DataFrame(dict(self.coverage), self.samples)
            # Tables have a row for each sample, and one copy of the list is enough.
            listed = [" ".join(self.missing)] + [""] * (len(self.samples) - 1)
            tables["coverage"]["missing genes"] = listed
        flags = pd.DataFrame(notes, self.samples, values.columns) if notes.any() else None
        return Prediction(values, flags=flags, tables=tables)


def shared_genes(bulk: Bulk, genes: pd.Index, wanted_by: str, *, renamed: bool = True) -> Overlap:
    """The overlap with a whole transcriptome, of which any input lacks a good deal."""
    least = math.ceil(LEAST_SHARE * min(len(genes), len(bulk.genes)))
    return Overlap(bulk.samples, *_values(bulk, genes, least, wanted_by, renamed))


def marker_genes(
    bulk: Bulk, markers: pd.Series, wanted_by: str, *, renamed: bool = True
) -> Overlap:
    """The overlap with chosen genes. `markers` gives the cell type that each gene stands for."""
    least = max(math.ceil(LEAST_SHARE * len(markers)), markers.nunique())
    found, values = _values(bulk, markers.index, least, wanted_by, renamed)
    coverage = pd.Series(found).groupby(markers.to_numpy(), sort=False).mean()
    missing = markers.index[~found].tolist()
    if missing:
        log.warning(
            "%d of the %d genes of %s are not in the input (%s); %s keeps %.0f%% of its markers, "
            "the fewest. The coverage table lists them all",
            *(len(missing), len(markers), wanted_by, some(missing)),
            *(coverage.idxmin(), 100 * coverage.min()),
        )
    return Overlap(bulk.samples, found, values, coverage.to_dict(), missing)


def _values(
    bulk: Bulk, genes: pd.Index, least: int, wanted_by: str, renamed: bool
) -> tuple[Mask, Floats]:
    """`renamed` says whether a gene may be found under a past or later symbol."""
    columns = require_genes(genes, bulk.genes, minimum=least, wanted_by=wanted_by)
    found = columns >= 0
    if not renamed:
        found &= plain_ids(genes).str.upper() == plain_ids(bulk.genes[columns]).str.upper()
    return found, np.asarray(bulk.values[:, columns[found]], dtype=np.float64)
