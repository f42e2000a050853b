"""The training schedule, and checks on settings that are made before any work is done."""

from collections.abc import Collection
from dataclasses import dataclass

from deconarena.errors import InputError, unknown_name


@dataclass(frozen=True)
class Schedule:
    """Adam's schedule. The rate rises and falls to 0 `cycles` times; with none it is constant."""

    epochs: int
    batch: int
    learning_rate: float
    cycles: int = 1

    def __post_init__(self) -> None:
        whole(1, epochs=self.epochs)
        whole(2, batch=self.batch)
        between(1e-9, 10, learning_rate=self.learning_rate)

    def rate(self, progress: float) -> float:
        """The learning rate at `progress`, from 0 to 1."""
        phase = progress * self.cycles % 1
        shape = min(10 * phase, (1 - phase) / 0.9) if self.cycles else 1
        return self.learning_rate * shape


def one_of(name: str, value: object, known: Collection[str]) -> None:
    """Stop unless `value` is one of the `known` words."""
    if value not in known:
        raise unknown_name(name, str(value), known)


def whole(least: int, **settings: object) -> None:
    """Stop unless each setting is a whole number of at least `least`."""
    for name, value in settings.items():
        if not isinstance(value, int) or isinstance(value, bool) or value < least:
            raise InputError(f"{name}: expected a whole number from {least}, found {value}")


def between(low: float, high: float, **settings: object) -> None:
    """Stop unless each setting is a number from `low` to `high`."""
    for name, value in settings.items():
        if not isinstance(value, int | float) or not low <= value <= high:
            raise InputError(f"{name}: expected a number from {low:g} to {high:g}, found {value}")
