"""Several methods' predictions of one input: their median, and where they agree."""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.combining import Blend, commensurate, shared_targets
from deconarena.contract.data import Floats, Prediction, Truth
from deconarena.contract.model import Model

AGREEMENT = "agreement"
# Conventions, not tests. Methods agree on a target's order when every pair of them ranks the
# samples at least this alike, and on its level when they lie within this share of their median.
SAME_ORDER, SAME_LEVEL = 0.7, 0.25
#: Unrelated orders of fewer samples reach SAME_ORDER by chance more than one time in ten.
FEWEST_SAMPLES = 6


def compared(found: Mapping[str, Prediction], models: Mapping[str, Model]) -> Prediction:
    """The median, with tables: `agreement`, `pairs`, `spread` and each method's own `by-NAME`.

    Scores have no level, so beside other methods they count for the order alone.
    """
    first = next(iter(models.values()))
    rules, context = first.task.logic, first.memory
    levelled = [name for name, model in models.items() if model.method.gives != "scores"]
    members = levelled or list(found)
    pooled = shared_targets([found[name].values for name in members], rules, context)
    frames = dict(zip(members, pooled, strict=True))
    like = pooled[0]
    for name in found.keys() - frames.keys():
        frames[name] = rules.measured(Truth(found[name].values, context=context), list(like)).values
    arrays = {name: commensurate(frames[name], not levelled, rules, {}) for name in members}

    def frame(values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, like.index, like.columns)

    median = frame(Blend(tuple(members), "median").of(arrays))
    pairs = _pairs({name: frames[name] for name in found}, like.columns)
    tables = {"pairs": pairs}
    if len(levelled) > 1:
        tables["spread"] = frame(np.ptp(list(arrays.values()), axis=0))
    tables[AGREEMENT] = _agreement(median, pairs, tables.get("spread"))
    for name, prediction in zip(_file_names(list(found)), found.values(), strict=True):
        parts = {f"-q{level * 100:g}": part for level, part in prediction.quantiles.items()}
        parts |= {f"-{table}": part for table, part in prediction.tables.items()}
        parts |= {"": prediction.values, "-flags": prediction.flags, "-errors": prediction.errors}
        tables |= {f"by-{name}{end}": part for end, part in parts.items() if part is not None}
    return Prediction(median, flags=_flags(found, like), tables=tables)


def _pairs(frames: Mapping[str, pd.DataFrame], targets: pd.Index) -> pd.DataFrame:
    """Targets x pairs of methods: Spearman's correlation over the samples, 0 if one is constant."""
    scores = {}
    for name, frame in frames.items():
        centred = (ranks := frame.rank()) - ranks.mean()
        scores[name] = (centred / (centred**2).sum() ** 0.5).fillna(0)
    table = pd.DataFrame(index=targets.rename("target"))
    for one, other in combinations(frames, 2):
        products = (scores[one] * scores[other]).sum(min_count=FEWEST_SAMPLES)
        table[f"{one} and {other}"] = products
    return table


def _agreement(
    median: pd.DataFrame, pairs: pd.DataFrame, spread: pd.DataFrame | None
) -> pd.DataFrame:
    table = pd.DataFrame({"mean": median.mean()}, pairs.index)
    table["spread"] = np.nan if spread is None else spread.mean()
    table["correlation"] = pairs.min(axis=1)

    def verdict(agreed: pd.Series, measure: str) -> Any:
        return np.where(table[measure].isna(), "unknown", np.where(agreed, "agree", "differ"))

    table["level"] = verdict(table["spread"] <= SAME_LEVEL * table["mean"].abs(), "spread")
    table["order"] = verdict(table["correlation"] >= SAME_ORDER, "correlation")
    worst = pairs.fillna(np.inf).idxmin(axis=1)
    table["least_alike"] = worst.where(table["order"] == "differ", "")
    return table


def _flags(found: Mapping[str, Prediction], like: pd.DataFrame) -> pd.DataFrame | None:
    """Each method's flags on the same target, or on the whole sample, under its name."""
    flags = np.full(like.shape, "", object)
    for name, prediction in found.items():
        if (own := prediction.flags) is not None:
            whole = own.iloc[:, :1].where((own != "").all(axis=1), "").to_numpy(object)
            words = own.reindex(columns=like.columns, fill_value="").to_numpy(object)
            words = np.where(words != "", words, whole)
            at = words != ""
            flags[at] += (
                np.where(flags[at] != "", "; ", "").astype(object) + f"{name}: " + words[at]
            )
    return pd.DataFrame(flags, like.index, like.columns) if flags.any() else None


def _file_names(labels: list[str]) -> list[str]:
    names = [re.sub(r"[^\w-]+", "_", label).strip("_")[-60:] for label in labels]
    if len({name.lower() for name in names}) == len(names):
        return names
    return [f"{number}-{name}" for number, name in enumerate(names, 1)]
