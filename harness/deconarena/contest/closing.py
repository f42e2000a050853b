"""`contest board` and `close`: the live board, and the one scoring of the holdout."""

import logging
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena.board.ranking import leaderboard
from deconarena.board.scoring import OVERALL, Score, scores_of
from deconarena.board.text import board_text, table_text
from deconarena.contest import terms as clock
from deconarena.contest.commitment import REVEALED, require_committed
from deconarena.contest.dealing import HOLDOUT, TEST
from deconarena.contest.folders import TERMS, Sealed, open_sealed
from deconarena.contest.ladder import DIGITS, rung
from deconarena.contest.ledger import WAITING, Entry, Ledger
from deconarena.contest.marking import Row, answers_of, mark
from deconarena.contest.running import Run
from deconarena.contest.submitting import run_entry, settle, values_of
from deconarena.contest.terms import write_record
from deconarena.contract.registry import Registry
from deconarena.errors import InputError
from deconarena.formats import store
from deconarena.formats.atomic import write_text
from deconarena.formats.parquet import read_parquet, write_parquet
from deconarena.runner.answers import Answer

log = logging.getLogger(__name__)

_BOARD = "leaderboard.parquet"
_PRACTICE = "A practice round: its truth is public, so these ranks prove nothing."
_LIVE = "The live board, on the test samples. The holdout decides."
_MOVED = "From the live board to the holdout:"
_LIVE_SCORE = f"{{:#.{DIGITS}g}}"


def board(contest: str | os.PathLike[str], *, live: bool = False) -> pd.DataFrame:
    """The live board; or, once the contest is closed and unless `live` is set, the final one.

    The frame's `attrs` say whether it is `final`, and whether the round is `practice`.
    """
    sealed = open_sealed(contest)
    final = not live and (sealed.final / _BOARD).is_file()
    frame = read_parquet(sealed.final / _BOARD)[0] if final else _live(sealed)
    frame.attrs = {"final": final, "practice": sealed.terms.practice}
    return frame


def close(
    contest: str | os.PathLike[str], *, early: bool = False, trust: bool = False
) -> pd.DataFrame:
    """End the contest, score each team's final entry on the holdout, and write `final/`.

    It gives a leaderboard with a team in each `method`, and with `entry`, `live_rank`, `live` and
    `moved` (places gained). Called again, it finishes an interrupted close or gives the same board.

    Args:
        early: close before the deadline.
        trust: where there is no sandbox, run entries' code without one.
    """
    sealed = open_sealed(contest)
    ledger, ends = Ledger(sealed), sealed.terms.ends
    with ledger.lock("closing"):
        if not (sealed.final / _BOARD).is_file():
            if not (early or sealed.closed.exists()) and ends is not None and clock.now() < ends:
                raise InputError(f"the deadline is {ends.isoformat()}. To close now, give --early")
            require_committed(sealed.truth(HOLDOUT), sealed.path, sealed.terms.commitment)
            with ledger.lock():
                if not ledger.teams():
                    raise InputError("nobody has entered, so there is nothing to score")
                write_record(sealed.closed, {"closed": clock.now().isoformat()})
            _publish(sealed, _final(ledger, trust))
    return board(contest)


def standings_text(frame: pd.DataFrame, style: str = "terminal") -> str:
    """What `board` gives, as text."""

    def texts(column: str, form: str) -> pd.Series:
        return frame[column].astype(float).map(form.format, na_action="ignore")

    note = "% " * (style == "latex")
    blocks = [note + _PRACTICE] * frame.attrs["practice"]
    if frame.attrs["final"]:
        blocks += [board_text(frame, Registry(), style), note + _MOVED]
        columns = {"rank": frame["rank"], "team": frame["method"], "entry": frame["entry"]}
        columns |= {"live rank": frame["live_rank"], "live score": texts("live", _LIVE_SCORE)}
        table = pd.DataFrame(columns | {"moved": texts("moved", "{:+.0f}").replace("+0", "0")})
    else:
        blocks.append(note + _LIVE)
        metric = frame.columns[2]
        names = frame["team"] + np.where(frame["control"], " (control)", "")
        table = frame.assign(team=names, **{metric: texts(metric, _LIVE_SCORE)})
        table = table.drop(columns="control")
    return "\n\n".join([*blocks, table_text(table, style)])


