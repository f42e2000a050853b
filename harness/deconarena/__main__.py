"""`python -m deconarena`."""

from deconarena.cli.app import main

main()
