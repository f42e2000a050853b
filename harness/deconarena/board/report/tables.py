"""The rows of the report's tables."""

from typing import Any

import pandas as pd

from deconarena.board.report.standing import Standing
from deconarena.runner.folder import RunFolder
from deconarena.runner.messages import FAILURES

_COSTS = ("seconds", "peak_mb")
#: A message may hold a whole traceback or table. Its log has the rest.
_LONGEST_MESSAGE = 2000


def metric_columns(standing: Standing) -> list[dict[str, Any]]:
    """The leaderboard's columns after the metric that ranks; `extra` ones are hidden at first."""
    board, records = standing.board, {metric.name: metric for metric in standing.metrics}
    shown = standing.task.shown if standing.task else ()
    measured = [name for name in standing.scores["metric"].unique() if name not in _COSTS]
    return [
        {
            "name": name,
            "extra": name not in (*shown, _COSTS[0]),
            "description": records[name].description if name in records else "",
            "descending": name in records and records[name].best == "high",
        }
        for name in dict.fromkeys([*shown, *measured, *_COSTS])
        if name != standing.ranked_by and name in board and board[name].notna().any()
    ]


def unfinished(jobs: pd.DataFrame) -> list[dict[str, Any]]:
    """The jobs that failed, then those skipped. Those of a method with one message are one row."""
    rows = [
        {
            "task": task,
            "method": method,
            "status": status,
            "failed": status in FAILURES,
            "message": message[:_LONGEST_MESSAGE],
            "datasets": ", ".join(own["dataset"].unique()),
            "count": len(own),
            "log": own["log"].iloc[0],
        }
        for (task, method, status, message), own in jobs[jobs["status"] != "ok"]
        .fillna({"message": ""})
        .groupby(["task", "method", "status", "message"], sort=False)
    ]
    return sorted(rows, key=lambda row: not row["failed"])


def datasets(folder: RunFolder, standing: Standing) -> list[dict[str, Any]]:
    """Each dataset's study, size and checksum."""
    rows, checksums = [], folder.manifest["data"]
    for name, own in standing.jobs.groupby("dataset", sort=False):
        first = own[own["seed"] == own["seed"].min()]
        truths = [folder.truth(key) for key in first["truth"].unique()]
        rows.append(
            {
                "name": name,
                "task": standing.name,
                "study": ", ".join(own["study"].unique()),
                "samples": len({sample for truth in truths for sample in truth.values.index}),
                "donors": len({donor for truth in truths for donor in truth.donors}),
                "ranked": own["ranked"].any(),
                "checksum": checksums.get(name, ""),
            }
        )
    return rows
