"""Real cohorts with measured cell fractions, and the references that methods train on."""

from deconarena import Dataset, hookimpl
from deconarena_datasets.catalogue import file, files

_CMI_PB = "CMI-PB (Computational Models of Immunity, Pertussis Boost)"
_FINOTELLO = "Finotello et al. 2019, GSE107572"


def _cohort(name: str, description: str, citation: str, *paths: str, study: str = "") -> Dataset:
    return _dataset("measured", name, description, citation, paths or (f"{name}/",), study)


def _cells(name: str, description: str, citation: str) -> Dataset:
    return _dataset("cells", name, description, citation, (f"{name}/",), "")


def _sorted(name: str, description: str, citation: str, path: str, study: str = "") -> Dataset:
    return _dataset("sorted_cells", name, description, citation, (path,), study)


def _dataset(
    module: str, name: str, description: str, citation: str, paths: tuple[str, ...], study: str
) -> Dataset:
    return Dataset(
        name,
        "fractions",
        f"{__name__}.{module}:{name}",
        description,
        study=study or name,
        reference=module != "measured",
        downloads=[download for path in paths for download in files(path)],
        citation=citation,
    )


GENE_TABLE = file("genes/grch38.rda")

DATASETS = {
    dataset.name: dataset
    for dataset in [
        _cohort(
            "sdy67_12",
            "12 PBMC samples; RNA-seq counts",
            "Zimmermann et al. 2016, ImmPort SDY67",
            study="sdy67",
        ),
        _cohort(
            "cmipb2020",
            "80 PBMC samples from 16 donors; RNA-seq TPM",
            f"{_CMI_PB}, 2020 cohort",
            "cmipb2020/",
            GENE_TABLE.path,
            study="cmipb",
        ),
        _cohort(
            "cmipb2021",
            "33 PBMC samples; RNA-seq TPM",
            f"{_CMI_PB}, 2021 cohort",
            "cmipb2021/",
            GENE_TABLE.path,
            study="cmipb",
        ),
        _cohort("sdy420", "104 blood samples with PBMC-like truth; array", "ImmPort SDY420"),
        _cohort("monaco", "12 PBMC samples; RNA-seq TPM", "Monaco et al. 2019, GSE107011"),
        _cohort(
            "finotello",
            "8 samples of PBMC with added neutrophils; RNA-seq TPM",
            _FINOTELLO,
            "finotello/bulk",
            "finotello/facs.csv",
        ),
        _cohort(
            "finotello_counts",
            "9 samples of PBMC with added neutrophils; RNA-seq counts",
            _FINOTELLO,
            "finotello/GSE107572.rda",
            "finotello/facs.csv",
            study="finotello",
        ),
        _cohort("hoek", "8 PBMC samples from 2 donors; RNA-seq TPM", "Hoek et al. 2015, GSE64655"),
        _cohort(
            "newman_blood", "12 whole-blood samples; RNA-seq TPM", "Newman et al. 2019, GSE127813"
        ),
        _cohort("shenorr_blood", "24 whole-blood samples; array", "Shen-Orr et al. 2010, GSE20300"),
        _cohort(
            "linsley", "5 whole-blood samples; RNA-seq counts", "Linsley et al. 2014, GSE60424"
        ),
        _cohort("racle", "4 melanoma samples; RNA-seq TPM", "Racle et al. 2017, GSE93722"),
        _cohort(
            "becht_mix", "10 mixtures of immune cells' RNA; array", "Becht et al. 2016, GSE64385"
        ),
        _cells("sc_zheng_facs", "3,774 cells of ten purified populations", "Zheng et al. 2017"),
        _cells("sc_pbmc3k", "2,638 PBMC, labelled by cluster", "10x Genomics pbmc3k; Seurat"),
        _cells("sc_pbmc4k", "2,170 PBMC, labelled by cluster", "10x Genomics pbmc4k; SoupX"),
        _sorted(
            "sorted_blueprint",
            "8 mean profiles of sorted blood cells",
            "BLUEPRINT",
            "sorted/BluePrintV1.0.csv",
        ),
        _sorted(
            "sorted_gse118165",
            "8 mean profiles of sorted blood cells",
            "GSE118165",
            "sorted/pure-118165.csv",
        ),
        _sorted(
            "sorted_gse115736",
            "5 mean profiles of sorted blood cells",
            "GSE115736",
            "sorted/pure-115736.csv",
        ),
        _sorted(
            "sorted_abis",
            "17 mean profiles of sorted blood cells, on the 1,296 genes of the ABIS signature",
            "Monaco et al. 2019, GSE107011",
            "signatures/abis/sigmatrixRNAseq.txt",
            study="monaco",
        ),
    ]
}


@hookimpl
def deconarena_datasets() -> list[Dataset]:
    return list(DATASETS.values())
