"""The built-in methods. They register through the same entry point group as any plugin."""
