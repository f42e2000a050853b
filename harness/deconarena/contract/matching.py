"""Joining a user's samples with their truth, by id and never by position."""

import logging
import os
from typing import Any

import numpy as np

from deconarena.contract.data import Cohort, Truth
from deconarena.errors import InputError, some

log = logging.getLogger(__name__)


def label(source: object) -> str:
    """How a message names a path, or an object given in its place."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    return f"the given {type(source).__name__}"


def matched(input: Any, truth: Truth, source: object) -> Cohort:
    """The samples that both `input` and `truth` (read from `source`) have, in the input's order."""
    ids = truth.values.index
    if ids.has_duplicates:
        raise InputError(f"{label(source)}: repeated sample ids: {some(ids[ids.duplicated()])}")
    rows = ids.get_indexer(input.samples)
    found = np.flatnonzero(rows >= 0)
    if not len(found):
        raise InputError(
            f"{label(source)}: none of its sample ids ({some(ids, 3)}) is among the input's "
            f"({some(input.samples, 3)}). It needs samples in rows, with their ids first"
        )
    if len(found) < len(rows):
        log.warning("%s has no row for %s: left out", label(source), some(input.samples[rows < 0]))
        input = input.take(found)
    return Cohort(input, truth.take(rows[found]))
