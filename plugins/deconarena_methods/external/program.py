"""What every wrapped program has in common: files in, one run, a table out."""

import logging
import os
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena import Exchange, InputError, Prediction, UnmetNeedError
from deconarena.errors import InvalidPredictionError, some, unknown_name
from deconarena.formats.tables import read_table

log = logging.getLogger(__name__)

#: The exit code with which a program says that it lacks something, as in Automake's tests.
SKIP = 77
# The last bytes of a program's output that go to the log, and the characters that go in a message.
LOGGED, SHOWN = 100_000, 1_500


class Wrapped(ABC):
    """A program that gets the training data and the input in one run, in an empty folder.

    Args:
        rename: new names for the program's own targets. Those given one name are added up.
        files: files and folders to copy into the folder first.
        install: what to tell a user who lacks the program.
        mentioned: further files that the answer depends on.
        own: settings that the program gets through placeholders of their names.
    """

    def __init__(
        self,
        names: Sequence[str],
        *,
        task: str,
        seed: int,
        rename: Mapping[str, str] | None = None,
        files: Sequence[str] = (),
        install: str = "",
        mentioned: Sequence[str] = (),
        **own: Any,
    ) -> None:
        self.exchange, self.seed, self.install = Exchange.of(task), seed, install
        if not isinstance(rename or {}, Mapping) or isinstance(files, str):
            raise InputError('expected rename = { "theirs" = "ours" } and files = ["a", "b"]')
        self.rename, self.files = dict(rename or {}), [Path(file) for file in files]
        if absent := [file for file in self.files if not file.exists()]:
            raise InputError(f"files: {some(absent)} does not exist")
        self.names, self.words = names, {"seed": seed % 2**31, **own}
        known = [*self.exchange.input_names, *self.exchange.training_names, *self.words]
        for name in set(names) - set(known):
            raise InputError(
                f"{unknown_name('placeholder', name, known)} For the text {{{name}}}, double "
                "the braces"
            )
        for key in own.keys() - set(names):
            raise InputError(
                f'unknown key "{key}": a setting of your own needs a {{{key}}} to fill'
            )

    @abstractmethod
    def run(self, folder: Path, given: Mapping[str, Any], materials: Mapping[str, Any]) -> Path:
        """Run the program and give its answer's path. `given` has each name's word or path."""

    def fit(self, train: Any) -> None:
        wanted = [name for name in self.names if name in self.exchange.training_names]
        self.materials, self.targets = self.exchange.of_training(train, wanted)

    def predict(self, input: Any) -> Prediction:
        ids = self.exchange.ids(len(input.samples))
        offered = self.materials | self.exchange.of_input(input.renamed(ids))
        materials = {name: offered[name] for name in self.names if name not in self.words}
        with tempfile.TemporaryDirectory(prefix="deconarena-") as scratch:
            folder = Path(scratch)
            for file in self.files:
                (shutil.copytree if file.is_dir() else shutil.copy)(file, folder / file.name)
            given = dict(self.words)
            for name, material in materials.items():
                plain = isinstance(material, str)
                given[name] = material if plain else self.exchange.write(material, folder / name)
            table = _read(self.run(folder, given, materials), ids)
        table = self.translated(table, input)
        back = dict(zip(ids, input.samples, strict=True))
        return self.exchange.answer(table, input).mapped(lambda frame: frame.rename(index=back))

    def translated(self, table: pd.DataFrame, input: Any) -> pd.DataFrame:
        """The program's samples x targets table under our names for the targets."""
        table = table.rename(columns=self.targets | self.rename)
        if table.columns.has_duplicates:
            names = table.columns.unique()
            return pd.DataFrame({name: table[[name]].sum(axis=1, skipna=False) for name in names})
        return table

    def state(self) -> dict[str, Any]:
        return {"materials": self.materials, "targets": self.targets}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Only data comes from a model file: what runs is what the TOML file says today."""
        self.materials, self.targets = state["materials"], state["targets"]

    def execute(self, words: list[str], folder: Path, output: Path) -> Path:
        """Run `words` in `folder`, with no shell, and see that they write `output`."""
        name = Path(words[0]).name
        with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as errors:
            try:
                code = subprocess.call(
                    words, cwd=folder, stdin=subprocess.DEVNULL, stdout=printed, stderr=errors
                )
            except OSError as error:
                raise InputError(f"{words[0]} cannot be run: {error.strerror}") from error
            texts = [_tail(printed), _tail(errors)]
        if not code and output.is_file():
            for text in filter(None, texts):
                log.info("%s", text)
            return output
        said = (texts[1] or texts[0])[-SHOWN:]
        if code == SKIP:
            raise UnmetNeedError(f"{said or f'{name} lacks something'} {self.install}".strip())
        for text in texts:
            if text and text != said:
                log.info("%s", text)
        if code < 0:
            fault = f"was ended by a signal ({signal.strsignal(-code)})"
        else:
            fault = f"failed with exit code {code}" if code else f"did not write {output.name}"
        raise InputError(f"{name} {fault}:\n{said}" if said else f"{name} {fault}")


def _tail(file: Any) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - LOGGED))
    return str(file.read().decode(errors="replace").strip())


def _read(path: Path, ids: list[str]) -> pd.DataFrame:
    """Samples x targets, whichever way round the program wrote them."""
    try:
        table = read_table(path)
    except InputError as error:
        message = str(error).replace(f"{path.parent}/", "")
        raise InvalidPredictionError(f"the program's {message}") from error
    for frame in (table, table.T):
        if set(frame.index) == set(ids):
            return frame.rename_axis(index=None, columns=None)
    raise InvalidPredictionError(
        f"the program's {path.name} must have the {len(ids):,} sample ids that it was given "
        f"({some(ids, 2)}) in its first column or its header; found {some(table.index, 2)} "
        f"and {some(table.columns, 2)}"
    )
