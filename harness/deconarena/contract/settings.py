"""The `name[key=value,...]` notation, and calling a constructor with such settings."""

import inspect
import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from deconarena.errors import InputError, unknown_name

MAX_LENGTH = 10_000
MAX_GRID = 1_000
_WORDS = {"true": True, "false": False, "none": None}
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,30})")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][+-]?[0-9]+)?")


@dataclass(frozen=True)
class Spec:
    """A parsed name. `choices` holds each setting's text: several if it is a grid (`k=1|2`)."""

    name: str
    choices: Mapping[str, tuple[str, ...]]

    def __str__(self) -> str:
        inner = ",".join(f"{key}={'|'.join(texts)}" for key, texts in self.choices.items())
        return f"{self.name}[{inner}]" if inner else self.name

    @property
    def is_grid(self) -> bool:
        """Whether any setting has alternatives."""
        return any(len(texts) > 1 for texts in self.choices.values())

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as Python values."""
        if self.is_grid:
            raise InputError(f"{self}: alternatives are chosen between only in `run`; give one")
        return {key: _value(texts[0]) for key, texts in self.choices.items()}

    def candidates(self) -> list["Spec"]:
        """One spec for each point of the grid."""
        points = list(itertools.islice(itertools.product(*self.choices.values()), MAX_GRID + 1))
        if len(points) > MAX_GRID:
            raise InputError(f"{self.name}: a grid may have at most {MAX_GRID:,} points")
        return [
            Spec(self.name, {key: (text,) for key, text in zip(self.choices, point, strict=True)})
            for point in points
        ]


def parse(text: str) -> Spec:
    """Read `name` or `name[key=value,...]`. Quote a value that holds `,`, `|` or a lone bracket."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a name with its settings may have at most {MAX_LENGTH:,} characters")
    name, bracket, rest = text.strip().partition("[")
    if not name.strip() or (bracket and not rest.endswith("]")):
        raise InputError(f'"{text}": expected name or name[key=value,...]')
    choices: dict[str, tuple[str, ...]] = {}
    for item in filter(None, _split(rest[:-1], ",", text)):
        key, equals, value = (piece.strip() for piece in item.partition("="))
        if not (equals and key.isidentifier() and value):
            raise InputError(f'"{text}": expected key=value, found "{item}"')
        if key in choices:
            raise InputError(f'"{text}": the setting "{key}" is given twice')
        choices[key] = tuple(_split(value, "|", text))
        if not all(choices[key]):
            raise InputError(f'"{text}": "{key}" has an empty alternative')
    return Spec(name.strip(), choices)


def summands(text: str) -> list[str]:
    """The parts of `a+b[k=1]+c`."""
    return _split(text, "+", text)


def call(target: Callable[..., Any], settings: Mapping[str, Any], name: str, **offered: Any) -> Any:
    """`target(**settings)`, and also each of `offered` that it takes and the settings lack."""
    parameters = inspect.signature(target).parameters
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for key, value in settings.items():
        if key in parameters:
            _check_kind(name, parameters[key], value)
        elif not open_ended:
            raise unknown_name(f"setting of {name}", key, parameters)
    arguments = {key: value for key, value in offered.items() if key in parameters} | dict(settings)
    for key, p in parameters.items():
        variadic = p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        if p.default is p.empty and not variadic and key not in arguments:
            raise InputError(f"{name} needs a setting: write {name}[{key}=...]")
    return target(**arguments)


def _check_kind(name: str, parameter: inspect.Parameter, value: object) -> None:
    """Text where a number or switch belongs would otherwise fail far away, or count as true."""
    default = parameter.default
    takes_text = re.search(r"str|Literal|Any", str(parameter.annotation))
    if isinstance(value, str) and isinstance(default, int | float) and not takes_text:
        expected = "true or false" if isinstance(default, bool) else "a number"
        raise InputError(f'{name}[{parameter.name}]: expected {expected}, found "{value}"')


def _split(text: str, mark: str, whole: str) -> list[str]:
    """Cut at each `mark` that is outside brackets and quotes."""
    pieces, start, depth, quote = [], 0, 0, ""
    for at, letter in enumerate(text):
        if quote:
            quote = "" if letter == quote else quote
        elif letter in "\"'" and (at == 0 or text[at - 1] in "=|" or text[at - 1].isspace()):
            quote = letter
        elif letter in "[]":
            depth += 1 if letter == "[" else -1
            if depth < 0:
                break
        elif letter == mark and not depth:
            pieces.append(text[start:at].strip())
            start = at + 1
    if depth or quote:
        raise InputError(f'"{whole}": a bracket or quote is not matched')
    return [*pieces, text[start:].strip()]


def _value(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)
