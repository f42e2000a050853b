"""Methods that separate the two genes of each L1000 bead colour."""

from dataclasses import replace

from deconarena import Method, hookimpl

CONTEST = "Blasco and others (2021), Bioinformatics"
_KERNELS = "deconarena.formats.compiled"


@hookimpl
def deconarena_methods() -> list[Method]:
    """The Connectivity Map's methods, the contest's leading entries, and `plate-bayes`."""
    methods = [
        Method(
            "plate-bayes",
            "dpeak",
            f"{__name__}.plate_bayes.method:PlateBayes",
            "Posterior of both peaks under noise and a prior learned from the plate",
            independent=False,
        ),
        Method(
            "dpeak-kde",
            "dpeak",
            f"{__name__}.kde:Kde",
            "The contest's benchmark: modes of a kernel density",
            citation=CONTEST,
        ),
        Method(
            "dpeak-kmeans",
            "dpeak",
            f"{__name__}.kmeans:KMeans",
            "The production pipeline: k-means with flip adjustment",
            independent=False,
            citation="Subramanian and others (2017), Cell",
        ),
        Method(
            "dpeak-robust-kmeans",
            "dpeak",
            f"{__name__}.robust_kmeans:RobustKMeans",
            "Third place: k-medians from six starts",
            citation=CONTEST,
        ),
        Method(
            "dpeak-gmm",
            "dpeak",
            f"{__name__}.gmm:Gmm",
            "Second place: log-normal mixture, relabelled across the plate",
            independent=False,
            citation=CONTEST,
        ),
        Method(
            "dpeak-gmm-plain",
            "dpeak",
            f"{__name__}.gmm:PlainGmm",
            "A mixture of two free normals",
            citation="Young, Yeung and Raftery (2016)",
        ),
        Method(
            "dpeak-gmm-outliers",
            "dpeak",
            f"{__name__}.gmm:AggregateGmm",
            "Outlier removal and an aggregate Gaussian mixture",
            independent=False,
            citation="Li, Li and Yu (2017), BMC Bioinformatics 18:356",
        ),
        Method(
            "dpeak-forest",
            "dpeak",
            f"{__name__}.trees:Forest",
            "The winner: random forests on 60 features",
            needs=("plates",),
            independent=False,
            preload=("sklearn.ensemble",),
            citation=CONTEST,
        ),
        Method(
            "dpeak-boosted",
            "dpeak",
            f"{__name__}.trees:Boosted",
            "Seventh place: boosted trees on percentiles",
            needs=("plates",),
            preload=("sklearn.ensemble",),
            citation=CONTEST,
        ),
        Method(
            "dpeak-unet",
            "dpeak",
            f"{__name__}.unet:UNet",
            "Fourth place: a U-Net on 32-bin histograms",
            needs=("plates",),
            independent=False,
            preload=("torch",),
            citation=CONTEST,
        ),
        Method(
            "dpeak-bayes",
            "dpeak",
            f"{__name__}.bayes:Bayes",
            "Each gene's marginal posterior on a grid",
            citation="Qiu and others (2020), Bioinformatics",
        ),
    ]
    return [replace(method, preload=(_KERNELS, *method.preload)) for method in methods]
