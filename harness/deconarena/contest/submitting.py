"""`contest validate`, `submit` and `choose`."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deconarena.contest import ladder
from deconarena.contest import terms as clock
from deconarena.contest.dealing import TEST
from deconarena.contest.entries import copy_code, plugins_of, read_values
from deconarena.contest.folders import Values, open_kit, open_sealed
from deconarena.contest.ledger import WAITING, Entry, Ledger, Team, team_key
from deconarena.contest.marking import answers_of, mark
from deconarena.contest.running import Run, run_code, sandboxed
from deconarena.contract.registry import Registry
from deconarena.errors import InputError
from deconarena.formats import store
from deconarena.formats.atomic import write_text

#: In an entry's folder: the copy of its code, its values for the kit's inputs, and that run's log.
CODE, VALUES, LOG = "code", "values.safetensors", "run.log"


@dataclass(frozen=True)
class Receipt:
    """All that a team may be told of an entry.

    Attributes:
        status: `ok`, or how its code failed, with `message` and `log`.
        climbed: whether it moved the team's live score, which is `score`.
        final: the number of the entry that the holdout would now score.
        left_today, left: the entries that remain of the team's two quotas.
    """

    team: str
    number: int
    status: str
    message: str
    log: str
    seconds: float | None
    climbed: bool
    metric: str
    score: float | None
    final: int | None
    left_today: int
    left: int


def validate(
    kit: str | os.PathLike[str], entry: Any, *, method: str | None = None, trust: bool = False
) -> Run:
    """Check an entry as `submit` would, from the kit alone. It spends no quota and gives no score.

    A bad prediction raises InputError. Code is run, and the result has its `status`, `message`,
    `log`, `seconds` and `values`. The arguments are those of `submit`.
    """
    venue = open_kit(kit)
    if not (plugins := _plugins(entry, method)):
        return Run("ok", values=read_values(entry, venue))
    with tempfile.TemporaryDirectory(prefix="deconarena-") as folder:
        copy_code(Path(entry), code := Path(folder, CODE), venue)
        return run_code(venue, code, plugins, method, venue.terms.inputs, trust)


def submit(
    contest: str | os.PathLike[str],
    entry: Any,
    *,
    team: str,
    method: str | None = None,
    trust: bool = False,
) -> Receipt:
    """Take a team's entry, and score it on the test samples.

    A bad prediction, or an entry past the deadline or a quota, raises InputError and costs nothing.

    Args:
        entry: predictions (a file, a folder with a file for each input, a DataFrame, or a mapping
            from inputs to those), or code (a plugin's `.py` or `.toml` file, or a folder with an
            `entry.py` or `entry.toml` and all else that it needs).
        method: `name[key=value,...]`, if the code registers several.
        trust: where there is no sandbox, run the code without one.
    """
    at, sealed = clock.now(), open_sealed(contest)
    ledger, terms = Ledger(sealed), sealed.terms
    if team_key(team) in (team_key(m.name) for m in Registry().all("method") if m.control):
        raise InputError(f'"{team}" is the name of a control; choose another')
    ledger.require_quota(ledger.team(team), at)
    plugins, folder = _plugins(entry, method), ledger.folder(secrets.token_hex(8))
    try:
        if plugins:
            sandboxed(trust)
            copy_code(Path(entry), folder / CODE, sealed)
        else:
            store.save(read_values(entry, sealed), folder / VALUES)
        with ledger.changing(team) as own:
            ledger.require_quota(own, at)
            number = len(own.entries) + 1
            own.entries.append(Entry(number, at.isoformat(), folder.name, plugins, method, trust))
    except (InputError, OSError):
        shutil.rmtree(folder, ignore_errors=True)
        raise
    own = settle(ledger, team)
    done, left = own.entries[number - 1], terms.total - len(own.entries)
    return Receipt(
        team=own.name,
        number=number,
        status=done.status,
        message=done.message,
        log=(folder / LOG).read_text(encoding="utf-8") if plugins else "",
        seconds=done.seconds,
        climbed=done.score is not None,
        metric=terms.metric,
        score=own.best.score if own.best else None,
        final=own.final.number if own.final else None,
        left_today=min(left, terms.daily - len(own.within_a_day(at))),
        left=left,
    )


def choose(contest: str | os.PathLike[str], number: int | None, *, team: str) -> None:
    """Have the holdout score a team's entry `number`; with None, its last valid one again."""
    ledger = Ledger(open_sealed(contest))
    with ledger.changing(team) as own:
        ledger.require_open(clock.now())
        valid = [entry.number for entry in own.entries if entry.status == "ok"]
        if not valid or number not in (None, *valid):
            raise InputError(f"{own.name} has no valid entry {number or ''}".strip())
        own.chosen = number


def settle(ledger: Ledger, name: str, trust: bool = False) -> Team:
    """Run and score a team's waiting entries in order, those of interrupted submissions too."""
    with ledger.lock(team_key(name)):
        team = ledger.team(name)
        while entry := next((e for e in team.entries if e.status == WAITING), None):
            entry = _judged(ledger, entry, team.best, trust)
            with ledger.changing(name) as team:
                team.entries[entry.number - 1] = entry
    return team


def run_entry(ledger: Ledger, entry: Entry, inputs: Sequence[str], trust: bool) -> Run:
    """Run the copy of an entry's code. One runs at a time, so that their seconds compare."""
    code, trust = ledger.folder(entry.folder) / CODE, trust or entry.trusted
    with ledger.lock("running"):
        return run_code(ledger.sealed, code, entry.plugins, entry.method, inputs, trust)


def values_of(ledger: Ledger, entry: Entry) -> Values:
    """A valid entry's values for the kit's inputs."""
    return dict(store.load(ledger.folder(entry.folder) / VALUES))


def _judged(ledger: Ledger, entry: Entry, best: Entry | None, trust: bool) -> Entry:
    sealed, folder = ledger.sealed, ledger.folder(entry.folder)
    if entry.plugins:
        # It sees only what is in the kit, so its team may read whatever it prints.
        run = run_entry(ledger, entry, sealed.terms.inputs, trust)
        write_text(folder / LOG, run.log)
        entry = replace(entry, message=run.message, seconds=run.seconds, peak_mb=run.peak_mb)
        if run.status != "ok":
            return replace(entry, status=run.status)
        store.save(run.values, folder / VALUES)
    task, truth, metric = sealed.task, sealed.truth(TEST), sealed.metric
    new = answers_of(task, truth, values_of(ledger, entry))
    climbed = np.isfinite(score := mark(new, metric))
    if climbed and best is not None:
        old = answers_of(task, truth, values_of(ledger, best))
        climbed = ladder.climbs(new, old, metric, entry.number)
    return replace(entry, status="ok", score=ladder.rung(score) if climbed else None)


def _plugins(entry: Any, method: str | None) -> list[str]:
    plugins = plugins_of(entry)
    if method is not None and not plugins:
        raise InputError("--method chooses among the methods of a plugin, and the entry has none")
    return plugins
