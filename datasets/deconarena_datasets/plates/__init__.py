"""L1000 plates with known truth: simulated, re-paired from real beads, and the contest's own."""

from typing import Any

from deconarena import Dataset, hookimpl
from deconarena_datasets import catalogue

BARCODE_MAP = "l1000/l1ktools_misc/L1000_EPSILON.R2.chip"
CONTEST_WELLS, LINCS_WELLS = "l1000/contest_dpk.cp001/", "l1000/rep.a028/"
CONTEST = "Blasco and others (2021), Bioinformatics"


@hookimpl
def deconarena_datasets() -> list[Dataset]:
    def simulated(name: str, description: str, **settings: Any) -> Dataset:
        return Dataset(
            name,
            "dpeak",
            f"{__name__}.simulated:plates",
            f"Simulated: {description}",
            resampled="well",
            simulated=True,
            settings=settings,
        )

    real = (catalogue.file(BARCODE_MAP), *catalogue.files(CONTEST_WELLS))
    return [
        simulated("demo-plate", "a small shRNA plate", kind="shrna", wells=32, barcodes=40),
        simulated("l1000-compound", "compounds in 10 replicates, against noisy UNI values"),
        simulated("l1000-shrna", "knock-downs in 4 replicates, against UNI values", kind="shrna"),
        simulated(
            "l1000-skewed",
            "lopsided bead noise and tainted barcodes, against exact truth",
            noise="skewed",
            truth="exact",
        ),
        simulated(
            "l1000-independent",
            "knock-downs among uncorrelated genes, against exact truth",
            kind="shrna",
            correlated=False,
            truth="exact",
        ),
        Dataset(
            "l1000-repaired",
            "dpeak",
            f"{__name__}.repaired:plates",
            "Real beads of single genes, paired anew; the truth is the beads kept back",
            resampled="well",
            downloads=(*real, *catalogue.files(LINCS_WELLS)),
            citation=f"{CONTEST}; Qiu and others (2020), Bioinformatics",
        ),
        Dataset(
            "l1000-contest",
            "dpeak",
            f"{__name__}.contest:plates",
            "Your own download of the contest's plates: l1000-contest[folder=PATH]",
            resampled="well",
            citation=CONTEST,
        ),
    ]
