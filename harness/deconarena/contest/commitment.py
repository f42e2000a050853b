"""The salted hash that binds an organiser to the holdout truth, and its check."""

import hashlib
import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena.contest.folders import FINAL, open_kit
from deconarena.contract.data import Truth
from deconarena.errors import InputError
from deconarena.formats.atomic import write_text
from deconarena.formats.tables import write_table

#: What is hashed, in this order. `close` publishes both.
SALT, TRUTH = REVEALED = ("salt.txt", "holdout.tsv")
_DONOR = "(donor)"


def commit(truth: Mapping[str, Truth], folder: Path) -> str:
    """Write a new salt and the holdout truth, and give their hash."""
    write_text(folder / SALT, secrets.token_hex(32) + "\n")
    write_table(_table(truth), folder / TRUTH)
    return _digest(folder)


def require_committed(truth: Mapping[str, Truth], folder: Path, commitment: str) -> None:
    """Raise InputError unless the truth about to be scored is the one that was committed to."""
    if _digest(folder) == commitment:
        # The bytes are our own, so they need none of the table reader's guesses.
        written = pd.read_csv(folder / TRUTH, sep="\t", index_col=0), _table(truth)
        found, expected = (table.iloc[:, 1:].to_numpy(float) for table in written)
        if written[0].index.tolist() == written[1].index.tolist() and np.allclose(
            found, expected, rtol=1e-9, atol=0, equal_nan=True
        ):
            return
    raise InputError(
        f"{folder}: the holdout truth is not the one whose hash was published. Restore the "
        "folder from a backup"
    )


def verify(kit: str | os.PathLike[str], final: str | os.PathLike[str] | None = None) -> bool:
    """Whether the holdout truth that `close` revealed has the hash that the kit published.

    Args:
        kit: your own copy of the kit, from before the contest closed.
        final: the folder of results; by default `final` beside the kit.
    """
    venue = open_kit(kit)
    folder = Path(final) if final is not None else venue.path.absolute().parent / FINAL
    if absent := [name for name in REVEALED if not (folder / name).is_file()]:
        raise InputError(f"{folder}: has no {absent[0]}, which `contest close` writes")
    # Otherwise rows could be passed off as salt, and so dropped from the truth.
    salted = re.fullmatch(rb"[0-9a-f]{64}\n", (folder / SALT).read_bytes()) is not None
    return salted and _digest(folder) == venue.terms.commitment


def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in REVEALED)).hexdigest()


def _table(truth: Mapping[str, Truth]) -> pd.DataFrame:
    parts = [
        pd.concat(
            [pd.DataFrame({_DONOR: part.donors}, part.values.index), part.values.astype(float)],
            axis=1,
        ).rename(index=lambda sample, name=name: f"{name}:{sample}")
        for name, part in truth.items()
    ]
    return pd.concat(parts).rename_axis("sample")
