"""Writing a file back out, with its own cells as they were and the results beside them."""

import glob
import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from treecompile.data.stored import FileSource, quoted
from treecompile.errors import TreecompileError, log, some
from treecompile.files import as_cell, explained, replacing

_LONGEST_HEADER = 2**20
Results = Mapping[str, Any]  # for each new column, one batch of values. Text is a Categorical.


def write_scored(source: FileSource, batches: Iterable[Results], path: Path | None) -> None:
    """Write Parquet or delimited text, as the suffix says, or text to standard output."""
    suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
    last = suffixes[-1] if suffixes else ""
    if last in (".xlsx", ".xls", ".json"):
        raise TreecompileError(f"Cannot write {path}: use .csv, .tsv or .parquet.")
    is_text = last != ".parquet"
    added = _store(source, batches, is_text)
    kept = {at: name for at, name in enumerate(source.names) if name.lower() not in added}
    own = [f"c{at} AS " + quoted(name, '"') for at, name in kept.items()]
    if replaced := [name for name in source.names if name.lower() in added]:
        log.warning("The new results take the place of the table's own %s.", some(replaced))
    rows = f"SELECT {', '.join([*own, *added.values()])} FROM source POSITIONAL JOIN results"
    delimiter = "\t" if ".tsv" in suffixes else source.delimiter
    options = f"FORMAT csv, HEADER, DELIMITER {quoted(delimiter)}" if is_text else "FORMAT parquet"
    if last == ".gz":
        options += ", COMPRESSION gzip"
    with replacing(path or source.scratch / "scored") as draft:
        try:
            copy = f"COPY ({rows}) TO {quoted(str(draft))} ({options}, USE_TMP_FILE false)"
            source.connection.execute(copy)
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from None
    if path is None:
        with (source.scratch / "scored").open(encoding="utf-8", newline="") as text:
            shutil.copyfileobj(text, sys.stdout)


def is_scored(path: Path) -> bool:
    """Whether a table ends in the columns that `write_scored` adds."""
    with explained("read", path), path.open("rb") as stream:
        magic = stream.read(4)
    try:
        if magic == b"PAR1":
            header = ",".join(duckdb.read_parquet(glob.escape(str(path))).columns).encode()
        else:
            with gzip.open(path) if magic[:2] == b"\x1f\x8b" else path.open("rb") as rows:
                header = rows.readline(_LONGEST_HEADER)
    except (duckdb.Error, OSError, EOFError, zlib.error):
        return False
    added = rb"(^|[,;|\t])prediction([,;|\t](rule_id|reasons|reason_codes))*\s*$"
    return bool(re.search(added, header))


def _store(source: FileSource, batches: Iterable[Results], is_text: bool) -> dict[str, str]:
    """Put the results in a table, which DuckDB can spill to disk. Return SQL for its columns."""
    added: dict[str, str] = {}
    decimal = source.decimal if is_text else "."
    for batch in batches:
        frame = pd.DataFrame({name: _column(values, is_text) for name, values in batch.items()})
        source.connection.register("batch", frame)
        start = "INSERT INTO results" if added else "CREATE TABLE results AS"
        source.connection.execute(f"{start} FROM batch")
        added = {name: _select(name, values, decimal) for name, values in batch.items()}
    if not added:
        raise TreecompileError(f"{source.name} has no rows.")
    return added


def _column(values: Any, is_text: bool) -> Any:
    if is_text and isinstance(values, pd.Categorical):
        return values.rename_categories(lambda label: str(as_cell(label)))
    if is_text and isinstance(values.dtype, pd.StringDtype):
        return pd.Series(values).map(as_cell, na_action="ignore").astype("string")
    return values


def _select(name: str, values: Any, decimal: str) -> str:
    if decimal == "," and values.dtype.kind == "f":
        return f"replace({name}::TEXT, '.', ',') AS {name}"
    return f"{name}::TEXT AS {name}" if isinstance(values, pd.Categorical) else name
