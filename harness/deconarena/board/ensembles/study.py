"""The ensembles of one task of a run: every subset's held-out score, and the chosen ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from deconarena.board.ensembles.choosing import MOST_MEMBERS, Chooser, subsets
from deconarena.board.ensembles.panel import Panel
from deconarena.contract.combining import Blend, flagged_gaps
from deconarena.contract.data import Floats
from deconarena.contract.measures import mean_of_known
from deconarena.contract.plugin import ENSEMBLE
from deconarena.contract.records import Metric, Task
from deconarena.errors import InputError, some
from deconarena.formats import store
from deconarena.runner.answers import Answer, answers
from deconarena.runner.folder import RunFolder
from deconarena.runner.pool import cores

#: Past this many subsets x scored values, a subset gets only the metric that ranks.
_CELLS_FOR_ALL_METRICS = 2_000_000
#: The way of choosing whose answer joins the leaderboard: whichever other validates best.
CHOSEN = "chosen"


class Study:
    """`members` of one task, which have each answered every scored split."""

    def __init__(
        self, folder: RunFolder, jobs: pd.DataFrame, task: Task, role: str, metric: Metric
    ) -> None:
        self.folder, self.task, self.metric = folder, task, metric
        self.members = list(dict.fromkeys(jobs["method"]))
        self.scores = bool(jobs["scores"].any())
        found = list(answers(folder, jobs, task))
        self.tests = self._panels(a for a in found if a.job.role == role)
        self.validations: dict[tuple[Any, ...], list[Panel]] = defaultdict(list)
        for panel in self._panels(a for a in found if a.job.role == "validation"):
            job = panel.first.job
            self.validations[job.dataset, job.seed, job.serves].append(panel)
        self._choices: dict[tuple[int, ...], tuple[Chooser, dict[str, Blend]]] = {}

    def table(self, metrics: Sequence[Metric]) -> pd.DataFrame:
        """The rows of `ensembles.parquet`, all scored on the held-out splits."""
        chooser, overall = self._choose([p for own in self.validations.values() for p in own])
        pool = self.members if len(self.members) <= MOST_MEMBERS else chooser.members
        blends = list(subsets(pool, len(pool)))
        cells = len(blends) * sum(panel.truth.values.size for panel in self.tests)
        some_metrics = metrics if cells <= _CELLS_FOR_ALL_METRICS else [self.metric]

        def of_subset(blend: Blend) -> dict[str, Any]:
            values = [blend.of(panel.values) for panel in self.tests]
            return _described(blend, blend.rule) | self._means(values, some_metrics)

        rows = [of_subset(blends[0])]  # Alone first, so that threads share what it prepares.
        with ThreadPoolExecutor(1 if some_metrics is metrics else cores()) as threads:
            rows += threads.map(of_subset, blends[1:])
        for way, blend in overall.items():
            values = [self._answer(panel, way)[0] for panel in self.tests]
            rows.append(_described(blend, way) | self._means(values, metrics))
        frame = pd.DataFrame(rows).dropna(axis=1, how="all")
        return frame.assign(task=self.task.name)[["task", *frame.columns]]

    def jobs(self) -> list[dict[str, Any]]:
        """Store the chosen ensemble's predictions, and give its rows for `jobs.parquet`."""
        rows = []
        for panel in self.tests:
            values, blends = self._answer(panel, CHOSEN)
            for fold, (place, blend) in enumerate(zip(self._places(panel), blends, strict=True)):
                used = [panel.answers[member].jobs[fold] for member in blend.members]
                prediction = flagged_gaps(panel.frame(values).iloc[place])
                key = store.digest([str(blend), [job.key for job in used]])
                store.save(prediction, self.folder.file("predictions", key))
                own = {
                    "method": ENSEMBLE,
                    "settings": str(blend),
                    "key": key,
                    "log": "",
                    "scores": self.scores,
                    "fit_seconds": sum(job.fit_seconds for job in used),
                    "predict_seconds": sum(job.predict_seconds for job in used),
                    "peak_mb": max(job.peak_mb for job in used),
                    "independent": not self.scores and all(job.independent for job in used),
                }
                rows.append(used[0]._asdict() | own)
        return rows

    def _panels(self, found: Iterable[Answer]) -> list[Panel]:
        """A panel for each part that no member came from, of the members that answered it whole."""
        groups = defaultdict(list)
        for answer in found:
            job = answer.job
            groups[job.dataset, job.seed, job.serves, job.part].append(answer)
        whole = (
            {answer.job.method: answer for answer in group if answer.share == 1}
            for group in groups.values()
            if not any(answer.seen for answer in group)
        )
        return [Panel(members, self.scores) for members in whole if members]

    def _choose(self, panels: Sequence[Panel]) -> tuple[Chooser, dict[str, Blend]]:
        if (key := tuple(map(id, panels))) not in self._choices:
            able = [name for name in self.members if all(name in p.answers for p in panels)]
            if not panels or not able:
                raise InputError(
                    "there is nothing to choose an ensemble on: the training side gives no "
                    f"validation splits that any of {some(self.members)} answers whole"
                )
            chooser = Chooser(panels, able, self.metric)
            ways = chooser.choices()
            self._choices[key] = chooser, ways | {CHOSEN: min(ways.values(), key=chooser.loss)}
        return self._choices[key]

    def _answer(self, panel: Panel, way: str) -> tuple[Floats, list[Blend]]:
        """A way's values for a panel. Each fold has its own blend, chosen inside its training side:
        another split's validation data may hold this one's samples."""
        values, blends = np.empty(panel.truth.values.shape), []
        for job, place in zip(panel.first.jobs, self._places(panel), strict=True):
            keys = [(job.dataset, job.seed, serves) for serves in ("", job.split)]
            blend = self._choose([p for key in keys for p in self.validations.get(key, ())])[1][way]
            values[place] = blend.of({name: panel.values[name][place] for name in blend.members})
            blends.append(blend)
        return values, blends

    def _places(self, panel: Panel) -> list[slice]:
        edges = np.cumsum(
            [0, *(len(self.folder.truth(job.truth).values) for job in panel.first.jobs)]
        )
        return list(map(slice, edges, edges[1:]))

    def _means(self, values: Sequence[Floats], metrics: Sequence[Metric]) -> dict[str, float]:
        """Each metric's mean over the ranked datasets, as on the leaderboard."""
        by_dataset = defaultdict(list)
        ranked = any(panel.first.job.ranked for panel in self.tests)
        for panel, own in zip(self.tests, values, strict=True):
            if panel.first.job.ranked == ranked:
                by_dataset[panel.first.job.dataset].append(panel.measure(own, metrics))
        means = [mean_of_known(np.array(own), axis=0) for own in by_dataset.values()]
        overall = mean_of_known(np.array(means), axis=0)
        return {metric.name: float(value) for metric, value in zip(metrics, overall, strict=True)}


def _described(blend: Blend, rule: str) -> dict[str, Any]:
    members = "+".join(blend.members)
    return {"members": members, "size": len(blend.members), "rule": rule, "method": str(blend)}
