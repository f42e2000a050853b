"""The built-in suites, one TOML file each."""

from pathlib import Path

from deconarena import Suite, hookimpl, read_suite


@hookimpl
def deconarena_suites() -> list[Suite]:
    # By stem, so that `blood` comes before `blood-cv` when `run -d` looks for a protocol.
    files = sorted(Path(__file__).parent.glob("*.toml"), key=lambda file: file.stem)
    return [read_suite(file) for file in files]
