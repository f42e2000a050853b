"""The offline demos, pseudo-bulk of real cells, and the NNICE paper's own real cohort."""

from deconarena import Dataset, hookimpl
from deconarena_datasets.catalogue import files

_DEMOS = {
    "even": "mixtures of made-up cells from unseen donors",
    "noisy": "made-up cells of varied donors, with a bias in every gene",
}
_STRESSES: dict[str, tuple[str, str | None]] = {
    "plain": ("no stress, for comparison", None),
    "other-study": ("test cells from pbmc3k", None),
    "unknown-type": ("up to half of a sample is monocytes, which training lacks", "Monocyte"),
    "rare-type": ("NK cells are at most 2% of a sample", "NK"),
    "mrna": ("the types' mRNA per cell changes by up to 4 to 1", None),
    "depth": ("20,000 counts in a sample", None),
    "platform": ("each gene has a bias, of standard deviation 1 in log2", None),
    "pure": ("each sample is of one type", None),
}
_ZHENG = "Zheng et al. 2017"


@hookimpl
def deconarena_datasets() -> list[Dataset]:
    cells = files("sc_zheng_facs/")
    demos = [
        Dataset(
            f"demo-{name}",
            "fractions",
            f"{__name__}.demo:{name}",
            f"Simulated: {what}",
            simulated=True,
        )
        for name, what in _DEMOS.items()
    ]
    stresses = [
        Dataset(
            f"stress-{name}",
            "fractions",
            f"{__name__}.cells:stress",
            f"Simulated from the Zheng cells: {what}",
            resampled="sample",
            simulated=True,
            downloads=cells + (files("sc_pbmc3k/") if name == "other-study" else ()),
            settings={"scenario": name, "cell_type": cell_type},
            citation=_ZHENG,
        )
        for name, (what, cell_type) in _STRESSES.items()
    ]
    zheng = Dataset(
        "zheng",
        "fractions",
        f"{__name__}.cells:zheng",
        "Simulated: 1,000 mixtures of unseen cells of ten purified populations",
        resampled="sample",
        simulated=True,
        downloads=cells,
        citation=_ZHENG,
    )
    sdy67 = Dataset(
        "sdy67",
        "fractions",
        f"{__name__}.sdy67:sdy67",
        "All PBMC samples of SDY67, from your own ImmPort download: sdy67[folder=PATH]",
        study="sdy67",
        downloads=files("monaco/mmc7.xlsx"),
        citation="Zimmermann et al. 2016, ImmPort SDY67; flow values from Monaco et al. 2019",
    )
    return [*demos, zheng, *stresses, sdy67]
