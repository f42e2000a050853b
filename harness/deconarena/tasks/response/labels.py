"""Users' tables of who responded."""

import logging
import re
from typing import Any

import pandas as pd

from deconarena.contract.data import Truth
from deconarena.contract.matching import label
from deconarena.errors import InputError, some, unknown_name
from deconarena.formats.tables import read_table
from deconarena.tasks.response.train import RESPONSE

log = logging.getLogger(__name__)

# Words are compared in lower case, without spaces or punctuation.
_RESPONDER = {"r", "responder", "responders", "response", "cr", "pr", "crpr", "prcr", "nonpd"}
_RESPONDER |= {"completeresponse", "partialresponse", "nonprogressor"}
_NON_RESPONDER = {"nr", "nonresponder", "nonresponders", "nonresponse", "noresponse", "pd"}
_NON_RESPONDER |= {"progressor", "progressivedisease", "progression", "progressed"}
_YES, _NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
_STABLE = {"sd", "stabledisease", "mr", "mixedresponse"}
_UNKNOWN = {"", "na", "nan", "ne", "notevaluable", "unknown", "unk"}

_LABEL_COLUMNS = ({"response", "responder", "responded", *_NON_RESPONDER}, {"class", "label"})
_SAMPLE_COLUMNS = {"sample", "sampleid", "samplename"}
_PATIENT_COLUMNS = {"patient", "patientid", "donor", "donorid", "subject", "subjectid"}


def read_labels(source: Any, donors: str | None = None) -> Truth:
    """Truth from a table of sample ids, `response` and optionally `patient` (or `donors`)."""
    name = label(source)
    given = source.to_frame() if isinstance(source, pd.Series) else source
    table = read_table(given, numeric=False, repeats=True)
    if named := [column for column in table.columns if _word(column) in _SAMPLE_COLUMNS]:
        table = table.reset_index(drop=table.index.name in (None, *table.columns))
        table = table.set_index(table.pop(named[0]).astype(str))
    patients = [column for column in table.columns if _word(column) in _PATIENT_COLUMNS]
    if donors is not None:
        if donors not in table.columns:
            raise InputError(f"{name}: {unknown_name('column', donors, table.columns)}")
        patients.insert(0, donors)
    column = _label_column(table.columns.drop(patients), name)
    response = responses(table[column], name)
    if (unknown := response.isna()).all():
        raise InputError(f'{name}, column "{column}": no sample has a response')
    if unknown.any():
        log.warning("%s gives no response for %s: left out", name, some(table.index[unknown]))
    table, response = table[~unknown], response[~unknown]
    if not patients:
        return Truth(response.to_frame(RESPONSE))
    groups = table[patients[0]].where(table[patients[0]].notna(), table.index.to_numpy())
    return Truth(response.to_frame(RESPONSE), groups.to_numpy(str))


def responses(column: pd.Series, source: str) -> pd.Series:
    """1 for a responder, 0 for a non-responder and NaN for neither, however they are spelled."""
    yes = 0.0 if _word(column.name) in _NON_RESPONDER else 1.0
    meaning = dict.fromkeys(_RESPONDER, 1.0) | dict.fromkeys(_NON_RESPONDER, 0.0)
    meaning |= dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, 1 - yes)
    words = column.map(_word)
    strange = column[~words.isin([*meaning, *_UNKNOWN])]
    if len(strange):
        found = strange.iloc[0]
        cause = "studies differ on whether that is a response" if _word(found) in _STABLE else ""
        raise InputError(
            f'{source}, sample "{strange.index[0]}", column "{column.name}": found "{found}"; '
            f"{cause or 'expected a response'}. Write 1 or R for a responder, 0 or NR for a "
            "non-responder, or leave the cell empty to leave the sample out"
        )
    return words.map(meaning).astype(float)


def _label_column(columns: pd.Index, source: str) -> Any:
    candidates = [[c for c in columns if _word(c) in names] for names in _LABEL_COLUMNS]
    found = next((names for names in candidates if names), list(columns))
    if len(found) != 1:
        raise InputError(
            f'{source}: expected sample ids and one column named "{RESPONSE}", '
            f"found {some(found, 10) or 'only ids'}"
        )
    return found[0]


def _word(cell: object) -> str:
    text = "" if pd.isna(cell) else str(cell).strip().lower()
    if re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", text):
        return re.sub(r"([.,]0*)?(e[-+]?0+)?$", "", text)
    return re.sub(r"[\W_]", "", text)
