"""Bulk expression in the unit and gene ids that a method wants, for every task that has it."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from deconarena.contract.data import Training
from deconarena.contract.records import Method
from deconarena.expression.bulk import Bulk

log = logging.getLogger(__name__)


def described(bulk: Bulk) -> dict[str, Any]:
    """What `fit` may know of the samples to come."""
    return {"genes": bulk.genes, "gene_kind": bulk.gene_kind, "platform": bulk.platform}


def wanted_ids(method: Method, training: Training) -> str | None:
    """The kind of gene id to give `method`; None to leave ids as they are."""
    if method.gene_ids is not None:
        return None if method.gene_ids == "any" else method.gene_ids
    sources = [*training.references, *(cohort.input for cohort in training.cohorts)]
    return str(sources[0].gene_kind) if sources else "symbol"


def presented(bulk: Bulk, unit: str | None, gene_kind: str | None) -> Bulk:
    """`bulk` with its ids mapped and its unit converted. Probe ids map to nothing, so they stay."""
    if gene_kind not in (None, "probe", bulk.gene_kind) and bulk.gene_kind != "probe":
        from deconarena.expression.genes import map_genes

        bulk = map_genes(bulk, gene_kind)
    return bulk.to(unit)


def tissue_context(options: Mapping[str, Any]) -> dict[str, str]:
    """A user's word for the tissue, if they gave one, spelled as methods expect it."""
    if "tissue" not in options:
        return {}
    word = " ".join(re.split(r"[\s_-]+", str(options["tissue"]).strip().casefold()))
    return {"tissue": _SPELLINGS.get(word, word)}


_SPELLINGS = {"tumor": "tumour", "tumors": "tumour", "tumours": "tumour", "pbmcs": "pbmc"}
#: The options that `read_expression` reads.
EXPRESSION_OPTIONS = frozenset({"unit", "platform", "map", "genes_in", "repeats"})


def read_expression(sources: Sequence[Any], options: Mapping[str, Any]) -> Bulk:
    """A user's tables as one input. `map` is a table that gives their ids' symbols."""
    from deconarena.expression.genes import map_genes
    from deconarena.expression.read import read_bulk

    told = {key: options[key] for key in ("unit", "genes_in", "repeats") if key in options}
    bulk = read_bulk(sources[0] if len(sources) == 1 else list(sources), **told)
    if (platform := options.get("platform", bulk.platform)) != bulk.platform:
        log.info("Its platform is %s, as given, and not %s.", platform, bulk.platform)
        bulk = replace(bulk, platform=platform)
    return map_genes(bulk, None, options["map"]) if "map" in options else bulk
