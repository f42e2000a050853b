"""Time and peak memory of reading and writing an expression table, beside pandas.

python benchmarks/tables.py [--samples 1000] [--genes 20000] [--only read_bulk]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

#: Set-up, which is not timed, and the timed statement.
_LOADED = "from deconarena.formats.tables import *; table = read_table(path)"
CASES = {
    "read_table": ("from deconarena.formats.tables import read_table", "read_table(path)"),
    "read_bulk": ("from deconarena.expression.read import read_bulk", "read_bulk(path)"),
    "pandas.read_csv": ("import pandas", "pandas.read_csv(path, index_col=0)"),
    "write_table": (_LOADED, "write_table(table, path + '.csv')"),
    "pandas.to_csv": (_LOADED, "table.to_csv(path + '.csv')"),
}
_PROGRAM = """
import resource, sys, time
path = sys.argv[1]
{}
start = time.perf_counter()
{}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
peak /= 1e9 if sys.platform == "darwin" else 1e9 / 1024
print(f"{{time.perf_counter() - start:7.2f}} s {{peak:6.2f}} GB")
"""


def write_example(path: Path, samples: int, genes: int) -> None:
    """Genes in rows with two decimals, as TPM is usually shared. A hundred rows are reused."""
    values = np.random.default_rng(0).lognormal(2, 2, (100, samples))
    rows = [",".join(f"{value:.2f}" for value in row) for row in values]
    with path.open("w") as file:
        file.write(",".join(["gene", *(f"S{n}" for n in range(samples))]) + "\n")
        file.writelines(f"G{n},{rows[n % len(rows)]}\n" for n in range(genes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bulk.csv"
        write_example(path, options.samples, options.genes)
        print(f"{options.samples:,} x {options.genes:,}, {path.stat().st_size / 1e6:,.0f} MB")
        for name in options.only:
            print(f"{name:16}", end="", flush=True)
            subprocess.run([sys.executable, "-c", _PROGRAM.format(*CASES[name]), path], check=True)


if __name__ == "__main__":
    main()
