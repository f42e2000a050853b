"""An example plugin. It names its code in strings, so listing it imports nothing heavy."""

from deconarena import Method, Metric, Suite, hookimpl


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Method(
            "marker-ratio",
            task="fractions",
            build="marker_ratio.method:MarkerRatio",
            description="The median ratio of each type's markers to their pure level",
            needs=["reference"],
            unit="cpm",
            gives="fractions",
        )
    ]


@hookimpl
def deconarena_metrics() -> list[Metric]:
    compute = "marker_ratio.metric:worst_error"
    return [Metric("worst_error", "fractions", compute, best="low", scale=True)]


@hookimpl
def deconarena_suites() -> list[Suite]:
    methods = ["nnls", "marker-ratio[markers=5|20]"]
    return [Suite("example", ["demo-noisy"], methods, "The example beside least squares")]
