"""The `deconarena` program: its commands, messages and exit codes."""

import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
from typing import Annotated

import typer

import deconarena
from deconarena.cli import commands
from deconarena.cli.shared import Exit
from deconarena.errors import InputError
from deconarena.runner.threads import NO_SPINNING

#: Importing the numerical libraries makes many objects and no garbage, so collect seldom.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def application() -> typer.Typer:
    """The program with every command."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name)(command)
    return app


def main() -> None:
    """Run the command line. Messages go to stderr and results to stdout."""
    os.environ.update(NO_SPINNING | os.environ)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name must not fail to print in any locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s", handlers=[_Stderr()])
    for package in ("deconarena", "deconarena_methods", "deconarena_datasets"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        application()(prog_name="deconarena")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(Exit.BAD_INPUT)
    finally:
        gc.freeze()  # Otherwise the interpreter sweeps every object once more as it exits.


class _Stderr(logging.Handler):
    """Looks up `sys.stderr` for each message, since a progress bar takes it over for a while."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"deconarena {deconarena.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Benchmark deconvolution methods, and run the best on your own files."""
