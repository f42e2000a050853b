"""The public tables of human genes, each downloaded on first use and parsed once."""

import logging
from functools import cache

import pandas as pd

from deconarena.errors import UnmetNeedError
from deconarena.formats.downloads import Download, parsed

log = logging.getLogger(__name__)

_GITHUB = "https://raw.githubusercontent.com"
HUMAN_IDS = Download(
    "genes/grch38.rda",
    f"{_GITHUB}/stephenturner/annotables/d2e86c7e2ca024d332e0b77db208ae685f59a527/data/grch38.rda",
    "3bc604e67fb1ae4fd51c47612c7dc38f936dd889905724803290e5ff39634c45",
    "GPL-3",
)
HUMAN_LENGTHS = Download(
    "genes/human_lengths.rda",
    f"{_GITHUB}/favilaco/deconv_matching_bulk_scnRNA/c353e025979a7a122078a324585d1980301bc5f7"
    "/human_lengths.rda",
    "5c7520f5d74a9f18dc9f33d3f2ab5cbcdcf2abaac68c37fa6b64cfed5cb13931",
    "BSD-3-Clause",
)
HGNC = Download(
    "genes/HGNC_genenames_20170418.txt.gz",
    f"{_GITHUB}/federicomarini/quantiseqr/595ad14dd44d08a3f6cdb258632f26fa3f9f4df1"
    "/inst/extdata/HGNC_genenames_20170418.txt.gz",
    "7bc6bd20dc57a696ca22dc603ef7f046c45e3e72ab591cea8857268dfb4f6b7e",
    "GPL-3 package; no notice of its own",
)
TABLES = (HUMAN_IDS, HUMAN_LENGTHS, HGNC)
#: The names of chromosomes (1 to 22, X, Y, MT) are this short, and those of patches longer.
_CHROMOSOME_NAME = 2


@cache
def human_ids() -> pd.DataFrame:
    """GRCh38 ids in the columns `ensembl`, `entrez` and `symbol`, "" where there is none.

    Ids repeat. Genes on the chromosomes come before their copies on patches.
    """
    return parsed("human-ids", [HUMAN_IDS], _parse_ids)


@cache
def gene_lengths() -> pd.Series:
    """The length in bases of 19,098 human genes, by symbol."""
    return parsed("human-lengths", [HUMAN_LENGTHS], _parse_lengths)["length"]


@cache
def symbol_history() -> pd.Series:
    """The HGNC id of each present or unambiguous past human symbol, by upper-case symbol.

    Empty when the tables can be neither found nor downloaded.
    """
    try:
        return parsed("symbol-history", [HGNC, HUMAN_IDS], _parse_history)["gene"]
    except UnmetNeedError as error:
        log.warning("Renamed gene symbols are not matched: %s", error)
        return pd.Series(dtype=object)


def _parse_ids() -> pd.DataFrame:
    from deconarena.formats.tables import read_table

    wanted = ["ensgene", "entrez", "symbol", "chr"]
    table = read_table(HUMAN_IDS.fetch(), numeric=False, ids=False, columns=wanted).fillna("")
    on_patch = table.pop("chr").str.len() > _CHROMOSOME_NAME
    table = table.iloc[on_patch.argsort(kind="stable")].reset_index(drop=True)
    return table.rename(columns={"ensgene": "ensembl"})


def _parse_lengths() -> pd.DataFrame:
    from deconarena.formats.r_data import read_r

    lengths = read_r(HUMAN_LENGTHS.fetch())["human_lengths"]
    return lengths[~lengths.index.duplicated()].astype(float).to_frame("length")


def _parse_history() -> pd.DataFrame:
    from deconarena.formats.tables import read_table

    wanted = ["Status", "ApprovedSymbol", "PreviousSymbols", "EnsemblGeneID"]
    hgnc = read_table(HGNC.fetch(), numeric=False, columns=wanted)
    hgnc = hgnc[hgnc["Status"] == "Approved"]

    def unambiguous(names: pd.Series) -> pd.Series:
        names = names.dropna().str.upper().drop_duplicates(keep=False)
        return pd.Series(names.index, index=names.to_numpy())

    # Symbols given since the HGNC table was made, such as SEPTIN9, are tied to it by Ensembl id.
    ids = human_ids()
    by_ensembl = unambiguous(hgnc["EnsemblGeneID"])
    present = pd.Series(ids["ensembl"].map(by_ensembl).array, index=ids["symbol"].str.upper().array)
    past = unambiguous(hgnc["PreviousSymbols"].str.split("|").explode())
    genes = pd.concat([present.dropna(), unambiguous(hgnc["ApprovedSymbol"]), past])
    return genes[~genes.index.duplicated() & (genes.index != "")].to_frame("gene")
