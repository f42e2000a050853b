"""The output of salmon, kallisto, RSEM, featureCounts, htseq-count and the GDC's STAR pipeline."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from deconarena.errors import InputError
from deconarena.formats.selection import folded


@dataclass(frozen=True)
class Quantifier:
    """A program that writes one sample to a file, and the columns that hold its values."""

    name: str
    counts: str
    tpm: str


QUANTIFIERS = (
    Quantifier("salmon", "NumReads", "TPM"),
    Quantifier("kallisto", "est_counts", "tpm"),
    Quantifier("RSEM", "expected_count", "TPM"),
    Quantifier("GDC STAR", "unstranded", "tpm_unstranded"),
)
_MOST_COLUMNS = 20
#: Columns about a gene that hold numbers, and so would pass for samples.
ANNOTATION = (
    *("chr", "chrom", "chromosome", "seqnames", "start", "end", "strand", "width"),
    *("length", "gene_length", "transcript_length", "eff_length", "effective_length"),
    *("gene_id", "entrez", "entrez_id", "entrez_gene", "entrez_gene_id", "ncbi_gene_id"),
)
#: The tallies of unassigned reads that htseq-count and STAR list among the genes.
TALLY = re.compile(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)")

#: What to look for in a folder. The first pattern that matches is used, so genes beat transcripts.
_PATTERNS = (
    r".*genes\.sf",
    r".*\.sf",
    r".*abundance.*\.tsv",
    r".*genes\.results",
    r".*isoforms\.results",
    r".*star_gene_counts\.tsv",
)
_TABLE = r".*\.(csv|tsv|txt|tab|counts?|xlsx|parquet|gct)"
_ENDINGS = re.compile(
    r"([._](genes|isoforms)\.results|[._]?(quant|abundance)?(\.genes)?\.[a-z]+)(\.gz)?$", re.I
)
_ALIGNMENT = re.compile(r"[._]?(Aligned\.(sortedByCoord\.)?out|sorted)?\.(bam|sam|cram)$", re.I)


def find_quantifier(frame: pd.DataFrame) -> Quantifier | None:
    """The program whose columns `frame` has, with their names as `frame` spells them."""
    names = {folded(name): name for name in frame.columns[:_MOST_COLUMNS]}
    for known in QUANTIFIERS:
        if (counts := names.get(folded(known.counts))) and (tpm := names.get(folded(known.tpm))):
            return None if frame.columns.has_duplicates else Quantifier(known.name, counts, tpm)
    return None


def files_in(folder: Path) -> list[Path]:
    """The quantifier files up to three levels below `folder`, or else the tables in it."""
    found = [path for depth in ("*", "*/*", "*/*/*") for path in sorted(folder.glob(depth))]
    visible = [path for path in found if not path.name.startswith((".", "~$")) and path.is_file()]
    direct = [path for path in visible if path.parent == folder]
    for pattern, paths in (*((pattern, visible) for pattern in _PATTERNS), (_TABLE, direct)):
        if files := [p for p in paths if re.fullmatch(pattern + r"(\.gz)?", p.name, re.I)]:
            return files
    raise InputError(f"{folder}: holds no salmon, kallisto or RSEM output, and no tables.")


def sample_names(paths: list[Path]) -> list[str]:
    """Each file's name without its endings, or that of the nearest folder that tells them apart."""
    parts = [[*path.absolute().parent.parts, _ENDINGS.sub("", path.name)] for path in paths]
    return _distinct(parts)


def without_alignment_paths(samples: pd.Index) -> pd.Index:
    """Sample names from the BAM paths that head the columns of featureCounts."""
    if not all(map(_ALIGNMENT.search, samples)):
        return samples
    return pd.Index(_distinct([re.split(r"[/\\]", _ALIGNMENT.sub("", name)) for name in samples]))


def _distinct(paths: list[list[str]]) -> list[str]:
    for depth in range(1, min(map(len, paths)) + 1):
        names = [parts[-depth] for parts in paths]
        if all(names) and len(set(names)) == len(names):
            return names
    return ["/".join(filter(None, parts[-2:])) for parts in paths]
