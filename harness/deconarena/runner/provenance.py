"""The versions and the machine behind a result."""

import platform
from importlib.metadata import version
from typing import Any

import deconarena

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba", "torch")


def versions() -> dict[str, str]:
    """Those of deconarena, Python and the libraries that compute."""
    own = {"deconarena": deconarena.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


def machine() -> dict[str, Any]:
    """The kind of machine, without its name."""
    from deconarena.runner.pool import cores

    return {"system": platform.system(), "processor": platform.machine(), "cores": cores()}
