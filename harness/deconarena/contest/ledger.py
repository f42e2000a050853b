"""Each team's entries, in a file that changes only atomically and under the contest's lock."""

import hashlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock

from deconarena.contest.folders import Sealed
from deconarena.contest.terms import read_record, write_record
from deconarena.errors import InputError

#: The status of an entry that is received and safe, but not yet run and scored.
WAITING = "waiting"
_LONGEST_NAME = 60
_DAY = timedelta(days=1)


@dataclass
class Entry:
    """One submission.

    Attributes:
        folder: the name of its copy's folder, in `entries/`.
        plugins: for code, the files in that copy which register its method.
        trusted: the organiser lets it run without a sandbox, where there is none.
        score: its live score if it climbed the ladder. No other entry's is kept.
    """

    number: int
    received: str
    folder: str
    plugins: list[str]
    method: str | None
    trusted: bool
    status: str = WAITING
    message: str = ""
    seconds: float | None = None
    peak_mb: float | None = None
    score: float | None = None


@dataclass
class Team:
    """A team's entries in order. `chosen` is the number of the one that it wants scored last."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    chosen: int | None = None

    @property
    def best(self) -> Entry | None:
        """The entry whose score is on the live board."""
        return next((entry for entry in reversed(self.entries) if entry.score is not None), None)

    @property
    def final(self) -> Entry | None:
        """The entry for the holdout: the chosen one, or else the last valid one."""
        if self.chosen is not None:
            return self.entries[self.chosen - 1]
        return next((entry for entry in reversed(self.entries) if entry.status == "ok"), None)

    def within_a_day(self, at: datetime) -> list[datetime]:
        """When each entry of the 24 hours before `at` came."""
        times = (datetime.fromisoformat(entry.received) for entry in self.entries)
        return sorted(time for time in times if time > at - _DAY)


class Ledger:
    """The teams of a contest."""

    def __init__(self, sealed: Sealed) -> None:
        self.sealed = sealed

    def lock(self, name: str = "ledger") -> FileLock:
        """A lock that the system releases when its holder dies."""
        return FileLock(self.sealed.path / "locks" / name)

    def folder(self, name: str) -> Path:
        """Where an entry is kept, with its values and logs."""
        return self.sealed.path / "entries" / name

    def team(self, name: str) -> Team:
        """The team of this name, whatever its case and spacing; an empty one if it is new."""
        path = self._file(name)
        return _read(path) if path.is_file() else Team(" ".join(name.split()))

    def teams(self) -> list[Team]:
        """Every team, in the order of their first entries."""
        teams = map(_read, (self.sealed.path / "teams").glob("[!.]*.json"))
        return sorted(teams, key=lambda team: team.entries[0].received)

    @contextmanager
    def changing(self, name: str) -> Iterator[Team]:
        """Give the team under the lock, and save it if nothing is raised."""
        with self.lock():
            yield (team := self.team(name))
            write_record(self._file(name), vars(team) | {"entries": list(map(vars, team.entries))})

    def require_open(self, at: datetime) -> None:
        """Raise InputError if the contest is closed, or past its deadline."""
        if self.sealed.closed.exists():
            raise InputError("the contest is closed")
        if (ends := self.sealed.terms.ends) is not None and at > ends:
            raise InputError(f"the deadline was {ends.isoformat()}")

    def require_quota(self, team: Team, at: datetime) -> None:
        """Raise InputError if the team may not enter now."""
        self.require_open(at)
        terms = self.sealed.terms
        if len(team.entries) >= terms.total:
            raise InputError(f"{team.name} has used its quota of {terms.total} entries")
        if len(recent := team.within_a_day(at)) >= terms.daily:
            again = (recent[-terms.daily] + _DAY).isoformat(timespec="seconds")
            raise InputError(
                f"{team.name} has used its quota of {terms.daily} entries in 24 hours, and may "
                f"enter again after {again}"
            )

    def _file(self, name: str) -> Path:
        return self.sealed.path / "teams" / f"{team_key(name)}.json"


def team_key(name: str) -> str:
    """What a team's files are called. Its name is anyone's text, so it is never a path."""
    words = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    if not (0 < len(words) <= _LONGEST_NAME and words.isprintable()):
        raise InputError(f"a team's name must have 1 to {_LONGEST_NAME} printable characters")
    return hashlib.sha256(words.encode()).hexdigest()[:32]


def _read(path: Path) -> Team:
    record = read_record(path)
    return Team(record["name"], [Entry(**entry) for entry in record["entries"]], record["chosen"])
