"""Wrappers that run methods written as other programs, R functions or estimators."""

from dataclasses import replace
from typing import Any

from deconarena import Method, hookimpl
from deconarena_methods.external.packages import for_immunedeconv, for_omnideconv
from deconarena_methods.external.records import Wrapper, for_command, for_r
from deconarena_methods.fractions.standard import HUMAN_EXAMPLE


def _for_estimator(method: Method, settings: object) -> Method:
    """Where the task can make examples of something else, that will do as well."""
    from deconarena import Exchange

    return replace(method, needs=(Exchange.of(method.task).examples_need,))


_ESTIMATOR = Wrapper(
    "sklearn",
    "*",
    f"{__name__}.estimator:Estimator",
    "Any scikit-learn estimator: sklearn[estimator=Ridge,alpha=10]",
    needs=("mixtures",),
    unit="tpm",
    adjust=_for_estimator,
    preload=(f"{__name__}.estimator",),
    citation="Pedregosa et al. 2011, Journal of Machine Learning Research",
)


def from_estimator(name: str, estimator: Any, task: str = "fractions") -> Method:
    """A method made of a scikit-learn estimator or pipeline, for a hook or for `plugins=`."""
    settings = {"estimator": estimator}
    return replace(_ESTIMATOR, name=name, task=task, description=str(estimator), settings=settings)


def _template(name: str, task: str, build: str, description: str, adjust: Any) -> Method:
    build = f"{__name__}.{build}"
    return Wrapper(name, task, build, description, unit="tpm", adjust=adjust, template=True)


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        _template("command", "*", "command:Command", "An external program", for_command),
        _template("r", "*", "r_function:RFunction", "An R function", for_r),
        _template(
            "dpeak-contest",
            "dpeak",
            "dpeak_contest:ContestProgram",
            "A program with the d-peak contest's command line",
            for_command,
        ),
        _ESTIMATOR,
        Wrapper(
            "immunedeconv",
            "fractions",
            f"{__name__}.immunedeconv:Immunedeconv",
            "A method of your installed R package: immunedeconv[method=epic]",
            unit="tpm",
            gene_ids="symbol",
            gives="fractions",
            independent=False,
            adjust=for_immunedeconv,
            example=HUMAN_EXAMPLE,
            citation="Sturm et al. 2019, Bioinformatics, and the method's own paper",
            licence="GPL-2.0; EPIC and CIBERSORT are for non-commercial use only",
        ),
        Wrapper(
            "omnideconv",
            "fractions",
            f"{__name__}.omnideconv:Omnideconv",
            "A method of your installed R package: omnideconv[method=bisque]",
            needs=("reference",),
            independent=False,
            min_samples=2,
            adjust=for_omnideconv,
            citation="Dietrich et al. 2024, doi:10.1101/2024.06.10.598226, and the method's paper",
            licence="GPL-3.0, and the method's own",
        ),
    ]
