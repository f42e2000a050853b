"""`gate`: a run against a committed leaderboard, for CI."""

import math
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from deconarena.board.text import table_text
from deconarena.contract.records import Metric
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, some, unknown_name
from deconarena.formats.atomic import replacing, write_text
from deconarena.formats.fingerprint import ROUNDING
from deconarena.formats.parquet import read_parquet
from deconarena.runner.folder import RunFolder
from deconarena.runner.messages import FAILURES

DEFAULT_TOLERANCE, DEFAULT_SLOWDOWN = 0.02, 2.0
PASSING = ("ok", "better", "new")
COLUMNS = ["task", "method", "verdict", "metric", "baseline", "now", "detail"]
#: A change counts only past this many standard errors of the seeds.
_STANDARD_ERRORS = 2
#: A change this small is rounding, even from a baseline of zero.
_NOTHING = 1e-9
#: Start-up and the machine's other work move a job's time by about this many seconds.
_JITTER = 1.0
#: A time of fewer seconds is too noisy to show that the machine has become faster.
_STEADY = 0.1


def gate(
    run: str | os.PathLike[str],
    *,
    baseline: str | os.PathLike[str],
    tolerance: float = DEFAULT_TOLERANCE,
    slowdown: float = DEFAULT_SLOWDOWN,
    timed_against: str | None = None,
    summary: str | os.PathLike[str] | None = None,
    junit: str | os.PathLike[str] | None = None,
    update: bool = False,
    plugins: Iterable[Plugin] = (),
) -> pd.DataFrame:
    """A verdict for each method. The frame's `attrs["passed"]` says whether all pass.

    Args:
        baseline: an earlier run's `leaderboard.parquet`.
        tolerance: how much worse the ranking metric may get, as a share of its baseline value.
        slowdown: how many times slower a method may get, relative to `timed_against`.
        timed_against: by default the method whose time changed by the median factor.
        summary: where the Markdown goes; by default `gate.md` in the run.
        junit: where the JUnit XML goes; by default `gate.xml` in the run.
        update: make this run the baseline, unless one of its jobs failed.
    """
    if not tolerance >= 0 or not slowdown >= 1:
        raise InputError("tolerance must be at least 0, and slowdown at least 1")
    folder, registry = RunFolder(run).finished(), Registry(plugins)
    board, jobs = folder.table("leaderboard"), folder.table("jobs")
    failed = jobs[jobs["status"].isin(FAILURES) & (jobs["role"] == folder.manifest["role"])]
    exists = Path(baseline).exists()
    if not exists and not update:
        raise InputError(f"{baseline}: no such file. Make this run the baseline with --update")
    old, facts = read_parquet(baseline) if exists else (board.iloc[:0], folder.manifest)
    if "ranked_by" not in old.columns:
        raise InputError(f"{baseline}: not a leaderboard")
    if timed_against not in (None, *board["method"]):
        raise unknown_name("method", str(timed_against), board["method"])
    rows = []
    for task in dict.fromkeys([*old["task"], *board["task"]]):
        before, now = (_by_method(frame, task) for frame in (old, board))
        changed = _changed_data(task, jobs, facts, folder.manifest)
        pace = _pace(before, now, timed_against)
        for method in before | now:
            errors = failed[(failed["task"] == task) & (failed["method"] == method)]
            row = _standing(before.get(method), now.get(method), errors, changed)
            if row is None:
                row = _accuracy(before[method], now[method], _metrics(registry, task), tolerance)
                if row["verdict"] in PASSING:
                    row |= _speed(before[method], now[method], pace, slowdown)
            rows.append({"task": task, "method": method, **row})
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"baseline": float, "now": float})
    table.attrs["passed"] = bool(failed.empty if update else table["verdict"].isin(PASSING).all())
    write_text(summary or folder.path / "gate.md", _markdown(table))
    write_text(junit or folder.path / "gate.xml", _junit(table))
    if update and failed.empty:
        with replacing(baseline) as draft:
            shutil.copyfile(folder.path / "leaderboard.parquet", draft)
    return table


def _by_method(board: pd.DataFrame, task: str) -> dict[str, dict[str, Any]]:
    return {row["method"]: row for row in board[board["task"] == task].to_dict("records")}


def _metrics(registry: Registry, task: str) -> dict[str, Metric]:
    return {metric.name: metric for metric in registry.metrics(task)}


def _changed_data(
    task: str, jobs: pd.DataFrame, before: Mapping[str, Any], now: Mapping[str, Any]
) -> list[str]:
    """The task's datasets that differ from the baseline's, and any that the run has lost."""
    own = dict.fromkeys(jobs.loc[jobs["task"] == task, "dataset"])
    old, new = before["sketches"], now["sketches"]

    def same(name: str) -> bool:
        return old.get(name, {}).keys() == new[name].keys() and all(
            abs(old[name][split] - sketch) <= ROUNDING for split, sketch in new[name].items()
        )

    return [*(name for name in own if not same(name)), *(name for name in old if name not in new)]


