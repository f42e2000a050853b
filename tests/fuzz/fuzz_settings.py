"""Fuzzes method settings: `python tests/fuzz/fuzz_settings.py -max_total_time=30`, with atheris."""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["deconarena"]):
    from deconarena.contract.settings import parse
    from deconarena.errors import InputError


def attempt(data):
    try:
        spec = parse("m[" + data.decode(errors="replace"))
    except InputError:
        return
    assert parse(str(spec)) == spec
    with suppress(InputError):
        assert all(point.settings.keys() == spec.choices.keys() for point in spec.candidates())


if __name__ == "__main__":
    atheris.Setup(sys.argv, attempt)
    atheris.Fuzz()
