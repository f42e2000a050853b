"""The methods of the R package immunedeconv (Sturm et al. 2019), from the user's installation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena import Bulk, InputError, Train, UnmetNeedError
from deconarena.errors import unknown_name
from deconarena_datasets.catalogue import file
from deconarena_methods.external.packages import IMMUNEDECONV, MCP_MARKERS
from deconarena_methods.external.r_function import RFunction

INSTALL = "Install it: conda install -c conda-forge -c bioconda r-immunedeconv"
#: immunedeconv's names under the built-in vocabulary. The others come back as they are.
NAMES = {
    "B cell": "B",
    "B cell naive": "Naive B",
    "B cell memory": "Memory B",
    "B cell plasma": "Plasma cell",
    "B cell plasma immature": "Plasmablast",
    "T cell": "T",
    "T cell CD4+": "CD4 T",
    "T cell CD4+ (non-regulatory)": "CD4 T",
    "T cell CD4+ naive": "Naive CD4 T",
    "T cell CD4+ memory": "Memory CD4 T",
    "T cell CD4+ memory resting": "Memory CD4 T",
    "T cell CD4+ memory activated": "Memory CD4 T",
    "T cell follicular helper": "Tfh",
    "T cell regulatory (Tregs)": "Treg",
    "T cell CD8+": "CD8 T",
    "T cell CD8+ naive": "Naive CD8 T",
    "T cell CD8+ memory": "Memory CD8 T",
    "T cell MAIT": "MAIT",
    "T cell gamma delta": "Gamma-delta T",
    "T cell gamma delta VD2": "Gamma-delta T",
    "T cell gamma delta non-VD2": "Gamma-delta T",
    "NK cell": "NK",
    "NK cell resting": "NK",
    "NK cell activated": "NK",
    "Monocyte conventional": "Classical monocyte",
    "Monocyte non-conventional": "Non-classical monocyte",
    "Macrophage M0": "M0 macrophage",
    "Macrophage M1": "M1 macrophage",
    "Macrophage M2": "M2 macrophage",
    "Myeloid dendritic cell": "mDC",
    "Myeloid dendritic cell resting": "mDC",
    "Myeloid dendritic cell activated": "mDC",
    "Plasmacytoid dendritic cell": "pDC",
    "Mast cell resting": "Mast cell",
    "Mast cell activated": "Mast cell",
    "Endothelial cell": "Endothelial",
    "Cancer associated fibroblast": "Fibroblast",
    "cytotoxicity score": "Cytotoxic lymphocyte",
    "uncharacterized cell": "Other",
}


class Immunedeconv(RFunction):
    """`immunedeconv::deconvolute`. Tumour and array modes follow the data.

    Args:
        method: the package's name for it.
        cancer: the TCGA code that `timer` and `consensus_tme` need.
        code, signature: the user's own licensed CIBERSORT.R and LM22.txt.
        arguments, options: further arguments of `deconvolute`.
    """

    def __init__(
        self,
        *,
        method: str,
        cancer: str | None = None,
        code: str | None = None,
        signature: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        rscript: str = "Rscript",
        task: str,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if method not in IMMUNEDECONV:
            raise unknown_name("method of immunedeconv", method, IMMUNEDECONV)
        if method in ("timer", "consensus_tme") and cancer is None:
            raise InputError(
                f"{method} needs a TCGA code: immunedeconv[method={method},cancer=skcm]"
            )
        self.method = method
        self.licensed = {"code": code, "signature": signature} if "cibersort" in method else {}
        self.passed = {"bulk": "{input}", "tissue": "{tissue}", "platform": "{platform}"}
        self.passed |= {"method": method} | ({"cancer": cancer} if cancer else {})
        self.passed |= {**options, **(arguments or {})}
        # xCell's scores do not add up, so its activated dendritic cells stay apart.
        names = {k: v for k, v in NAMES.items() if method != "xcell" or "activated" not in k}
        super().__init__(
            function="run",
            arguments=self.passed,
            script=str(Path(__file__).with_suffix(".R")),
            packages=["immunedeconv"],  # Attaching it attaches EPIC, which finds its data that way.
            rscript=rscript,
            task=task,
            seed=seed,
            rename=names,
            install=INSTALL,
        )

    def fit(self, train: Train) -> None:
        for key, path in self.licensed.items():
            if not (path and Path(path).is_absolute() and Path(path).is_file()):
                raise UnmetNeedError(
                    f"{self.method} needs your own licensed files, and {key} names none. Give them "
                    'in a [[method]] table: code = "CIBERSORT.R" and signature = "LM22.txt"'
                )
        super().fit(train)

    def run(self, folder: Path, given: Mapping[str, Any], materials: Mapping[str, Any]) -> Path:
        self.passed |= {key: str(path) for key, path in self.licensed.items()}
        if self.method == "mcp_counter":
            self.passed["markers"] = str(file(MCP_MARKERS).fetch())
        return super().run(folder, given, materials)

    def translated(self, table: pd.DataFrame, input: Bulk) -> pd.DataFrame:
        # MCP-counter's monocytes are listed a second time, and ABIS answers in percentages.
        table = table.drop(columns="Macrophage/Monocyte", errors="ignore")
        return super().translated(table / 100 if self.method == "abis" else table, input)
