"""The errors that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place, the cause and the fix."""


class UnmetNeedError(InputError):
    """A method lacks something it needs, such as a reference or a program: its job is skipped."""


class InvalidPredictionError(InputError):
    """A prediction has the wrong shape, labels or values: its job is invalid."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, with the nearest names."""
    names = {option.lower(): option for option in sorted(known)}
    if close := get_close_matches(name.lower(), names, n=3):
        hint = "Did you mean " + " or ".join(f'"{names[option]}"' for option in close) + "?"
    else:
        hint = f"Known: {some(names.values(), 30) or 'none'}."
    return InputError(f'unknown {kind} "{name}". {hint}')


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few of `items` for a message, with a count of the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
