"""The paper's comparisons between methods on one plate."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import t as student

from deconarena.contract.measures import Paired
from deconarena.tasks.dpeak import metrics

BENCHMARK = "dpeak-kde"
MAX_SCORE = 1e6
REPLICATE_MEASURES = {
    "replicate_mad": metrics.mad_of_replicates,
    "replicate_spearman": metrics.spearman_of_replicates,
}


def contest_score(
    spearman: float, auc: float, seconds: float, benchmark_seconds: float, auc_power: float = 1
) -> float:
    """The contest's score of a plate. The paper has AUC to the power 1, the organisers' forum 2."""
    speed = np.exp(-seconds / (3 * benchmark_seconds))
    return float(MAX_SCORE * max(spearman, 0) ** 2 * auc**auc_power * speed)


def fixed_effects_difference(values: pd.Series, benchmark: pd.Series) -> tuple[float, float, float]:
    """A method's effect and its 95% interval in `value ~ method + perturbation`.

    The regression holds this method and the benchmark alone, so that no third method moves the
    interval. The perturbations' effects then cancel in the differences.
    """
    differences = (values - benchmark).dropna()
    effect, count = differences.mean(), len(differences)
    reach = student.ppf(0.975, count - 1) * differences.sem() if count > 1 else np.nan
    return effect, effect - reach, effect + reach


def best_share(correlations: pd.DataFrame) -> pd.Series:
    """The share of genes (rows) on which each method (column) is best. A tie is shared."""
    best = correlations.eq(correlations.max(axis=1), axis=0)
    best = best[best.any(axis=1)]
    return best.div(best.sum(axis=1), axis=0).mean()


def gene_correlations(pairs: Mapping[str, Paired]) -> pd.DataFrame:
    """Genes x methods: the rank correlation with the truth across wells."""
    columns = {}
    for method, paired in pairs.items():
        by_gene = metrics.gene_correlations(paired, np.ones((1, len(paired.truth))))
        columns[method] = pd.Series(np.nan if by_gene is None else by_gene[0], paired.targets)
    return pd.DataFrame(columns)


def replicate_differences(pairs: Mapping[str, Paired], benchmark: str) -> pd.DataFrame:
    """For each method, both replicate measures less the benchmark's, with 95% intervals."""
    tables = []
    for name, statistic in REPLICATE_MEASURES.items():
        values = {m: metrics.by_perturbation(statistic, paired) for m, paired in pairs.items()}
        rows = [fixed_effects_difference(value, values[benchmark]) for value in values.values()]
        columns = [f"{name}_difference{end}" for end in ("", "_low", "_high")]
        tables.append(pd.DataFrame(rows, list(values), columns))
    return pd.concat(tables, axis=1)
