"""The `inspect` command: what a single-cell reference holds, and what the quality filter keeps."""

import logging
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.expression.cells import read_reference
from deconarena.expression.quality import Thresholds, measure
from deconarena.expression.reference import Reference
from deconarena.expression.sctransform import MIN_CELLS, MIN_GENES, rank_genes
from deconarena.formats.atomic import replacing
from deconarena.formats.tables import check_writable, write_table
from deconarena.tasks.fractions.partition import spread

log = logging.getLogger(__name__)

#: Cells on the map, at most and at least, and the genes and principal components it is made from.
MAPPED_CELLS = 4000
FEWEST_MAPPED = 20
MAPPED_GENES = 2000
COMPONENTS = 30


def inspect(
    reference: Any,
    out: str | Path | None = None,
    *,
    labels: Any = None,
    donors: Any = None,
    min_genes: int | None = None,
    max_genes: int | None = None,
    max_mito: float | None = None,
    umap: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """For each cell type, its cells before and after the quality filter and their medians.

    With `out`, that folder gets `quality.png`, `umap.png` (or `pca.png`), `cells.tsv` with each
    cell's measures, and `genes.tsv` with the SCTransform ranking.
    """
    thresholds = Thresholds(min_genes, max_genes, max_mito)
    if out is not None:
        check_writable(Path(out) / "cells.tsv")
    cells = read_reference(reference, labels=labels, donors=donors, otherwise="unlabelled")
    measures = measure(cells)
    thresholds = thresholds.settled(measures)
    measures["kept"] = thresholds.passes(measures)
    if cells.donors is not None:
        measures.insert(1, "donor", cells.donors)
    if not measures["mito"].any():
        log.info("No gene is named as mitochondrial (MT-...), so that threshold removes nothing.")
    if out is not None:
        _write(cells, measures, thresholds, Path(out), umap, seed)
    before, after = (part.groupby("cell_type") for part in (measures, measures[measures["kept"]]))
    summary = before["kept"].agg(cells="size", kept="sum")
    if cells.donors is not None:
        summary["donors"] = after["donor"].nunique().reindex(summary.index, fill_value=0)
    return summary.join(after[["genes", "counts", "mito"]].median().add_prefix("median_"))


def _write(
    cells: Reference,
    measures: pd.DataFrame,
    thresholds: Thresholds,
    folder: Path,
    umap: bool,
    seed: int,
) -> None:
    from deconarena.tasks.fractions.cell_plots import map_figure, quality_figure

    write_table(measures.rename_axis("cell"), folder / "cells.tsv")
    figures = {"quality": quality_figure(measures, thresholds)}
    kept = cells.take(np.flatnonzero(measures["kept"]))
    detected = np.bincount(kept.counts.indices, kept.counts.data > 0)
    if len(kept.labels) < FEWEST_MAPPED or (detected >= MIN_CELLS).sum() < MIN_GENES:
        log.warning("Too few cells or genes pass the filter to rank genes and draw a map.")
    else:
        ranking = rank_genes(kept.counts, kept.genes, seed=seed)
        write_table(ranking, folder / "genes.tsv")
        if umap and find_spec("umap") is None:
            log.warning('The map shows PCA. For a UMAP: pip install "deconarena[umap]"')
            umap = False
        # Every type keeps its share of the map.
        shown = kept.take(np.argsort(spread(kept, np.random.default_rng(seed)))[:MAPPED_CELLS])
        places = _embedding(shown, ranking.index[:MAPPED_GENES], umap, seed)
        kind = "UMAP" if umap else "PCA"
        figures[kind.lower()] = map_figure(places, shown.labels, kind)
    for name, figure in figures.items():
        with replacing(folder / f"{name}.png") as draft:
            figure.savefig(draft, dpi=130)
    log.info("Wrote the plots and tables to %s.", folder)


def _embedding(cells: Reference, genes: pd.Index, umap: bool, seed: int) -> Any:
    """Cells x 2, from the principal components of the variable genes' log counts."""
    from sklearn.decomposition import PCA

    totals = np.asarray(cells.counts.sum(axis=1)).reshape(-1, 1)
    chosen = cells.counts[:, cells.genes.get_indexer(genes)].toarray()
    logs = np.log1p(chosen * (np.median(totals) / totals))
    scores = PCA(min(COMPONENTS, min(logs.shape) - 1), random_state=seed).fit_transform(logs)
    if not umap:
        return scores[:, :2]
    log.info("Drawing the UMAP, which umap-learn takes a while to compile; --no-umap draws PCA.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of its own optional extras, and of the fixed seed
        from sklearn.metrics import pairwise_distances

        mapper = import_module("umap").UMAP(
            metric="precomputed", min_dist=0.3, n_epochs=200, random_state=seed
        )
        return mapper.fit_transform(pairwise_distances(scores))
