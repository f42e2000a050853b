"""The methods of the R package omnideconv (Dietrich et al. 2024), from the user's installation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deconarena.errors import unknown_name
from deconarena_methods.external.packages import OMNIDECONV
from deconarena_methods.external.r_function import RFunction

INSTALL = 'Install it in R: pak::pkg_install("omnideconv/omnideconv", dependencies = TRUE)'


class Omnideconv(RFunction):
    """`omnideconv::build_model` on the reference, then `deconvolute`.

    Args:
        method: the package's name for it.
        build: further arguments of `build_model`.
        arguments, options: further arguments of `deconvolute`.
    """

    def __init__(
        self,
        *,
        method: str,
        build: Mapping[str, Any] | None = None,
        arguments: Mapping[str, Any] | None = None,
        rscript: str = "Rscript",
        task: str,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if method not in OMNIDECONV:
            raise unknown_name("method of omnideconv", method, OMNIDECONV)
        data = {
            "bulk": "{input}",
            "cells": "{reference}",
            "labels": "{labels}",
            "donors": "{donors}",
        }
        backend = OMNIDECONV[method]
        chosen: dict[str, Any] = {
            "method": method,
            "backend": backend.package,
            "build": build or {},
        }
        chosen["per_million"] = backend.cells_per_million
        super().__init__(
            function="run",
            arguments={**options, **(arguments or {}), **data, **chosen},
            script=str(Path(__file__).with_suffix(".R")),
            rscript=rscript,
            task=task,
            seed=seed,
            install=INSTALL,
        )