def _live(sealed: Sealed) -> pd.DataFrame:
    metric, truth, rows = sealed.metric, sealed.truth(TEST), []
    for team in Ledger(sealed).teams():
        best = team.best
        shown = (best.score, best.number, best.seconds) if best else (None, None, None)
        rows.append((team.name, *shown, len(team.entries), False))
        if any(entry.status == WAITING for entry in team.entries):
            log.info("%s has an entry that is not yet scored", team.name)
    for name, values in sealed.controls().items():
        score = rung(mark(answers_of(sealed.task, truth, values), metric))
        rows.append((name, score, None, None, None, True))
    kinds = {metric.name: float, "entry": "Int64", "seconds": float, "entries": "Int64"}
    frame = pd.DataFrame(rows, columns=["team", *kinds, "control"]).astype(kinds)
    frame.insert(0, "rank", metric.loss(frame[metric.name]).rank(method="min").astype("Int64"))
    return frame.sort_values("rank", kind="stable", ignore_index=True)


def _final(ledger: Ledger, trust: bool) -> pd.DataFrame:
    sealed = ledger.sealed
    task, truth = sealed.task, sealed.truth(HOLDOUT)
    runs = {Row(name, control=True): Run("ok", values=v) for name, v in sealed.controls().items()}
    numbers = {}
    for team in ledger.teams():
        team = settle(ledger, team.name, trust)
        if (entry := team.final) is None:
            runs[Row(team.name, "no valid entry")] = Run("invalid")
        else:
            run = _on_holdout(ledger, entry, list(truth), trust)
            runs[Row(team.name, run.status)], numbers[team.name] = run, entry.number
    metrics = Registry().metrics(task.name)
    scored: dict[Answer, Sequence[Score]] = {}
    for row, run in runs.items():
        costs = {"seconds": run.seconds, "peak_mb": run.peak_mb}
        for answer in answers_of(task, truth, run.values, row) if run.status == "ok" else ():
            spent = [(OVERALL, name, cost) for name, cost in costs.items() if cost is not None]
            scored[answer] = [*scores_of(answer, metrics), *spent]
    jobs = pd.DataFrame([replace(row, part=name) for row in runs for name in truth])
    frame = leaderboard(task, jobs, scored, sealed.metric)
    live = _live(sealed).set_index("team").reindex(frame["method"]).reset_index()
    return frame.assign(
        entry=frame["method"].map(numbers).astype("Int64"),
        live_rank=live["rank"],
        live=live[sealed.metric.name],
        moved=live["rank"] - frame["rank"],
    )


def _on_holdout(ledger: Ledger, entry: Entry, inputs: Sequence[str], trust: bool) -> Run:
    """An entry's values for the holdout. Code is run once, and all that it says stays sealed."""
    if not ledger.sealed.terms.code_only:
        return Run("ok", "", entry.seconds, entry.peak_mb, values=values_of(ledger, entry))
    folder = ledger.folder(entry.folder)
    if not (kept := folder / "holdout.safetensors").is_file():
        run = run_entry(ledger, entry, inputs, trust)
        write_text(folder / "holdout.log", f"{run.log}{run.status} {run.message}\n")
        store.save(vars(replace(run, log="")), kept)
    return Run(**store.load(kept))


def _publish(sealed: Sealed, frame: pd.DataFrame) -> None:
    """Write the results. The board comes last, since it says that they are whole."""
    sealed.final.mkdir(exist_ok=True)
    for name in (*REVEALED, TERMS):
        shutil.copyfile(sealed.path / name, sealed.final / name)
    frame.attrs = {"final": True, "practice": sealed.terms.practice}
    write_text(sealed.final / "leaderboard.md", standings_text(frame, "markdown") + "\n")
    write_parquet(frame, sealed.final / _BOARD, {"contest": vars(sealed.terms), "role": HOLDOUT})
