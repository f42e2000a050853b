"""`score`: a prediction made anywhere, against its truth."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from deconarena.api.fitting import given_options, refuse_overwriting
from deconarena.board.bootstrap import draws_by_method
from deconarena.board.scoring import OVERALL, scores_of
from deconarena.contract.conformity import well_formed
from deconarena.contract.data import Prediction
from deconarena.contract.matching import label
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, some
from deconarena.formats.tables import write_table
from deconarena.runner.answers import Answer
from deconarena.tasks.statistics import interval

log = logging.getLogger(__name__)


def score(
    task: str,
    *,
    truth: Any,
    prediction: Any,
    out: str | os.PathLike[str] | None = None,
    scores: bool = False,
    plugins: Iterable[Plugin] = (),
    **options: Any,
) -> pd.DataFrame:
    """Every metric of a task: a row for `overall` and for each target, a column for each metric.

    The frame's `attrs["interval"]` is the ranking metric's name and its 95% bootstrap interval.

    Args:
        truth: a path or DataFrame. The prediction must have each of its samples.
        prediction: a path, DataFrame or `Prediction`.
        out: a file to write the table to.
        scores: the values only rank samples, so they get no error metrics.
        options: the task's file options, such as `renormalise` and `cell_types`.
    """
    registry = Registry(plugins)
    record = registry.task(task)
    options = given_options(record, options)
    measured = record.logic.read_truth(truth, options)
    given = prediction
    if not isinstance(given, Prediction):
        given = record.logic.read_prediction(prediction, options)
    samples = measured.values.index
    if len(absent := samples.difference(given.values.index)):
        raise InputError(
            f"{label(prediction)}: no row for {len(absent)} of the truth's {len(samples)} samples "
            f"({some(absent, 3)}); its own ids are {some(given.values.index, 3)}"
        )
    try:
        checked = well_formed(given.mapped(lambda frame: frame[frame.index.isin(samples)]), samples)
    except InputError as error:
        raise InputError(f"{label(prediction)}: {error}") from error
    job = SimpleNamespace(method=label(prediction), scores=scores, dataset="", study="")
    answer = Answer(record, [job], measured, checked)
    if not answer.paired.targets:
        raise InputError(
            f"{label(prediction)}: none of its columns ({some(checked.values.columns)}) is among "
            f"the truth's ({some(measured.values.columns)})"
        )
    if len(missing := measured.values.columns.difference(answer.paired.targets)):
        log.warning("Not predicted, so not scored: %s", some(missing))
    rows: dict[str, dict[str, float]] = {}
    metrics = registry.metrics(task)
    for target, name, value in scores_of(answer, metrics):
        rows.setdefault(target, {})[name] = value
    names = [metric.name for metric in metrics if metric.name in rows.get(OVERALL, ())]
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="target"), names)
    ranking = next(metric for metric in metrics if metric.name == record.rank_by)
    if ranking.name in names:
        low, high = interval(draws_by_method([answer], ranking, record.draws)[job.method])
        table.attrs["interval"] = ranking.name, low, high
        log.info("%s: 95%% interval %.3f to %.3f", ranking.name, low, high)
    if out is not None:
        refuse_overwriting(out, [truth, prediction])
        write_table(table, Path(out))
    return table
