"""Running generated code for real: Python in this process, and SQL in an embedded engine."""

import math
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.stored import connect
from treecompile.data.table import Table
from treecompile.emit.dialects import DIALECTS
from treecompile.emit.sql_literals import Literals, table_parts

Outputs = dict[str, Any]  # for each output column, its values in row order

ROW = "treecompile_row"
BATCH = "the prediction in a batch"
_DUCKDB_TYPES = {"number": "DOUBLE", "text": "TEXT", "boolean": "BOOLEAN", "date": "TIMESTAMP"}


def load_python(source: str) -> dict[str, Any]:
    module: dict[str, Any] = {"__name__": "rules"}
    exec(compile(source, "rules.py", "exec"), module)  # noqa: S102
    return module


def run_python(module: dict[str, Any], table: Table) -> Outputs:
    columns = {name: cells.objects() for name, cells in table.cells.items()}
    for name, cells in table.cells.items():
        for row in np.flatnonzero(cells.missing)[::2]:
            columns[name][row] = math.nan
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows = rows or [{}] * table.rows
    outputs = {"prediction": [*map(module["predict"], rows)]}
    if "predict_batch" in module and columns:
        together = module["predict_batch"](columns).tolist()
        outputs[BATCH] = [None if each != each else each for each in together]  # noqa: PLR0124
    if "explain" in module:
        explained = [*map(module["explain"], rows)]
        for key in ("rule_id", "support", "confidence"):
            outputs[key] = [each[key] for each in explained]
        outputs["reasons"] = ["; ".join(each["reasons"]) or None for each in explained]
    if "predict_proba" in module:
        shares = [*map(module["predict_proba"], rows)]
        for label in module["CLASSES"]:
            outputs[f"probability_{label}"] = [each[label] for each in shares]
    return outputs


def run_sqlite(query: str, name: str, table: Table) -> Outputs:
    terms = Literals(DIALECTS["sqlite"])
    columns = [
        [moment and str(moment) for moment in cells.objects()]
        if cells.kind == "date"
        else cells.objects()
        for cells in table.cells.values()
    ]
    with closing(sqlite3.connect(":memory:")) as connection:
        for schema in table_parts(name)[:-1]:
            if schema.lower() not in ("main", "temp"):
                connection.execute(f"ATTACH ':memory:' AS {terms.name(schema)}")
        names = ", ".join(map(terms.name, [ROW, *table.cells]))
        connection.execute(f"CREATE TABLE {terms.table(name)} ({names})")
        connection.executemany(
            f"INSERT INTO {terms.table(name)} VALUES (?{', ?' * len(columns)})",
            zip(range(table.rows), *columns, strict=True),
        )
        cursor = connection.execute(query)
        results = zip(*cursor.fetchall(), strict=True)
        return {entry[0]: values for entry, values in zip(cursor.description, results, strict=True)}


def run_duckdb(query: str, name: str, table: Table) -> Outputs:
    terms = Literals(DIALECTS["duckdb"])
    frame: dict[str, Any] = {ROW: np.arange(table.rows)}
    selected = [ROW]
    for index, (column, cells) in enumerate(table.cells.items()):
        is_number = cells.kind == "number"
        values = cells.values.astype(np.float64) if is_number else cells.objects()
        frame[f"c{index}"] = pd.Series(values, dtype=None if is_number else object)
        value = f"c{index}::{_DUCKDB_TYPES[cells.kind]}"
        if is_number:  # DuckDB has two kinds of missing number
            value = f"coalesce({value}, CASE WHEN {ROW} % 2 = 1 THEN 'NaN'::DOUBLE END)"
        selected.append(f"{value} AS {terms.name(column)}")
    with tempfile.TemporaryDirectory() as scratch, connect(scratch) as connection:
        *qualifiers, _ = map(terms.name, table_parts(name))
        if len(qualifiers) > 1:
            connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {qualifiers[0]}")
        if qualifiers:
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(qualifiers)}")
        connection.register("treecompile_rows", pd.DataFrame(frame))
        connection.execute(
            f"CREATE TABLE {terms.table(name)} AS "
            f"SELECT {', '.join(selected)} FROM treecompile_rows"
        )
        results = connection.execute(query).fetchnumpy()
    return {column: np.asanyarray(values).tolist() for column, values in results.items()}


EMBEDDED: dict[str, Callable[[str, str, Table], Outputs]] = {
    "sqlite": run_sqlite,
    "duckdb": run_duckdb,
}
