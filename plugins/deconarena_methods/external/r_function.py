"""Any R function, called on matrices by a fresh Rscript."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena import Bulk, InputError, Reference
from deconarena_methods.external.command import filled
from deconarena_methods.external.program import Wrapped
from deconarena_methods.external.records import PLACEHOLDER, placeholders

BRIDGE = Path(__file__).with_name("bridge.R")


class RFunction(Wrapped):
    """An R function that gives a table with row and column names.

    Args:
        function: R code that gives it: `name`, `package::name` or `function(bulk) ...`.
        arguments: a list, or a table by name. A placeholder alone becomes an R object.
        script: a file to source first.
        packages: packages to attach first.
        element: the element to take, where the result is a list.
        rscript: the Rscript to use.
    """

    def __init__(
        self,
        *,
        function: str | None = None,
        arguments: Sequence[Any] | Mapping[str, Any] | None = None,
        script: str | None = None,
        packages: Sequence[str] = (),
        element: str | None = None,
        rscript: str = "Rscript",
        task: str,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        if not isinstance(function, str):
            raise InputError('expected function = "name" or "package::name"')
        if not isinstance(arguments, list | Mapping | None):
            raise InputError('expected arguments = ["{input}"] or { bulk = "{input}" }')
        if script is not None and not Path(script).is_file():
            raise InputError(f"{script}: no such R script")
        self.arguments = ["{input}"] if arguments is None else arguments
        self.call = [function, script, packages, element]
        self.rscript = rscript
        super().__init__(placeholders(self.arguments), task=task, seed=seed, **settings)

    def run(self, folder: Path, given: Mapping[str, Any], materials: Mapping[str, Any]) -> Path:
        def text(value: str) -> str:
            if (alone := PLACEHOLDER.fullmatch(value)) and alone[2]:
                return f"{_reader(materials.get(alone[2]))}({literal(given[alone[2]])})"
            return _quoted(filled(value, given))

        arguments = literal(self.arguments, text, "list")
        call = ", ".join([*map(literal, [*self.call, given["seed"]]), arguments])
        # The bridge keeps to an environment of its own, where a script cannot redefine it.
        code = f"{BRIDGE.read_text()}\ncall_function({call})"
        (folder / "call.R").write_text(f"local({{\n{code}\n}}, new.env(parent = baseenv()))\n")
        answer = self.execute([self.rscript, "call.R"], folder, folder / "answer.tsv")
        for description in (folder / "loaded.txt").read_text().splitlines():
            # The cache follows the files that a job reads, so it notices a reinstalled package.
            Path(description).read_bytes()
        return answer


def _quoted(text: str) -> str:
    plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in text)
    return '"' + "".join(plain) + '"'


def literal(value: Any, text: Callable[[str], str] = _quoted, sequence: str = "c") -> str:
    """R code, in ASCII, for a value from TOML. Text stays text, whatever it holds."""
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    if isinstance(value, int | float):
        return f'as.numeric("{value}")'
    if isinstance(value, Mapping):
        return f"list({', '.join(f'{_quoted(k)} = {literal(v, text)}' for k, v in value.items())})"
    if isinstance(value, list | tuple):
        return f"{sequence}({', '.join(literal(item, text) for item in value)})"
    return text(str(value))


def _reader(material: Any) -> str:
    """The bridge's function that makes an R object of a material's path. A plate stays a path."""
    if isinstance(material, Bulk | pd.DataFrame):
        return "read_matrix"
    if isinstance(material, pd.Series):
        return "read_numbers" if material.dtype.kind in "iuf" else "read_words"
    return "read_cells" if isinstance(material, Reference) else "identity"
