"""Writing a file back out, with its own cells as they were and the results beside them."""

import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from treecompile.data.stored import FileSource, quoted
from treecompile.errors import TreecompileError
from treecompile.files import as_cell, replacing

Results = Mapping[str, Any]  # for each new column, one batch of values. Text is a Categorical.


def write_scored(source: FileSource, batches: Iterable[Results], path: Path | None) -> None:
    """Write Parquet or delimited text, as the suffix says, or text to standard output."""
    suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
    if {".xlsx", ".xls", ".json"} & set(suffixes[-1:]):
        raise TreecompileError(f"Cannot write {path}: use .csv, .tsv or .parquet.")
    is_text = suffixes[-1:] != [".parquet"]
    added = _store(source, batches, is_text)
    own = [f"c{index} AS {quoted(name, chr(34))}" for index, name in enumerate(source.names)]
    delimiter = "\t" if ".tsv" in suffixes else source.delimiter
    options = f"FORMAT csv, HEADER, DELIMITER {quoted(delimiter)}" if is_text else "FORMAT parquet"
    if suffixes[-1:] == [".gz"]:
        options += ", COMPRESSION gzip"
    with replacing(path or source.scratch / "scored") as draft:
        try:
            source.connection.execute(
                f"COPY (SELECT {', '.join(own + added)} FROM source POSITIONAL JOIN results) "
                f"TO {quoted(str(draft))} ({options}, USE_TMP_FILE false)"
            )
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from None
    if path is None:
        with (source.scratch / "scored").open(encoding="utf-8", newline="") as text:
            shutil.copyfileobj(text, sys.stdout)


def _store(source: FileSource, batches: Iterable[Results], is_text: bool) -> list[str]:
    """Put the results in a table, which DuckDB can spill to disk. Return SQL for its columns."""
    added: list[str] = []
    for batch in batches:
        if clash := [name for name in source.names if name.lower() in batch]:
            raise TreecompileError(f"{source.name} already has a column {clash[0]!r}. Rename it.")
        frame = pd.DataFrame({name: _column(values, is_text) for name, values in batch.items()})
        source.connection.register("batch", frame)
        source.connection.execute(
            "INSERT INTO results FROM batch" if added else "CREATE TABLE results AS FROM batch"
        )
        added = [
            _select(name, values, is_text and source.decimal) for name, values in batch.items()
        ]
    if not added:
        raise TreecompileError(f"{source.name} has no rows.")
    return added


def _column(values: Any, is_text: bool) -> Any:
    if is_text and isinstance(values, pd.Categorical):
        return values.rename_categories(lambda label: str(as_cell(label)))
    return values


def _select(name: str, values: Any, decimal: str | bool) -> str:
    if decimal == "," and values.dtype.kind == "f":
        return f"replace({name}::TEXT, '.', ',') AS {name}"
    return f"{name}::TEXT AS {name}" if isinstance(values, pd.Categorical) else name
