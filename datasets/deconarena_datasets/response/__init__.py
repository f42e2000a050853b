"""Melanoma patients biopsied before anti-PD-1 therapy, with their response; and a simulated set."""

from deconarena import Dataset, hookimpl
from deconarena_datasets.catalogue import file, files


def _cohort(name: str, description: str, citation: str, folder: str, labels: str) -> Dataset:
    return Dataset(
        name,
        "response",
        f"{__name__}.melanoma:{name.lower()}",
        description,
        study=name,
        resampled="patient",
        downloads=[file(f"xiong2020/{labels}"), *files(folder)],
        citation=f"{citation}; labels from Xiong, Wang and You 2020",
    )


COHORTS = {
    dataset.name: dataset
    for dataset in [
        _cohort(
            "GSE78220",
            "27 melanomas; RNA-seq TPM. The discovery cohort of ImmuneCells.Sig and IPRES.Sig",
            "Hugo et al. 2016",
            "hugo_gse78220/",
            "GSE78220_PhenoInfo2.rds",
        ),
        _cohort(
            "GSE91061",
            "51 melanomas; RNA-seq counts. Stable disease counts as response",
            "Riaz et al. 2017",
            "riaz_gse91061/",
            "BMS038_phenoData.rds",
        ),
        _cohort(
            "PRJEB23709",
            "41 melanomas; RNA-seq TPM. Only the monotherapy arm of the study's 73 is available",
            "Gide et al. 2019",
            "gide_prjeb23709/",
            "PRJEB23709_Pre_73samples_phenoData.rds",
        ),
        _cohort(
            "MGSP",
            "103 melanomas; RNA-seq TPM. Patients with stable disease are left out",
            "Liu et al. 2019",
            "liu_mgsp/",
            "NatMed_103samples_pData.rds",
        ),
    ]
}


@hookimpl
def deconarena_datasets() -> list[Dataset]:
    demo = Dataset(
        "demo-response",
        "response",
        f"{__name__}.demo:demo_response",
        "Simulated: 60 patients to train on and 80 to test, with signal planted in two signatures",
        resampled="patient",
        simulated=True,
    )
    return [*COHORTS.values(), demo]
