"""What `anchored` does beyond a leaderboard: intervals, single samples, unusual samples, speed.

    python benchmarks/anchored.py [cohorts] [prior] [speed]

`cohorts` and `prior` need the public data, and fit the method without whatever they test it on.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import deconarena
from deconarena import Bulk, Prediction, Training
from deconarena.contract.registry import Registry
from deconarena.expression.genes import match_genes
from deconarena.formats.tables import write_table
from deconarena.runner.loading import Loader
from deconarena.runner.splits import Splitter
from deconarena.tasks.fractions import metrics
from deconarena.tasks.fractions.pseudobulk import mix
from deconarena.tasks.fractions.train import lineage_of

FIVE = ["B", "CD4 T", "CD8 T", "NK", "Monocyte"]
#: Sorted populations. The cells of the other single-cell references are labelled by cluster.
SORTS = ("sc_zheng_facs", "sorted_blueprint", "sorted_gse115736", "sorted_gse118165")
B_SHARE = 0.7
REPEATS = 5


def one_at_a_time(model, bulk):
    samples = np.arange(len(bulk.samples))
    return Prediction.joined([model.predict(bulk.take(one)) for one in samples[:, None]])


def cohorts(registry):
    """Each `blood` cohort, predicted whole and one sample at a time."""
    suite = registry.entry("suite", "blood").record
    splitter, rows = Splitter(suite, Loader(registry)), {}
    for name in suite.datasets:
        split = splitter.recipes(name, 0)[0].make()
        model, bulk = deconarena.build("anchored").fit(split.train), split.test.input
        rows[name] = {}
        for way, answer in (("whole", model.predict(bulk)), ("single", one_at_a_time(model, bulk))):
            paired = model.task.logic.pair(split.test.truth, answer, scores=False)
            for metric in (metrics.pearson, metrics.rmse, metrics.coverage):
                measure = metric(paired, np.ones((1, len(bulk.samples))))
                rows[name][f"{way} {metric.__name__}"] = measure.overall[0]
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show(table)


def prior(registry):
    """Sorted cells, and cohorts that are mostly B cells. All fits expect ordinary PBMC."""
    loader = Loader(registry)
    pool = [loader.load(name) for name in registry.entry("suite", "blood").record.pool]

    def without(*studies):
        kept = [item for item in pool if item.study not in studies]
        labelled = [item.cohort for item in kept if item.cohort is not None]
        references = [item.reference for item in kept if item.record.reference]
        context = {"renormalise": True, "tissue": "pbmc"}
        return deconarena.build("anchored").fit(Training(labelled, references, FIVE, context))

    rows, models = [], {}
    for name in SORTS:
        models[name] = model = without(name)
        bulk, types = populations(loader.load(name).reference)
        together, alone = model.predict(bulk).values, one_at_a_time(model, bulk).values
        for label, kind in types.items():
            rows.append((name, label, alone.loc[label, kind], together.loc[label, kind]))
    table = pd.DataFrame(rows, columns=["left out", "population", "alone", "together"])
    show(table.set_index("left out"))

    cells = loader.load("sc_zheng_facs").reference
    rng = np.random.default_rng(0)
    shares = pd.DataFrame((1 - B_SHARE) * rng.dirichlet([6, 4, 2, 4], 20), columns=FIVE[1:])
    shares = shares.assign(B=B_SHARE).reindex(columns=cells.cell_types, fill_value=0)
    counts = mix(cells, shares, rng)[0]
    mixed = Bulk(counts, shares.index.astype(str), cells.genes, "counts", platform="umi")
    sorts, _ = populations(loader.load("sorted_blueprint").reference)
    spiked = with_b_cells(loader.load("monaco").cohort, sorts.frame().loc["Naive B"])
    called = {
        "Zheng cells, 70% B": models["sc_zheng_facs"].predict(mixed),
        "monaco with BLUEPRINT B, 70%": without("monaco", "sorted_blueprint").predict(spiked),
    }
    show(pd.DataFrame({k: p.values["B"].agg(["mean", "min"]) for k, p in called.items()}).T)


def populations(reference):
    """A sample for each population that belongs to one of the five types, and those types."""
    sums = reference.sums(reference.labels)
    types = {k: v for k, v in lineage_of({}).pooling(sums.index, FIVE).items() if v in FIVE}
    sums = sums.loc[list(types)]
    bulk = Bulk(sums.to_numpy(), sums.index, sums.columns, "linear", platform=reference.platform)
    return bulk, types


def with_b_cells(cohort, profile):
    """The samples with enough of `profile` to be 70% B, if all cells held equal mRNA."""
    places = match_genes(profile.index, cohort.input.genes)
    bulk = cohort.input.take_genes(places[places >= 0]).to("cpm")
    added, mean = profile.to_numpy()[places >= 0], bulk.values.mean(axis=0)
    # Most of BLUEPRINT's total is structural RNA, so the scales are matched by the median gene.
    added = added / np.median(added[mean > 10] / mean[mean > 10])
    five = cohort.truth.values[FIVE]
    own = (five["B"] / five.sum(axis=1)).to_numpy()[:, None]
    weight = (B_SHARE - own) / (1 - own)
    return replace(bulk, values=(1 - weight) * bulk.values + weight * added)


def speed(registry):
    """Copies of the `sdy67_12` samples with counting noise, by the built-in model."""
    real = Loader(registry).load("sdy67_12").cohort.input
    rng = np.random.default_rng(0)
    counts = rng.poisson(real.values[rng.integers(len(real.samples), size=1000)]).astype(float)
    bulk = Bulk(counts, [f"s{number}" for number in range(1000)], real.genes, "counts")
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        table = bulk.take(np.arange(100)).frame().T.astype(int).rename_axis("gene")
        write_table(table, Path(folder, "bulk.tsv"))
        for method in ("anchored", "quantiseq"):
            model = deconarena.build(method).fit(Training())
            command = [sys.executable, "-m", "deconarena", "predict", method, "bulk.tsv"]
            command += ["-o", "fractions.tsv"]
            times[method] = {
                "1,000 samples, once read (s)": seconds(model.predict, bulk),
                "the command, 100 samples (s)": seconds(
                    subprocess.run, command, cwd=folder, check=True, capture_output=True
                ),
            }
    show(pd.DataFrame(times))


def seconds(function, *arguments, **options):
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def show(table):
    print(table.to_markdown(floatfmt=".3f"), end="\n\n", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cohorts, prior, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    with Registry([]).active() as active:
        for part in parser.parse_args().parts:
            parts[part](active)
