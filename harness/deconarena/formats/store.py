"""Python data as arrays and JSON in one safetensors file. Opening one runs no code.

Storable values: None, numbers, text, bytes, lists, tuples, sets and dicts; numpy arrays; pandas
indexes, series and frames; scipy sparse matrices; scikit-learn estimators (through skops); and
dataclasses marked `@storable`.
"""

import dataclasses
import json
import os
from pathlib import Path, PurePath
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.formats.atomic import replacing
from deconarena.formats.fingerprint import Fingerprint

FORMAT_VERSION = 1

Memo = dict[int, tuple[object, Fingerprint]]
_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


def storable(cls: _Class) -> _Class:
    """Let instances of a dataclass be stored, under the class's name.

    Its module must be imported before such a file is opened: a file never causes an import. Any
    other class can take part through `to_stored() -> dict` and `from_stored(get)`, a class method
    in which `get(key)` gives each of that dict's values.
    """
    known = _CLASSES.setdefault(cls.__name__, cls)
    if known.__module__ != cls.__module__:
        raise TypeError(f"{known.__module__} already has a storable class {cls.__name__}")
    _CLASSES[cls.__name__] = cls
    return cls


def save(value: object, path: str | os.PathLike[str], header: dict[str, Any] | None = None) -> None:
    """Write `value` atomically, with a JSON `header` that can be read on its own."""
    encoder = _Encoder()
    structure = json.dumps(encoder.encode(value)).encode()
    arrays = {str(number): array for number, array in enumerate(encoder.arrays)}
    arrays["structure"] = np.frombuffer(structure, np.uint8)
    metadata = {"deconarena": str(FORMAT_VERSION), "header": json.dumps(header or {})}
    with replacing(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors ignores the umask and writes private files.
        safetensors.numpy.save_file(arrays, draft, metadata)
        draft.chmod(mode)


def load(path: str | os.PathLike[str]) -> Any:
    """The value that `save` wrote."""
    with _opened(path) as file:
        try:
            return _decode(json.loads(file.get_tensor("structure").tobytes()), file)
        except (ValueError, TypeError, KeyError, RecursionError, safetensors.SafetensorError) as e:
            raise InputError(f"{path}: cannot be opened: {e}") from e


def header(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The header that `save` wrote, without reading the value."""
    with _opened(path) as file:
        return dict(json.loads(file.metadata()["header"]))


def digest(value: object) -> str:
    """A checksum of a storable value's content."""
    return fingerprint(value, {}).exact


def fingerprint(value: object, memo: Memo) -> Fingerprint:
    """The fingerprint of a storable value. A shared `memo` goes through each record once."""
    encoder = _Encoder(memo)
    return Fingerprint(encoder.encode(value), encoder.arrays, encoder.records)


def _opened(path: str | os.PathLike[str]) -> Any:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        file: Any = safetensors.safe_open(path, framework="numpy")
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: cut short, or not written by deconarena ({error})") from error
    version = (file.metadata() or {}).get("deconarena")
    if version is None:
        raise InputError(f"{path}: not written by deconarena")
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path}: format version {version} needs a newer deconarena")
    return file


class _Encoder:
    """Turns a value into JSON, putting its arrays aside. With a memo, its records too."""

    def __init__(self, memo: Memo | None = None) -> None:
        self.arrays: list[NDArray[Any]] = []
        self.records: list[Fingerprint] = []
        self.memo = memo

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            return self._array(value)
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
                return [name, *map(self.encode, items)]
        if isinstance(value, dict):
            return ["dict", *([self.encode(k), self.encode(v)] for k, v in value.items())]
        if _CLASSES.get(type(value).__name__) is type(value):
            return self._record(value)
        if isinstance(value, pd.Index | pd.Series | pd.DataFrame):
            return self._labelled(value)
        return self._foreign(value)

    def _array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind in "biuf":
            self.arrays.append(np.asarray(array, array.dtype.newbyteorder("="), order="C"))
            return ["array", len(self.arrays) - 1]
        items = array.ravel().tolist()
        if not all(type(item) is str for item in items):
            items = [None if item is pd.NA else self.encode(item) for item in items]
            return ["objects", array.shape, items]
        return ["text", array.shape, items, array.dtype.kind == "U"]

    def _record(self, value: Any) -> Any:
        if self.memo is None:
            return self._fields(value)
        if id(value) not in self.memo:
            inner = _Encoder(self.memo)
            # The memo holds the value so that its id is not handed to another object.
            found = Fingerprint(inner._fields(value), inner.arrays, inner.records)
            self.memo[id(value)] = value, found
        self.records.append(self.memo[id(value)][1])
        return ["record"]

    def _fields(self, value: Any) -> Any:
        if hasattr(value, "to_stored"):
            fields = value.to_stored()
        else:
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return ["record", type(value).__name__, {k: self.encode(v) for k, v in fields.items()}]

    def _labelled(self, value: Any) -> Any:
        if isinstance(value, pd.Index):
            return ["index", self._array(value.to_numpy()), self.encode(value.name)]
        index = self.encode(value.index)
        if isinstance(value, pd.Series):
            return ["series", self._array(value.to_numpy()), index, self.encode(value.name)]
        if len(set(value.dtypes.tolist())) <= 1:
            return ["frame", self._array(value.to_numpy()), index, self.encode(value.columns)]
        columns = [self._array(column.to_numpy()) for _, column in value.items()]
        return ["columns", columns, index, self.encode(value.columns)]

    def _foreign(self, value: Any) -> Any:
        if isinstance(value, bytes):
            return ["bytes", self._array(np.frombuffer(value, np.uint8))]
        if isinstance(value, PurePath):
            return ["path", str(value)]
        if type(value).__module__.startswith("scipy.sparse"):
            rows = value.tocsr()
            parts = [self._array(part) for part in (rows.data, rows.indices, rows.indptr)]
            return ["sparse", parts, [int(size) for size in rows.shape]]
        if hasattr(value, "get_params") and hasattr(value, "fit"):
            import skops.io

            return ["estimator", self.encode(skops.io.dumps(value))]
        raise TypeError(f"a {type(value).__qualname__} cannot be stored as arrays and JSON")


def _decode(node: Any, file: Any) -> Any:
    if not isinstance(node, list):
        return node

    def inner(child: Any) -> Any:
        return _decode(child, file)

    match node:
        case ["array", number]:
            return file.get_tensor(str(number))
        case ["text", shape, items, fixed]:
            return np.array(items, str if fixed else object).reshape(shape)
        case ["objects", shape, items]:
            return np.fromiter(map(inner, items), object, len(items)).reshape(shape)
        case ["dict", *pairs]:
            return {inner(key): inner(value) for key, value in pairs}
        case ["record", name, fields]:
            if name not in _CLASSES:
                raise ValueError(f"it holds a {name}, which no loaded plugin defines")
            if restore := getattr(_CLASSES[name], "from_stored", None):
                return restore(lambda key: inner(fields[key]))
            return _CLASSES[name](**{key: inner(value) for key, value in fields.items()})
        case ["index", values, name]:
            return pd.Index(inner(values), name=inner(name))
        case ["series", values, index, name]:
            return pd.Series(inner(values), inner(index), name=inner(name))
        case ["frame", values, index, columns]:
            return pd.DataFrame(inner(values), inner(index), inner(columns), copy=False)
        case ["columns", values, index, columns]:
            frame = pd.DataFrame(dict(enumerate(map(inner, values))), inner(index))
            return frame.set_axis(inner(columns), axis=1)
        case ["bytes", array]:
            return inner(array).tobytes()
        case ["path", text]:
            return Path(text)
        case ["sparse", parts, shape]:
            from scipy.sparse import csr_array

            matrix = csr_array(tuple(map(inner, parts)), shape=tuple(shape))
            matrix.check_format()  # Compiled code trusts the indices.
            return matrix
        case ["estimator", data]:
            import skops.io

            return skops.io.loads(inner(data))
        case [name, *items] if name in _COLLECTIONS:
            return _COLLECTIONS[name](map(inner, items))
    raise ValueError("its structure is damaged")
