"""The built-in datasets, their download catalogue and the built-in suites."""
