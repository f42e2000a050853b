"""Wrappers that run methods written as other programs."""

from deconarena import Method, hookimpl
from deconarena_methods.external.records import Wrapper, for_command


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Wrapper(
            "command",
            "*",
            f"{__name__}.command:Command",
            "A program that reads files and writes a table",
            unit="tpm",
            adjust=for_command,
            template=True,
        ),
    ]
