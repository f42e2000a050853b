"""Score `plate-bayes` beside the contest's first-, second- and ninth-place programs.

    python benchmarks/dpeak.py WORK --first JAR --second PROGRAM --ninth JAR [--case NAME]...

The winner's forests are grown on two full simulated plates with exact truth. On re-paired beads it
also runs with forests grown on that dataset's training plates. A case of several plates gives their
mean. The last row of a case sets `plate-bayes` against the best entry for each measure, with a 95%
interval from resampling wells: the ratio of the errors, and the difference of the others.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from dpeak_entries import Entry, first_place, ninth_place, parser, second_place
from tabulate import tabulate

from deconarena import Cohort, Floats, Split, Training, build
from deconarena.contract.measures import Paired
from deconarena.tasks.dpeak import metrics
from deconarena.tasks.dpeak.simulate import simulate_plate
from deconarena_datasets.plates import repaired

OURS, DRAWS, REPEATS = "plate-bayes", 1000, 5
MEASURES = ("log2_mse", "spearman", "auc", "kd_recall")
TRAINING_SEED, TEST_SEED = 7001, 7002  # No constant of `plate-bayes` was chosen on these plates.


def simulated(kind: str, count: int = 1, seed: int = TEST_SEED, **settings: object) -> list[Cohort]:
    label = list(f"{kind}{settings}".encode())
    plates = (simulate_plate(kind, seed=[seed, n, *label], **settings) for n in range(count))
    return [plate.cohort("exact") for plate in plates]


@cache
def pairings() -> list[Split]:
    return [split for seed in range(REPEATS) for split in repaired.plates(seed=seed)]


def real(role: str) -> list[Cohort]:
    return [split.test for split in pairings() if split.role == role]


CASES: dict[str, Callable[[], list[Cohort]]] = {
    "compound": partial(simulated, "compound"),
    "shrna": partial(simulated, "shrna"),
    "skewed": partial(simulated, "compound", noise="skewed"),
    "independent": partial(simulated, "shrna", correlated=False),
    "10-wells": partial(simulated, "shrna", REPEATS, wells=10),
    "real-dpk": partial(real, "test"),
    "real-rep": partial(real, "holdout"),
}


def forest_training() -> list[Cohort]:
    return [simulated(kind, seed=TRAINING_SEED)[0] for kind in ("compound", "shrna")]


def measured(cohort: Cohort, values: pd.DataFrame, weights: Floats) -> Floats:
    """Measures x draws; NaN for one that does not apply."""
    truth = cohort.truth
    pair = truth.values.to_numpy(), values.reindex_like(truth.values).to_numpy()
    paired = Paired(*pair, list(truth.values), truth)
    results = (getattr(metrics, name)(paired, weights) for name in MEASURES)
    return np.array([np.full(len(weights), np.nan) if r is None else r.overall for r in results])


def rows(case: str, scores: dict[str, Floats]) -> Iterator[list[str]]:
    for name, score in scores.items():
        yield [case, name, *(f"{value:.4f}".replace("nan", "") for value in score[:, 0])]
    entries, against = np.array([s for name, s in scores.items() if name != OURS]), []
    for name, ours, theirs in zip(MEASURES, scores[OURS], entries.swapaxes(0, 1), strict=True):
        is_error = name == "log2_mse"
        best = theirs[np.argmin(theirs[:, 0]) if is_error else np.argmax(theirs[:, 0])]
        draws = ours / best if is_error else ours - best
        if np.isnan(draws[0]):
            against.append("")
            continue
        low, high = np.nanquantile(draws[1:], [0.025, 0.975])
        form = ".2f" if is_error else "+.3f"
        against.append(f"{draws[0]:{form}} ({low:{form}} to {high:{form}})")
    yield [case, "against the best", *against]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--case", action="append", choices=CASES)
    given = arguments.parse_args()
    if not (given.first and given.second and given.ninth):
        arguments.error("give all three programs")
    entries: dict[str, Entry] = {
        "first": first_place(given.first, given.work / "first", forest_training),
        "second": second_place(given.second, given.work / "second"),
        "ninth": ninth_place(given.ninth, given.work / "ninth"),
    }
    on_real = first_place(
        given.first, given.work / "first-real", lambda: pairings()[0].train.cohorts[-2:]
    )
    model, table = build(OURS).fit(Training()), []
    for case in given.case or CASES:
        cohorts = CASES[case]()
        wells = len(cohorts[0].input.samples)
        # Pairings of the same real wells are no new evidence, so all plates share their draws.
        draws = np.random.default_rng(0).multinomial(wells, np.full(wells, 1 / wells), DRAWS)
        weights = np.vstack([np.ones(wells), draws])
        rivals = entries | ({"first, real training": on_real} if case.startswith("real") else {})
        found = []
        for number, cohort in enumerate(cohorts):
            folder = given.work / "plates" / f"{case}-{number}"
            answers = {OURS: model.predict(cohort.input).values}
            answers |= {name: entry.predict(cohort.input, folder) for name, entry in rivals.items()}
            found.append([measured(cohort, values, weights) for values in answers.values()])
        table += rows(case, dict(zip(answers, np.mean(found, axis=0), strict=True)))
    print(tabulate(table, ["case", "method", *MEASURES], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
