"""One task of a stored run, as the report's table and figures need it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from deconarena.board.scoring import OVERALL
from deconarena.contract.exhibits import Exhibit
from deconarena.contract.records import Metric, Task
from deconarena.contract.registry import Registry
from deconarena.formats import store
from deconarena.runner.answers import answers
from deconarena.runner.folder import RunFolder


@dataclass(frozen=True)
class Kind:
    """How a method stands against the best control: its words, CSS class and colour."""

    label: str
    css: str
    colour: str


BETTER = Kind("better than the control", "better", "#1769aa")
UNCLEAR = Kind("no clear difference", "unclear", "#b97a00")
WORSE = Kind("worse than the control", "worse", "#c2352b")
CONTROL = Kind("control", "control", "#667085")
RANKED = Kind("ranked", "ranked", "#344054")
UNRANKED = Kind("not ranked", "unranked", "#98a2b3")
_VERDICTS = {"better": BETTER, "no clear difference": UNCLEAR, "worse": WORSE}
_CELL = ["method", "dataset", "seed", "part", "target"]


@dataclass(frozen=True, eq=False)
class Standing:
    """A task's rows of the run's tables. `task` is None if its plugin is not at hand."""

    name: str
    board: pd.DataFrame
    jobs: pd.DataFrame
    scores: pd.DataFrame
    ensembles: pd.DataFrame
    task: Task | None
    metrics: Sequence[Metric]

    @property
    def ranked_by(self) -> str:
        """The name of the metric that ranks."""
        return str(self.board["ranked_by"].iloc[0])

    @cached_property
    def metric(self) -> Metric | None:
        """Its record, without which the report cannot tell which way is better."""
        return next((metric for metric in self.metrics if metric.name == self.ranked_by), None)

    @property
    def axis(self) -> str:
        """Its name, and which way is better."""
        if self.metric is None:
            return self.ranked_by
        best = self.metric.best
        way = f"{best}er" if isinstance(best, str) else f"nearer to {best:g}"
        return f"{self.ranked_by} ({way} is better)"

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The rows that have a rank."""
        return self.board[self.board["rank"].notna()]

    @cached_property
    def control(self) -> str | None:
        """The best control, from which the leaderboard takes its differences."""
        return next(iter(self.ranked["versus"].dropna()), None)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Each method's kind, in the leaderboard's order."""
        kinds = {row.method: _VERDICTS.get(row.verdict, RANKED) for row in self.ranked.itertuples()}
        return {
            row.method: CONTROL if row.control else kinds.get(row.method, UNRANKED)
            for row in self.board.itertuples()
        }

    def by_dataset(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Methods x datasets: the ranking metric, and why a value is absent or not comparable."""
        methods, datasets = self.board["method"], self.jobs["dataset"].unique()
        own = self.scores[self.scores["metric"] == self.ranked_by]

        def table(rows: pd.DataFrame, column: str, how: str) -> pd.DataFrame:
            cells = rows.groupby(["method", "dataset"])[column].agg(how).unstack()
            return cells.reindex(index=methods, columns=datasets).astype(object)

        values = table(own[own["target"] == OVERALL], "value", "mean").astype(float)
        # Whatever the metric that ranks, another has a row for each target that was predicted.
        counts = table(self.scores.drop_duplicates(_CELL), "value", "size").astype(float)
        notes = table(self.jobs[self.jobs["status"] != "ok"], "status", "first")
        notes = notes.mask(counts.lt(counts.max()) & values.notna(), "partial")
        notes = notes.mask(counts.notna() & values.isna(), "no value")
        seen = table(self.jobs[self.jobs["seen"]], "seen", "size").notna()
        return values, notes.mask(seen & values.isna(), "its source")

    def exhibits(self, folder: RunFolder, task: Task) -> list[Exhibit]:
        """The first seed's answers in the leaderboard's order, less those on a method's source."""
        first = self.jobs[self.jobs["seed"] == self.jobs["seed"].min()]
        order = {method: at for at, method in enumerate(self.board["method"])}
        found = []
        for answer in answers(folder, first[first["method"].isin(order)], task):
            if not answer.seen and answer.paired.targets:
                job = answer.job
                kept = store.header(folder.file("truth", job.truth)).get(job.data, {})
                traits = job.part, job.control, job.scores, kept
                found.append(Exhibit(job.method, job.dataset, job.study, answer.paired, *traits))
        return sorted(found, key=lambda exhibit: order[exhibit.method])


def standings(folder: RunFolder, registry: Registry) -> Iterator[Standing]:
    """Each task of a finished run, on the splits that its leaderboard was made from."""
    role = folder.manifest["role"]
    jobs, scores = (folder.table(name) for name in ("jobs", "scores"))
    studied = (folder.path / "ensembles.parquet").is_file()
    ensembles = folder.table("ensembles") if studied else pd.DataFrame({"task": []})
    tasks = {task.name: task for task in registry.all("task")}
    for name, board in folder.table("leaderboard").groupby("task", sort=False):
        yield Standing(
            name,
            board,
            jobs[(jobs["task"] == name) & (jobs["role"] == role)],
            scores[(scores["task"] == name) & (scores["role"] == role)],
            ensembles[ensembles["task"] == name],
            tasks.get(name),
            registry.metrics(name),
        )
