"""Run suites and store their leaderboards here, with the README that shows them.

    python leaderboards/update.py [SUITE]...

With no names it runs every built-in suite. Runs go to `runs/`, so it resumes.
"""

import logging
import sys
from pathlib import Path

import deconarena
from deconarena.board.text import board_text, plain
from deconarena.contract.registry import Registry
from deconarena.formats.parquet import read_parquet

HERE = Path(__file__).parent
HEAD = """\
# Leaderboards

`make leaderboards` writes this page from the Parquet files beside it, which hold every metric.
[Metrics and ranks](../docs/metrics.md) explains the columns. Each job had one core of two.
"""


def page() -> str:
    registry, parts = Registry(), [HEAD]
    for file in sorted(HERE.glob("*.parquet"), key=lambda file: file.stem):
        board, facts = read_parquet(file)
        suite = facts["suite"]
        about = f"{suite['description']}. Datasets: {', '.join(suite['datasets'])}."
        table = board_text(board, registry, "markdown")
        parts.append(f"## {file.stem}\n\n{plain(about, 'markdown')}\n\n{table}\n")
    return "\n".join(parts)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("deconarena").setLevel(logging.INFO)
    for suite in sys.argv[1:] or deconarena.list("suites")["name"]:
        run = deconarena.run(suite).attrs["run"]
        if not deconarena.gate(run, baseline=HERE / f"{suite}.parquet", update=True).attrs[
            "passed"
        ]:
            sys.exit(f"{suite}: jobs failed; see {run}")
        (HERE / "README.md").write_text(page())


if __name__ == "__main__":
    main()
