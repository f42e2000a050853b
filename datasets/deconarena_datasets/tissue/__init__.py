"""RNA of different tissues, mixed in known proportions and measured on arrays."""

from deconarena import Dataset, hookimpl
from deconarena_datasets.catalogue import files


@hookimpl
def deconarena_datasets() -> list[Dataset]:
    return [
        Dataset(
            "shenorr_mix",
            "fractions",
            f"{__name__}.mixtures:shenorr_mix",
            "42 arrays of 14 mixtures of rat liver, brain and lung",
            resampled="composition",
            downloads=files("shenorr_gse19830/"),
            citation="Shen-Orr et al. 2010, GSE19830",
        ),
        Dataset(
            "maqc",
            "fractions",
            f"{__name__}.mixtures:maqc",
            "12 raw arrays of 4 mixtures of brain and reference RNA, from 3 sites",
            resampled="composition",
            downloads=files("maqc_illumina/"),
            citation="MAQC Consortium 2006, GSE5350",
        ),
        Dataset(
            "gong_mix",
            "fractions",
            f"{__name__}.mixtures:gong_mix",
            "9 arrays of 2 mixtures of blood and breast; replicates are on both sides",
            resampled="array",
            ranked=False,
            downloads=files("gong_gse29832/"),
            citation="Gong et al. 2011, GSE29832",
        ),
    ]
