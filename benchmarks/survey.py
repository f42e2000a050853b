"""Time and peak memory of every command and method, at a usual size and ten times that.

    python benchmarks/survey.py [--only PATTERN]

Each step runs once as a command, and once as a call in a fresh interpreter that has imported pandas
and holds the expression as a DataFrame. Steps build on the files of earlier ones.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import deconarena

Step = tuple[str, str, list[str], dict[str, Any]]
FLAGS = {"datasets": "-d", "methods": "-m", "out": "-o"}
CALL = """
import operator, time, pandas, deconarena
function, arguments, options = operator.attrgetter({!r})(deconarena), {!r}, {!r}
arguments = [pandas.read_parquet("bulk.parquet") if a == "bulk.tsv" else a for a in arguments]
started = time.perf_counter()
function(*arguments, **options)
print(time.perf_counter() - started)
"""
#: These need the user's own program or file, or a choice of members.
LEFT_OUT = {"ensemble", "immunedeconv", "omnideconv", "sklearn", "timer"}


def commands(times: int) -> Iterator[Step]:
    def step(name: str, size: str, *arguments: str, **options: Any) -> Step:
        return f"`{name.replace('.', ' ')}`{size}", name, list(arguments), options

    labelled = {"mixtures": "bulk.tsv", "truth": "truth.tsv"}
    three = {"methods": ["nnls", "dtangle", "cellpred"], "datasets": ["demo-even", "demo-noisy"]}
    yield step("list", "", "methods")
    yield step("fetch", ", files present", "blood")
    yield step("new", "", "my-method")
    yield step("check", "", "nnls")
    yield step("run", ", demo, 1 seed", "demo", seeds=times, out="run")
    yield step("run", ", cached", "demo", seeds=times, out="run")
    yield step("board", ", ranked anew", "run", by="spearman")
    yield step("gate", "", "run", baseline="base.parquet", update=True)
    yield step("report", "", "run")
    yield step("plates", "", "run")
    yield step("run", ", a shard of 10 jobs", seeds=times, shard="1/1", out="three", **three)
    yield step("merge", "", "three")
    yield step("ensemble", ", 3 methods", "three")
    yield step("audit", ", 199 shuffles", "signature-mean", datasets=["MGSP"], shuffles=199 * times)
    yield step("fit", ", cellpred, 100 samples", "cellpred", out="model", **labelled)
    yield step("predict", ", that model", "model", "bulk.tsv", out="found.tsv")
    yield step("score", "", "fractions", truth="truth.tsv", prediction="found.tsv")
    yield step("inspect", ", 2,638 cells, PCA", "cells.h5ad", out="cells", umap=False)
    sizes = {"train": 1000 * times, "test": 100 * times}
    yield step("simulate", ", 1,100 samples", "cells.h5ad", out="mixed", **sizes)
    yield step("contest.create", ", 100 samples", "own.toml", out="cup")
    yield step("contest.submit", ", a plugin", "cup", "entry.py", team="one")
    yield step("contest.close", "", "cup")


def methods(_: int) -> Iterator[Step]:
    training = {"fractions": ["sc_pbmc3k"], "dpeak": ["demo-plate"], "response": ["MGSP"]}
    for method in deconarena.list("methods").itertuples():
        if method.name not in {*LEFT_OUT, "prior-mean", "random"}:
            plates = method.task == "dpeak"
            options = {"out": f"{method.name}{'' if plates else '.tsv'}"}
            options |= {"datasets": training[method.task]} if method.needs else {}
            if "donors" in method.needs:
                options["datasets"] = ["sc_zheng_facs", "sc_pbmc4k"]
            input = "plates" if plates else "bulk.tsv"
            yield f"`predict {method.name}`", "predict", [method.name, input], options


def command_line(name: str, arguments: list[str], options: dict[str, Any]) -> list[str]:
    words = [str(Path(sys.executable).with_name("deconarena")), *name.split("."), *arguments]
    for key, value in options.items():
        if isinstance(value, bool):
            words.append(f"--{key}" if value else f"--no-{key}")
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [FLAGS.get(key, f"--{key}"), str(item)]
    return words


def measured(words: list[str], folder: Path) -> tuple[float, float, str]:
    """Seconds, the peak GB of the largest process, and the output."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if process.returncode:
        sys.exit(f"{words} failed:\n{text}")
    return seconds, usage.ru_maxrss / 2**20, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern that a step's name must hold")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as name:
        # A child's peak memory starts at its parent's, so this process never holds the inputs.
        script = Path(__file__).with_name("survey_inputs.py")
        for times in (1, 10):
            subprocess.run([sys.executable, script, Path(name, str(times)), str(times)], check=True)
        print(
            "| step | command, s | x10 | Python, s | x10 | peak, GB | x10 |\n|---"
            + "|--:" * 6
            + "|"
        )
        for steps in (commands, methods):
            for pair in zip(steps(1), steps(10), strict=True):
                if not re.search(only, pair[0][0]):
                    continue
                cells = []
                for times, (_, *call) in zip(("1", "10"), pair, strict=True):
                    home = Path(name, times)
                    seconds, peak, _ = measured(command_line(*call), home / "command")
                    text = measured([sys.executable, "-c", CALL.format(*call)], home / "python")[2]
                    cells.append(
                        [f"{seconds:.1f}", f"{float(text.split()[-1]):.1f}", f"{peak:.2f}"]
                    )
                row = [cell for both in zip(*cells, strict=True) for cell in both]
                print(f"| {pair[0][0]} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
