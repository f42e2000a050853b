"""Contests: a kit for entrants, a sealed holdout, a live board and a final one."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
