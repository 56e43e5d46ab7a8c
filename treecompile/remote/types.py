"""Checking that a table's columns have the types that the rules need, with no row fetched."""

from collections.abc import Sequence

import pandas as pd

from treecompile.data.frames import typed_cells
from treecompile.errors import TreecompileError
from treecompile.ir.reading import is_digits
from treecompile.ir.schema import Column
from treecompile.remote.table import RemoteTable

_ENOUGH_ROWS = 1_000  # where a column has one type


def check_types(remote: RemoteTable, columns: Sequence[Column]) -> None:
    """Some engines compare text with a number and raise no error. Text sorts after numbers."""
    doubtful = [column for column in columns if _may_be_mistyped(column, remote)]
    if not doubtful:
        return
    source = remote.renamed(doubtful, rows=0 if remote.dialect.keeps_text else _ENOUGH_ROWS)
    names = [remote.literals.name(column.name) for column in doubtful]
    ends = ", ".join(f"MIN({name}), MAX({name})" for name in names)
    (found,) = remote.database.ask(f"SELECT {ends} FROM {source} rows_").rows
    for place, column in enumerate(doubtful):
        for value in tuple(found)[2 * place : 2 * place + 2]:
            _check(column, value, remote)


def _may_be_mistyped(column: Column, remote: RemoteTable) -> bool:
    if column.kind == "text":
        return not column.reading.codes and any(is_digits(str(x)) for x in column.levels)
    return column.kind == "number" or remote.dialect.keeps_text


def _check(column: Column, value: object, remote: RemoteTable) -> None:
    # SQLite and MySQL take any text for some number, so only an engine that objects is trusted.
    is_parsed = column.reading.is_parsed and remote.dialect.name not in ("sqlite", "mysql")
    if column.kind == "date":  # it is compared as ISO text
        column = Column(column.name, "date") if value else column
    elif isinstance(value, str) and column.kind != "text" and not is_parsed:
        raise TreecompileError(
            f"Column {column.name!r} of {remote.name} holds text, such as {value!r}, where the "
            "rules need numbers. Give it a numeric type, with NULL for a blank."
        )
    typed_cells(column.name, pd.Series([value], dtype=object), column)
