"""The Python functions behind `list`, `run`, `fit`, `predict`, `score` and `fetch`."""
