"""`deconarena contest`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import deconarena
from deconarena.cli import shared

command = Typer(help="Run a contest with a sealed holdout.", no_args_is_help=True)

#: The end of a failed entry's log is shown.
_LINES_SHOWN = 40

Contest = Annotated[Path, Argument(metavar="CONTEST", help="The folder that `create` wrote.")]
Kit = Annotated[Path, Argument(metavar="KIT", help="The entrants' kit.")]
Entry = Annotated[
    Path, Argument(metavar="ENTRY", help="Predictions, a .py or .toml file, or a folder of either.")
]
Team = Annotated[str, Option(metavar="NAME", help="The team.")]
Method = Annotated[
    str | None, Option("--method", "-m", help="name[key=value,...], if the code has several.")
]
Trust = Annotated[bool, Option("--trust", help="Where there is no sandbox, run code without one.")]


@command.command()
def create(
    dataset: Annotated[str, Argument(help="Your dataset's TOML file, or name[key=value,...]")],
    out: Annotated[Path, Option("--out", "-o", metavar="CONTEST", help="A new folder.")],
    deadline: Annotated[
        str | None, Option(metavar="TIME", help="2030-01-31 (its end, UTC) or 2030-01-31T17:00Z.")
    ] = None,
    daily: Annotated[int, Option(metavar="N", help="A team's entries in any 24 hours.")] = 5,
    total: Annotated[int, Option(metavar="N", help="A team's entries in all.")] = 100,
    timeout: Annotated[float, Option(metavar="SECONDS", help="Time limit of code.")] = 3600,
    memory: Annotated[float, Option(metavar="GB", help="Memory limit of code.")] = 8,
    by: Annotated[str | None, Option(metavar="METRIC", help="Rank by this metric.")] = None,
    train_share: Annotated[
        float | None,
        Option(help="Samples to give with their truth. [default: 0.4 if there are no others]"),
    ] = None,
    holdout_share: Annotated[float, Option(help="The holdout's share of the rest.")] = 0.5,
    code_only: Annotated[
        bool, Option("--code-only", help="Keep the holdout's inputs out of the kit.")
    ] = False,
    practice: Annotated[
        bool, Option("--practice", help="Allow a dataset whose truth is public.")
    ] = False,
    plugins: shared.Plugins = None,
) -> None:
    """Write a kit for entrants and a sealed folder."""
    terms = deconarena.contest.create(
        dataset,
        out,
        plugins=plugins or (),
        practice=practice,
        code_only=code_only,
        by=by,
        deadline=deadline,
        daily=daily,
        total=total,
        timeout=timeout,
        memory=memory,
        train_share=train_share,
        holdout_share=holdout_share,
    )
    print(f"Publish {out / 'kit'} and this hash. Keep {out / 'sealed'} private.", file=sys.stderr)
    print(terms.commitment)


@command.command()
def validate(kit: Kit, entry: Entry, method: Method = None, trust: Trust = False) -> None:
    """Check an entry against the kit, without spending quota."""
    run = deconarena.contest.validate(kit, entry, method=method, trust=trust)
    _require_ok(run.status, run.message, run.log)
    ran = "" if run.seconds is None else f" It took {run.seconds:.1f} s and {run.peak_mb:.0f} MB."
    print(f"{entry} is valid.{ran}")


@command.command()
def submit(
    contest: Contest, entry: Entry, team: Team, method: Method = None, trust: Trust = False
) -> None:
    """Take a team's entry and score it for the live board."""
    receipt = deconarena.contest.submit(contest, entry, team=team, method=method, trust=trust)
    took = "" if receipt.seconds is None else f" in {receipt.seconds:.1f} s"
    print(f"{receipt.team}, entry {receipt.number}: {receipt.status}{took}")
    if receipt.climbed:
        print(f"Live {receipt.metric}: {receipt.score:g}")
    elif receipt.score is not None:
        print(f"No clear improvement: the live {receipt.metric} stays {receipt.score:g}")
    if receipt.final is not None:
        print(f"The holdout will score entry {receipt.final}")
    print(f"Entries left: {receipt.left_today} now, {receipt.left} in all")
    _require_ok(receipt.status, receipt.message, receipt.log)


@command.command()
def choose(
    contest: Contest,
    team: Team,
    number: Annotated[int | None, Argument(help="[default: always its last valid one]")] = None,
) -> None:
    """Say which of a team's entries the holdout scores."""
    deconarena.contest.choose(contest, number, team=team)
    print(f"The holdout will score {f'entry {number}' if number else 'the last valid entry'}")


@command.command()
def board(
    contest: Contest,
    live: Annotated[bool, Option("--live", help="The live board, even after the close.")] = False,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Print the live board, or the final one."""
    from deconarena.contest.closing import standings_text

    print(standings_text(deconarena.contest.board(contest, live=live), style))


@command.command()
def close(
    contest: Contest,
    early: Annotated[bool, Option("--early", help="Close before the deadline.")] = False,
    trust: Trust = False,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Score the holdout, once, and reveal its truth."""
    deconarena.contest.close(contest, early=early, trust=trust)
    board(contest, style=style)
    print(f"Publish {contest / 'final'}", file=sys.stderr)


@command.command()
def verify(
    kit: Kit,
    final: Annotated[
        Path | None, Argument(metavar="[FINAL]", help="The results. [default: beside the kit]")
    ] = None,
) -> None:
    """Check the revealed holdout truth against the kit's hash."""
    if not deconarena.contest.verify(kit, final):
        print("The revealed truth does NOT have the hash that the kit published.")
        raise Exit(shared.Exit.FAILED)
    print("The revealed truth has the hash that the kit published.")


def _require_ok(status: str, message: str, log: str) -> None:
    if status != "ok":
        print(*log.splitlines()[-_LINES_SHOWN:], f"{status}: {message}", sep="\n", file=sys.stderr)
        raise Exit(shared.Exit.FAILED)
