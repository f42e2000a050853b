"""What gene ids tell by their spelling alone: their kind, their species and Excel's damage."""

import re
from collections.abc import Iterable

import pandas as pd

GENE_KINDS = ("symbol", "ensembl", "entrez", "probe")

_ENSEMBL_GENE = r"ENS[A-Z]*G\d{6,}"
_ENSEMBL = re.compile(rf"{_ENSEMBL_GENE}(\.\d+)?(_PAR_Y)?", re.I)
#: An Ensembl gene with a version, or inside a compound id such as GENCODE's `ENST...|ENSG...|...`.
_IN_COMPOUND = re.compile(rf"(?<![A-Z0-9]){_ENSEMBL_GENE}(?![A-Z0-9])", re.I)
_TRANSCRIPT = re.compile(r"(ENS[A-Z]*T\d{6,}|[NX][MR]_\d+)(\.\d+)?", re.I)
_TCGA = re.compile(r"([^|]+)\|\d+")  # `A1BG|1`: a symbol and its Entrez id.
#: Affymetrix, Illumina, Agilent and methylation probes, and numbered ones.
_PROBE = re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|TC\d+\.\w+\.\d|cg\d{8}|\d+", re.I)
#: Most well-studied genes have Entrez ids of up to six digits; numbered probes have seven or more.
_ENTREZ_DIGITS = 6
_SHORT_ENTREZ_SHARE = 0.2
#: Enough ids, spread over the list, to tell what most of them are.
_LOOKED_AT = 2000

#: Families of symbols that only one of the species has, in whatever case they are written.
_HUMAN = re.compile(r"^(HLA-|C(\d+|X)ORF\d|ZNF\d|LINC\d|(GNLY|CXCL8|FCGR3B|TP53)$)", re.I | re.M)
_OTHER = re.compile(
    r"\dRIK\d?$|^(GM\d{3,}$|H2-|RT1-|ZFP\d{3}|OLFR\d|TRP53|LY6C\d|LYZ2$|SI:|ZGC:)", re.I | re.M
)
#: Rodent symbols are written like `Cd3d`, and human ones like `CD3D`.
_RODENT_CASE = re.compile(r"[A-Z][^A-Z]*[a-z][^A-Z]*")
_HUMAN_ORF = re.compile(r"C\w+orf\d+")

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|mär|okt|dez)[a-z]*"
_DATE = re.compile(
    rf"\d\d?[-. /]+{_MONTH}([-. /]\d+)?|{_MONTH}[- /]\d\d?"
    r"|\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?[-./]\d\d?[-./]\d{2,4}"
    r"|[34]\d{4}|\d(\.\d+)?E\+\d+",  # A date's serial number, and a RIKEN id read as a number.
    re.I,
)


def detect_kind(ids: Iterable[str]) -> str:
    """What most of `ids` are: `symbol`, `ensembl`, `entrez`, or `probe` (transcripts too)."""
    sample = _spread(ids)
    if _share(_ENSEMBL, sample) > 0.5:
        return "ensembl"
    short = sum(name.isdigit() and len(name) <= _ENTREZ_DIGITS for name in sample)
    if (
        short > _SHORT_ENTREZ_SHARE * len(sample)
        and sum(map(str.isdigit, sample)) > len(sample) / 2
    ):
        return "entrez"
    return "probe" if _share(_PROBE, sample) + _share(_TRANSCRIPT, sample) > 0.5 else "symbol"


def plain_ids(ids: Iterable[str]) -> pd.Index:
    """`ids` without versions, and compound ids cut down to their gene."""
    names = [str(name) for name in ids]
    sample = _spread(names)
    if any(map(_IN_COMPOUND.search, sample)):
        names = [found[0].upper() if (found := _IN_COMPOUND.search(n)) else n for n in names]
    elif _share(_TRANSCRIPT, sample) > 0.5:
        names = [found[1] if (found := _TRANSCRIPT.fullmatch(n)) else n for n in names]
    elif _share(_TCGA, sample) > 0.5:
        names = [found[1] if (found := _TCGA.fullmatch(n)) else n for n in names]
    return pd.Index(names, dtype=object)


def is_human(symbols: Iterable[str], *, by_case: bool = True) -> bool | None:
    """Whether `symbols` are human, by telltale genes or else by their case. None if unclear."""
    names = [str(name) for name in symbols]
    text = "\n".join(names)
    human, other = len(_HUMAN.findall(text)), len(_OTHER.findall(text))
    if human != other:
        return human > other
    sample = _spread(names) if by_case else []
    if _share(_RODENT_CASE, sample) - _share(_HUMAN_ORF, sample) > 0.5:
        return False
    return True if sum(map(str.isupper, sample)) > len(sample) / 2 else None


def excel_dates(symbols: Iterable[str]) -> list[str]:
    """Those of `symbols` that a spreadsheet turned into dates or numbers, such as `1-Mar`."""
    return [name for name in symbols if _DATE.fullmatch(name)]


def _spread(ids: Iterable[str]) -> list[str]:
    names = list(ids)
    return [str(name) for name in names[:: len(names) // _LOOKED_AT + 1]]


def _share(pattern: re.Pattern[str], names: list[str]) -> float:
    return sum(bool(pattern.fullmatch(name)) for name in names) / max(len(names), 1)
