"""The harness's own Parquet tables, which carry a format version and facts about their making."""

import json
import os
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from deconarena.errors import InputError
from deconarena.formats.atomic import replacing

FORMAT_VERSION = 1
_KEY = b"deconarena"


def write_parquet(
    frame: pd.DataFrame, path: str | os.PathLike[str], facts: Mapping[str, Any]
) -> None:
    """Write a frame, without its index, and `facts` as JSON under the metadata key `deconarena`."""
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    stamp = json.dumps({**facts, "format_version": FORMAT_VERSION})
    with replacing(path) as draft:
        pq.write_table(table.replace_schema_metadata({**table.schema.metadata, _KEY: stamp}), draft)


def read_parquet(path: str | os.PathLike[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The frame and the facts that `write_parquet` wrote."""
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        facts = json.loads(table.schema.metadata[_KEY])
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a table that deconarena wrote") from error
    if facts.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path}: its format version needs a newer deconarena")
    return table.to_pandas(use_threads=False), facts
