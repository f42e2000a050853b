"""Fuzz the CEL or the CDF parser: only InputError may come out, with no hang or huge allocation.

    python tests/fuzz/fuzz_affymetrix.py cel CORPUS -max_total_time=30 -timeout=5 -rss_limit_mb=1024

It needs atheris. CORPUS is a folder of small files of that kind to start from.
"""

import sys
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["deconarena"]):
    from deconarena.errors import InputError
    from deconarena.formats.cdf import parse_cdf
    from deconarena.formats.cel import parse_cel


def main():
    warnings.simplefilter("error")
    parse = {"cel": parse_cel, "cdf": parse_cdf}[sys.argv.pop(1)]

    def one_input(data):
        with suppress(InputError):
            parse(data, Path("fuzzed"))

    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
