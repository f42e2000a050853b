"""A contest's public terms, and the versioned JSON files that a contest keeps."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

from deconarena.errors import InputError
from deconarena.formats.atomic import write_text
from deconarena.runner.messages import Limits

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Terms:
    """What `contest.json` tells everyone.

    Attributes:
        inputs: the names of the inputs in the kit.
        commitment: the salted sha256 of the holdout truth.
        practice: the truth is public, so the ranks prove nothing.
        code_only: the kit lacks the holdout's inputs, so entries must be code.
        deadline: in ISO 8601; None leaves the contest open until it is closed.
        daily, total: a team's quotas, for any 24 hours and for the whole contest.
        timeout, memory: the seconds and GB that one run of an entry's code may take.
    """

    name: str
    task: str
    metric: str
    inputs: Sequence[str]
    commitment: str
    practice: bool
    code_only: bool
    deadline: str | None
    daily: int
    total: int
    timeout: float
    memory: float

    @property
    def limits(self) -> Limits:
        """The limits of one run."""
        return Limits(self.timeout, 1024 * self.memory)

    @property
    def ends(self) -> datetime | None:
        """The deadline as a moment."""
        return None if self.deadline is None else moment(self.deadline)


def now() -> datetime:
    """The contest's clock."""
    return datetime.now(UTC)


def moment(value: str | date) -> datetime:
    """An ISO 8601 time, in UTC unless it names a zone. A date means the end of that day."""
    text = str(value).strip()
    try:
        if len(text) <= len("2030-01-31"):
            return datetime.combine(date.fromisoformat(text), time(23, 59, 59), UTC)
        found = datetime.fromisoformat(text)
    except ValueError as error:
        raise InputError(
            f'deadline "{text}": expected a date such as 2030-01-31, or a time such as '
            "2030-01-31T17:00+01:00"
        ) from error
    return found.replace(tzinfo=found.tzinfo or UTC)


def write_record(path: Path, record: Mapping[str, Any], indent: int | None = None) -> None:
    """Write a record atomically, with the format version."""
    stamped = {"format_version": FORMAT_VERSION, **record}
    write_text(path, json.dumps(stamped, indent=indent) + "\n")


def read_record(path: Path) -> dict[str, Any]:
    """What `write_record` wrote."""
    try:
        record = dict(json.loads(path.read_bytes()))
        version = record.pop("format_version")
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: damaged, or not written by deconarena contest") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: format version {version} needs a newer deconarena")
    return record
