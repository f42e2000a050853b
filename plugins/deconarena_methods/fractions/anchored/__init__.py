"""`anchored`: fractions from how samples differ within their cohort, about an anchored mean."""

from deconarena import Method, hookimpl


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Method(
            "anchored",
            task="fractions",
            build=f"{__name__}.method:Anchored",
            description="cancels each gene's gain within the cohort; has a built-in blood model",
            gene_ids="any",
            gives="fractions",
            independent=False,
            preload=(f"{__name__}.method", f"{__name__}.training"),
        )
    ]
