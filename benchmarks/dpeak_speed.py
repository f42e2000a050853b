"""Time a full plate, from text files to a GCT, beside the contest's programs.

    python benchmarks/dpeak_speed.py WORK [--first JAR] [--second PROGRAM] [--ninth JAR] [--all]

Commands take turns, with warm files and compiled kernels, and the table has medians. A plate's time
once running is what each further plate adds to one command. `--all` times the other methods'
commands as well; the learned ones are first fitted to `l1000-compound`.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from dpeak import OURS, forest_training, simulated
from dpeak_entries import first_place, ninth_place, parser, second_place, written
from tabulate import tabulate

from deconarena import fit
from deconarena.tasks.dpeak.batch import MAP_FILE
from deconarena_methods.dpeak import deconarena_methods

MANY = 6


def predict(method: str | Path, plates: Path, out: Path, barcodes: Path) -> float:
    """Run the command, and give its peak memory in MB."""
    words = ["-m", "deconarena", "predict", method, plates, "--map", barcodes, "-o", out]
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, *words], stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {words}")
    return usage.ru_maxrss / 1024


def timed(command: Callable[[], object], out: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and, for our commands, MB."""
    shutil.rmtree(out, ignore_errors=True)  # Or finished plates are skipped.
    before, start = os.times(), time.perf_counter()
    result = command()
    seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    return seconds, cpu, result if isinstance(result, float) else np.nan


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--all", action="store_true")
    arguments.add_argument("--repeats", type=int, default=9)
    given = arguments.parse_args()
    work, folder = given.work, given.work / "plates" / "compound-0"
    if not (folder / MAP_FILE).exists():  # A child's peak memory starts from this process's.
        written(simulated("compound")[0].input, folder)
        os.execv(sys.executable, sys.orig_argv)
    [wells] = [path for path in folder.iterdir() if any(path.glob("*.txt"))]
    for number in range(MANY):
        if not (copy := work / "many" / f"plate{number}").exists():
            shutil.copytree(wells, copy, copy_function=os.link)

    ours = partial(predict, out=work / "timed" / "ours", barcodes=folder / MAP_FILE)
    many = f"{OURS}, {MANY} plates"
    commands = {OURS: partial(ours, OURS, wells), many: partial(ours, OURS, work / "many")}
    for name, make in (
        ("first", partial(first_place, training=forest_training)),
        ("second", second_place),
        ("ninth", ninth_place),
    ):
        if program := getattr(given, name):
            commands[name] = partial(make(program, work / name).run, wells, work / "timed" / name)
    for method in deconarena_methods() if given.all else []:
        model = work / "models" / method.name if method.needs else method.name
        if isinstance(model, Path) and not model.exists():
            model.parent.mkdir(exist_ok=True)
            fit(method.name, datasets=["l1000-compound"], out=model)
        commands[method.name] = partial(ours, model, wells)

    commands[OURS]()
    runs = [[timed(c, work / "timed") for c in commands.values()] for _ in range(given.repeats)]
    medians = dict(zip(commands, np.median(runs, axis=0), strict=True))
    medians[f"{OURS}, once running"] = (medians[many] - medians[OURS]) / [
        MANY - 1,
        MANY - 1,
        np.nan,
    ]
    table = [[name, *row] for name, row in medians.items()]
    print(tabulate(table, ["", "seconds", "CPU seconds", "peak MB"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
