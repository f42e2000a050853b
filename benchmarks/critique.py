"""Redraw the two figures of Xiao and others (2021) in docs/figures/.

python benchmarks/critique.py
"""

import logging
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from deconarena import Cohort, Model, Paired, Training, build
from deconarena.formats.atomic import replacing
from deconarena.tasks.response.metrics import auc_interval, weighted_auc
from deconarena.tasks.response.plots import roc_figure
from deconarena_datasets.response import COHORTS, melanoma

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "figures"
#: The critique drew 50 sets from all genes, and marked an AUC of 0.7.
SETS, MARK = 50, 0.7
PUBLISHED = {"GSE78220": 0.98, "GSE91061": 0.96, "PRJEB23709": 0.86, "MGSP": 0.88}


def paired(model: Model, cohort: Cohort) -> Paired:
    return model.task.logic.pair(cohort.truth, model.predict(cohort.input), scores=True)


def random_aucs(model: Model, cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
    """The AUC on its own training samples of each random set as large as the signature."""
    train, _ = model.task.logic.present_training(model.method, Training([cohort]))
    varying, size = np.flatnonzero(np.ptp(train.bulk.values, axis=0)), len(model.instance.gene_set)
    sets = np.array([rng.choice(varying, size, replace=False) for _ in range(SETS)])
    scores = model.instance.predict_sets(train, train.bulk, sets).T
    truth = np.broadcast_to(cohort.truth.values.to_numpy(), scores.shape)
    return weighted_auc(truth, scores, np.ones((1, len(truth))))[0]


def random_sets_figure(aucs: dict[str, np.ndarray], signature: list[float]) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes, places = figure.add_subplot(), np.arange(1, len(aucs) + 1)
    axes.boxplot(
        list(aucs.values()), tick_labels=list(aucs), showfliers=False, medianprops={"color": "k"}
    )
    spread = np.repeat(places, SETS) + np.tile(np.linspace(-0.15, 0.15, SETS), len(aucs))
    axes.plot(spread, np.concatenate([*aucs.values()]), ".", color="#E69F00", label="Random sets")
    axes.plot(places + 0.33, signature, "X", color="#D55E00", label="ImmuneCells.Sig")
    axes.plot(places + 0.42, [*PUBLISHED.values()], "D", color="0.3", ms=4, label="As published")
    axes.axhline(MARK, color="0.5", linestyle="--", linewidth=1)
    axes.set(ylabel="AUC", ylim=(0.5, 1.01), xlim=(0.55, 4.6))
    axes.set_title("Trained and tested on the same samples")
    axes.legend(loc="lower center", ncols=3, frameon=False)
    return figure


def main() -> None:
    cohorts = {name: getattr(melanoma, name.lower())() for name in COHORTS}
    models = {name: build("nearest-centroid").fit(Training([c])) for name, c in cohorts.items()}
    curves = {
        f"Trained on {trained}": {name: paired(model, cohort) for name, cohort in cohorts.items()}
        for trained, model in models.items()
    }
    matrix = np.array([[auc_interval(p)[0] for p in row.values()] for row in curves.values()])
    rng = np.random.default_rng(0)
    aucs = {name: random_aucs(models[name], cohort, rng) for name, cohort in cohorts.items()}
    figures = {"random-sets": random_sets_figure(aucs, [*matrix.diagonal()])}
    for name, figure in (figures | {"cross-cohort": roc_figure(curves)}).items():
        with replacing(FOLDER / f"critique-{name}.png") as draft:
            figure.savefig(draft, dpi=90)
    for (name, values), own in zip(aucs.items(), matrix.diagonal(), strict=True):
        print(f"{name}: signature {own:.3f}, random sets {values.mean():.3f}")
    print(f"Across cohorts: {matrix[~np.eye(len(matrix), dtype=bool)].mean():.3f}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