def _standing(
    before: dict[str, Any] | None,
    now: dict[str, Any] | None,
    errors: pd.DataFrame,
    changed: list[str],
) -> dict[str, Any] | None:
    """The verdict, if it does not come from comparing scores."""
    for job in errors.itertuples():
        return {"verdict": "failed", "detail": f"{job.status} on {job.dataset}: {job.message}"}
    if now is None:
        return {"verdict": "vanished", "detail": "it is not in this run"}
    if before is None:
        return {"verdict": "new"}
    if changed:
        detail = f"the data, splits or seeds differ from the baseline's: {some(changed)}"
        return {"verdict": "not comparable", "detail": detail}
    lost_rank = pd.isna(now["rank"]) and not pd.isna(before["rank"])
    if now["covered"] < before["covered"] - _NOTHING or lost_rank:
        return {"verdict": "vanished", "detail": now["note"]}
    if now["covered"] > before["covered"] + _NOTHING:
        return {"verdict": "not comparable", "detail": "it covers more than in the baseline"}
    return None


def _accuracy(
    before: dict[str, Any], now: dict[str, Any], metrics: dict[str, Metric], tolerance: float
) -> dict[str, Any]:
    # A method that gives scores is held to the first metric that it has.
    known = (n for n in (before["ranked_by"], *metrics) if n in metrics and pd.notna(before.get(n)))
    if (name := next(known, None)) is None:
        return {"verdict": "ok", "detail": now["note"]}
    old, new = before[name], now.get(name, math.nan)
    noise = _STANDARD_ERRORS * math.hypot(*(_or_zero(row["seed_error"]) for row in (before, now)))
    allowed = max(tolerance * abs(old), noise, _NOTHING)
    change = metrics[name].loss(new) - metrics[name].loss(old)
    verdict = "better" if change < -allowed else "ok" if change <= allowed else "worse"
    detail = "" if verdict == "ok" else f"changed by {new - old:+.4g}; {allowed:.4g} is allowed"
    return {"verdict": verdict, "metric": name, "baseline": old, "now": new, "detail": detail}


def _pace(
    before: dict[str, dict[str, Any]], now: dict[str, dict[str, Any]], reference: str | None
) -> tuple[str, float]:
    """The reference method, and how many times longer it takes in this run."""
    factors = {
        name: now[name]["seconds"] / row["seconds"]
        for name, row in before.items()
        if name in now and row["seconds"] > 0 and now[name]["seconds"] > 0
    }
    if reference is not None and reference in factors:
        return reference, factors[reference]
    steady = [name for name in factors if before[name]["seconds"] >= _STEADY]
    ordered = sorted(steady if len(steady) > 1 else factors, key=factors.__getitem__)
    reference = ordered[(len(ordered) - 1) // 2] if ordered else ""
    factor = factors.get(reference, 1.0)
    return reference, factor if reference in steady else max(factor, 1.0)


def _speed(
    before: dict[str, Any], now: dict[str, Any], pace: tuple[str, float], slowdown: float
) -> dict[str, Any]:
    expected = before["seconds"] * pace[1]
    if not now["seconds"] > max(slowdown * expected, expected + _JITTER):
        return {}
    detail = f"{now['seconds'] / expected:.1f} times slower, relative to {pace[0]}"
    return {"verdict": "slower", "detail": detail}


def _or_zero(value: float) -> float:
    return 0.0 if math.isnan(value) else value


def _markdown(table: pd.DataFrame) -> str:
    failing = int((~table["verdict"].isin(PASSING)).sum())
    headline = f"{failing} of {len(table)} methods fail" if failing else "all methods pass"
    return f"## deconarena gate: {headline}\n\n{table_text(table, 'markdown')}\n"


def _junit(table: pd.DataFrame) -> str:
    def text(value: object) -> str:  # XML cannot hold control characters, even escaped.
        return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", str(value))

    root = ElementTree.Element("testsuites")
    for task, rows in table.groupby("task", sort=False):
        failures = str((~rows["verdict"].isin(PASSING)).sum())
        facts = {"name": text(task), "tests": str(len(rows)), "failures": failures}
        suite = ElementTree.SubElement(root, "testsuite", facts)
        for row in rows.itertuples():
            case = ElementTree.SubElement(
                suite, "testcase", classname=text(task), name=text(row.method)
            )
            if row.verdict not in PASSING:
                ElementTree.SubElement(case, "failure", type=row.verdict, message=text(row.detail))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
