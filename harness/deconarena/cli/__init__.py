"""The command line. Each command parses, calls the Python function of its name, and prints."""
