"""One module a command, named as it is. Each has a `command`: a function, or a Typer group."""
