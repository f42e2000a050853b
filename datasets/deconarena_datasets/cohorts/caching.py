"""The loaders of this package parse their files once."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from deconarena.formats.downloads import parsed
from deconarena_datasets.cohorts import DATASETS

_Parsed = TypeVar("_Parsed")


def cached(parse: Callable[[], _Parsed]) -> Callable[[], _Parsed]:
    """Keep what a loader returns. The loader has the name of its dataset."""

    @wraps(parse)
    def load() -> _Parsed:
        return parsed(parse.__name__, DATASETS[parse.__name__].downloads, parse)

    return load
