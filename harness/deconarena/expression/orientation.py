"""Whether the genes of a table are its rows or its columns, told without any download."""

import re

import pandas as pd

from deconarena.formats.selection import folded

#: Ids of genes, transcripts and probes, and large families of symbols that vertebrates share.
_GENE = re.compile(
    r"^(ENS[A-Z]*[GT]\d{6}|[NX][MR]_\d|ILMN_\d|A_\d+_P\d|FBgn\d|WBGene\d|AT\dG\d{5}|gene[ _.-]?\d"
    r"|.+_[as]t$|(M?RP[LS]|SLC|ZNF|ZFP|TMEM|CCDC|FAM|CCL|CXCL|CCR|IL|KRT|COL|CYP|ATP|RAB|EIF|CD)"
    r"\d+[A-Z]?\d*$|(NDUF|PSM|ABC|HLA-|MT-|GZM|ITG|TNF)[A-Z]+\d*$|(ACTB|GAPDH|B2M|LYZ|MS4A1|NKG7)$)",
    re.I | re.M,
)
_SAMPLE = re.compile(
    r"^(GSM\d|[SED]R[RXS]\d|TCGA-|GTEX-|(sample|patient|subject|donor|mix|s)[ _.-]?\d+$)",
    re.I | re.M,
)
#: The families above make up over a tenth of the human symbols.
_GENE_SHARE = 0.04


def genes_are_rows(frame: pd.DataFrame, usually: bool | None = None) -> bool:
    """Judged by the ids; then by what is usual for the format, the corner cell, the longer side."""
    rows, columns = _evidence(frame.index), _evidence(frame.columns)
    if rows != columns:
        return rows > columns
    if usually is not None:
        return usually
    corner = folded(str(frame.index.name or ""))
    if re.search("sample|subject|patient|donor", corner):
        return False
    return bool(re.search("gene|symbol|probe|entrez", corner)) or len(frame) >= frame.shape[1]


def _evidence(ids: pd.Index) -> int:
    """1 for genes, -1 for samples, 0 for neither."""
    text = "\n".join(ids)
    if len(_SAMPLE.findall(text)) > len(ids) / 2:
        return -1
    # A few samples may be named after genes too: CD4, CD8, IL2.
    enough = max(_GENE_SHARE * len(ids), min(len(ids) / 4, 20), 4)
    return int(len(_GENE.findall(text)) >= enough)
