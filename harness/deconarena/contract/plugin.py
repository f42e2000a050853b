"""Registers the method that every task has."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deconarena.contract.hooks import hookimpl
from deconarena.contract.records import ANY_TASK, Method
from deconarena.contract.settings import parse, summands

ENSEMBLE = "ensemble"


@hookimpl
def deconarena_methods() -> list[Method]:
    description = "The mean or median of other methods: ensemble[members=a+b,rule=median]"
    build = f"{__package__}.combining:Ensemble"
    return [Method(ENSEMBLE, ANY_TASK, build, description, adjust=_like_members, direct=True)]


def _like_members(method: Method, settings: Mapping[str, Any]) -> Method:
    from deconarena.contract.registry import Registry

    members = []
    for spec in map(parse, summands(str(settings["members"])) if "members" in settings else ()):
        members.append(
            Registry.current().entry("method", spec.name, method.task).record.using(spec.settings)
        )
    scores = any(member.gives == "scores" for member in members)
    return replace(
        method,
        gives="scores" if scores else "values",
        independent=not scores and all(member.independent for member in members),
        downloads=[download for member in members for download in member.downloads],
        preload=sorted({module for member in members for module in member.preload}),
    )
