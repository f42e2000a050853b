"""MCP-counter (Becht et al. 2016): the mean log2 expression of each population's markers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Prediction, Train
from deconarena.expression.genes import detect_kind
from deconarena.formats.tables import read_table
from deconarena.tasks.presenting import presented
from deconarena_datasets.catalogue import file
from deconarena_methods.fractions.standard import vocabulary
from deconarena_methods.fractions.standard.overlap import marker_genes
from deconarena_methods.fractions.standard.signature import Source, describe

ID_COLUMNS = {"symbol": "HUGO symbols", "ensembl": "ENSEMBL ID", "entrez": "ENTREZID"}


class MCPCounter:
    """Scores that compare samples within one population, never one population with another.

    Args:
        markers: a table of genes and, in its second column, their populations, in place of the
            authors' human markers.
        renamed: also find genes under their past or later symbols, which the original does not.
    """

    def __init__(self, *, markers: Source = None, renamed: bool = False) -> None:
        self.source, self.renamed = markers, renamed

    def fit(self, train: Train) -> None:
        self.name = "MCP-counter" if self.source is None else describe(self.source)
        if self.source is None:
            self.markers = _published()
            return
        table = read_table(self.source, numeric=False, repeats=True)
        if table.empty or table.iloc[:, 0].isna().any():
            raise InputError(f"{self.name}: each row needs a gene and then its population")
        self.markers = {detect_kind(table.index): table.iloc[:, 0]}

    def predict(self, bulk: Bulk) -> Prediction:
        kind = bulk.gene_kind if bulk.gene_kind in self.markers else next(iter(self.markers))
        markers = self.markers[kind]
        bulk = presented(bulk, "cpm" if bulk.unit == "counts" else None, kind)
        overlap = marker_genes(bulk, markers, self.name, renamed=self.renamed)
        # Logging all the other genes would take most of the time.
        logs = replace(bulk, values=overlap.values, genes=markers.index[overlap.found]).to("log2")
        codes, populations = pd.factorize(markers[overlap.found])
        members = np.eye(len(populations))[codes]
        return overlap.answer(logs.values @ members / members.sum(axis=0), populations)


def _published() -> dict[str, pd.Series]:
    """For each kind of gene id, the population of each marker."""
    genes = pd.read_csv(file("signatures/mcp_counter/genes.txt").fetch(), sep="\t", dtype=str)
    probes = file("signatures/mcp_counter/probesets.txt").fetch()
    markers = {
        kind: genes.dropna(subset=column).set_index(column)["Cell population"]
        for kind, column in ID_COLUMNS.items()
    }
    markers["probe"] = pd.read_csv(probes, sep="\t", header=None, index_col=0)[1]
    return {kind: names.map(vocabulary.MCP_COUNTER) for kind, names in markers.items()}
