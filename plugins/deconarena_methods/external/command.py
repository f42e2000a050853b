"""Any program, from its command line."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deconarena import InputError
from deconarena_methods.external.program import Wrapped
from deconarena_methods.external.records import PLACEHOLDER, placeholders

_OWN_NAMES = ("output", "folder", "python")


class Command(Wrapped):
    """A program that reads files and writes a table.

    Args:
        command: its words, in which each `{name}` is replaced by a path or a setting.
        output: the name of the file that it writes, whose ending tells the format.
    """

    def __init__(
        self,
        *,
        command: Sequence[str | float] | None = None,
        output: str = "output.tsv",
        task: str,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        if not (isinstance(command, list) and command and isinstance(command[0], str)):
            raise InputError(
                'expected command = ["program", "{input}", "{output}"]: a list of words, since no '
                f"shell splits them; found {command!r}"
            )
        self.command, self.output = command, output
        names = [name for name in placeholders([command, output]) if name not in _OWN_NAMES]
        super().__init__(names, task=task, seed=seed, **settings)

    def run(self, folder: Path, given: Mapping[str, Any], materials: Mapping[str, Any]) -> Path:
        output = folder / filled(self.output, given)
        given = {**given, "output": output, "folder": folder, "python": sys.executable}
        return self.execute([filled(word, given) for word in self.command], folder, output)


def filled(word: object, given: Mapping[str, Any]) -> str:
    """`word` as text, with its placeholders replaced. What replaces them is not looked into."""
    return PLACEHOLDER.sub(lambda match: match[1] or _text(given[match[2]]), _text(word))


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
