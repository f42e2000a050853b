"""`deconarena merge`."""

import deconarena
from deconarena.cli import shared


def command(
    run: shared.Run, plugins: shared.Plugins = None, style: shared.Format = shared.Style.terminal
) -> None:
    """Put the shards of a run together and print the leaderboard."""
    shared.finish_run(deconarena.merge(run, plugins=plugins or ()), plugins, style)
