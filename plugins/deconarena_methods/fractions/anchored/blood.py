"""The built-in model of human blood. Running this module fits it again from the public data:

python -m deconarena_methods.fractions.anchored.blood
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import deconarena
from deconarena.expression.genes import match_genes
from deconarena.formats import store
from deconarena_methods.fractions.anchored.panel import AnchoredPanel
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters
from deconarena_methods.fractions.anchored.refusals import SOLID_GENES

BLOOD_MODEL = Path(__file__).with_name("blood.safetensors")
#: The datasets that it is fitted on, and whose they are. The file's header repeats this.
SOURCES = {
    "sc_zheng_facs": "Zheng et al. 2017",
    "sc_pbmc3k": "10x Genomics; Seurat",
    "sc_pbmc4k": "10x Genomics; SoupX",
    "sorted_blueprint": "BLUEPRINT",
    "sorted_gse118165": "GSE118165",
    "sorted_gse115736": "GSE115736",
    "sorted_abis": "Monaco et al. 2019",
    "sdy67_12": "Zimmermann et al. 2016, ImmPort SDY67",
    "cmipb2020": "CMI-PB",
    "cmipb2021": "CMI-PB",
    "sdy420": "ImmPort SDY420",
    "monaco": "Monaco et al. 2019",
    "finotello": "Finotello et al. 2019",
    "hoek": "Hoek et al. 2015",
    "newman_blood": "Newman et al. 2019",
    "shenorr_blood": "Shen-Orr et al. 2010",
    "linsley": "Linsley et al. 2014",
}
_ID_SOURCES = "Ensembl and Entrez ids from annotables (GRCh38); past symbols from HGNC"


def load() -> dict[str, Any]:
    """The model's `parameters`, `settings`, `panel`, `types`, `studies` and `solid` genes."""
    return dict(store.load(BLOOD_MODEL))


def refit(path: Path) -> None:
    """Fit the model as a benchmark does, but on every source, and write it."""
    model = deconarena.fit("anchored", datasets=list(SOURCES))
    fitted = model.instance
    genes, solid = fitted.panel.genes, pd.Index(np.ravel(SOLID_GENES).tolist())
    parameters: AnchoredParameters = fitted.parameters
    blood = {
        "parameters": parameters.on(np.arange(len(genes)), np.float32),
        "settings": fitted.settings,
        "panel": AnchoredPanel(genes, "symbol", _ids(genes)),
        "solid": AnchoredPanel(solid, "symbol", _ids(solid)),
        "types": fitted.types,
        "studies": model.trained_on,
    }
    store.save(blood, path, {"sources": SOURCES, "genes": _ID_SOURCES})


def _ids(symbols: pd.Index) -> dict[str, pd.Series]:
    """As `AnchoredPanel.ids`. A gene is also found under its earlier and later symbols."""
    from deconarena.expression.gene_tables import human_ids, symbol_history

    table, history, own = human_ids(), symbol_history(), symbols.str.upper()
    current = pd.Index(table["symbol"].unique())
    found = match_genes(symbols, current)
    place_of = pd.Series(np.flatnonzero(found >= 0), current[found[found >= 0]])
    places = table["symbol"].map(place_of)
    ids = {kind: places.set_axis(table[kind].str.upper()) for kind in table}

    by_gene = pd.Series(np.arange(len(own)), own.map(history))
    by_gene = by_gene[by_gene.index.notna() & ~by_gene.index.duplicated()]
    named = [pd.Series(np.arange(len(own)), own), ids["symbol"], history.map(by_gene)]
    ids["symbol"] = pd.concat(named)
    known = {kind: series.dropna().drop("", errors="ignore") for kind, series in ids.items()}
    return {kind: s[~s.index.duplicated()].astype(np.int16) for kind, s in known.items()}


if __name__ == "__main__":
    refit(BLOOD_MODEL)
