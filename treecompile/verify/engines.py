"""Running generated SQL for real, in an engine inside this process."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.stored import connect
from treecompile.data.table import Cells, Table
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.emit.sql.literals import Literals, table_parts
from treecompile.ir.schema import has_column
from treecompile.verify.checks import Outputs
from treecompile.verify.statements import Statement

ROW = "treecompile_row"
LOADED = "treecompile_rows"
_MOST_PARAMETERS = 999  # in older SQLite
_IN_DUCKDB = {  # from the numbers that stand for a column's cells. It has two blanks for a number.
    "number": f"coalesce({{}}, CASE WHEN {ROW} % 2 = 1 THEN 'NaN'::DOUBLE END)",
    "integer": "{}::BIGINT",
    "text": "(?::TEXT[])[{}::BIGINT + 1]",
    "boolean": "{}::BOOLEAN",
    "date": "make_timestamp({}::BIGINT)",
}


class Engine:
    """Holds one table of rows at a time. Each statement is run on those, and then undone."""

    def __init__(self, dialect: str, connection: Any, worker: Executor | None = None) -> None:
        self.sql, self.connection = Literals(DIALECTS[dialect]), connection
        self.worker = worker
        self.table: Table | None = None

    def run(self, statement: Statement, table: Table) -> Outputs:
        if table is not self.table:
            self.table = None
            self.connection.execute(f"DROP TABLE IF EXISTS {LOADED}")
            self._load(table)
            self.table = table
        return self.run_on(statement, f"SELECT * FROM {LOADED}", table.names)

    def run_on(self, statement: Statement, rows: str, names: Sequence[str]) -> Outputs:
        """`rows` is a query that gives the model's inputs, with these names in their order."""
        defined = None if statement.form == "column" else statement.name
        for path in filter(None, [statement.table, defined]):
            self._make_schema(table_parts(path)[:-1])
        self.connection.execute("BEGIN")
        try:
            return self._fetched(self._deployed(statement, rows, names))
        finally:
            self.connection.execute("ROLLBACK")

    def _deployed(self, statement: Statement, rows: str, names: Sequence[str]) -> str:
        """Create what the statement needs or defines. Return the query for its outputs."""
        sql, text, form = self.sql, statement.text, statement.form
        table, output = sql.table(statement.table or "cases"), sql.name(statement.outputs[0])
        kept = [name for name in statement.keep if name != "*" and not has_column(name, names)]
        columns = ", ".join(["*", *(f"NULL AS {sql.name(name)}" for name in kept)])
        if form == "column" or len(table_parts(statement.table or "")) > 1:
            kind = "TABLE"
        elif statement.table:
            kind = "VIEW"
        else:  # DuckDB lets a transaction write to one catalog, and a function may name another
            kind = "TEMPORARY VIEW"
        self.connection.execute(f"CREATE {kind} {table} AS SELECT {columns} FROM ({rows}) rows_")
        if form == "select":
            return text
        if form == "expression":
            return f"SELECT (\n{text}\n) AS {output} FROM {table}"
        if form == "column" and not statement.table:  # a part of CREATE TABLE
            typed = self.connection.execute(f"DESCRIBE {table}").fetchall()
            columns = ", ".join(f"{sql.name(name)} {kind}" for name, kind, *_ in typed)
            text = f"CREATE TABLE added_ ({columns}, {text}); INSERT INTO added_ FROM {table}"
            table = "added_"
        self.connection.execute(text)
        if form == "view":
            return f"SELECT * FROM {sql.table(statement.name or '')}"
        if form == "function":
            call = f"{sql.table(statement.name or '')}({', '.join(map(sql.name, names))})"
            return f"SELECT {call} AS {output} FROM {table}"
        return f"SELECT {sql.name(statement.name or '')} AS {output} FROM {table}"

    def _load(self, table: Table) -> None:
        raise NotImplementedError

    def _make_schema(self, qualifiers: list[str]) -> None:
        raise NotImplementedError

    def _fetched(self, query: str) -> Outputs:
        raise NotImplementedError


class _SQLite(Engine):
    def _load(self, table: Table) -> None:
        columns = [*map(_for_sqlite, table.cells.values())]
        names = ", ".join(map(self.sql.name, [ROW, *table.cells]))
        self.connection.execute(f"CREATE TABLE {LOADED} ({names})")
        values = [*chain.from_iterable(zip(range(table.rows), *columns, strict=True))]
        width, marks = len(columns) + 1, f"(?{', ?' * len(columns)})"
        step = width * max(1, _MOST_PARAMETERS // width)  # a statement for each row is far slower
        for start in range(0, len(values), step):
            some = values[start : start + step]
            rows = ", ".join([marks] * (len(some) // width))
            self.connection.execute(f"INSERT INTO {LOADED} VALUES {rows}", some)
        self.connection.commit()

    def _make_schema(self, qualifiers: list[str]) -> None:
        attached = [name.lower() for _, name, _ in self.connection.execute("PRAGMA database_list")]
        for schema in qualifiers:
            if schema.lower() not in (*attached, "temp"):
                self.connection.execute(f"ATTACH ':memory:' AS {self.sql.name(schema)}")

    def _fetched(self, query: str) -> Outputs:
        cursor = self.connection.execute(query)
        rows = cursor.fetchall()
        names = [name for name, *_ in cursor.description]
        return {name: [*map(itemgetter(at), rows)] for at, name in enumerate(names)}


def _are_integers(cells: Cells) -> bool:
    """They are stored as such, so that an integer division would show."""
    if cells.kind != "number" or not cells.integers:
        return False
    return not (np.abs(cells.values.astype(np.float64)) > 2**53).any()


def _for_sqlite(cells: Cells) -> list[Any]:
    if _are_integers(cells):
        whole = np.nan_to_num(cells.values).astype(np.int64)
        return list(np.where(cells.missing, np.array(None), whole).tolist())
    values = cells.objects()
    return [None if at is None else str(at) for at in values] if cells.kind == "date" else values


class _DuckDB(Engine):
    def _load(self, table: Table) -> None:
        frame: dict[str, Any] = {ROW: np.arange(table.rows)}
        selected, levels = [ROW], []
        for index, (name, cells) in enumerate(table.cells.items()):
            frame[f"c{index}"] = cells.values.astype(np.float64)
            kind = "integer" if _are_integers(cells) else cells.kind
            value = _IN_DUCKDB[kind].format(f"c{index}")
            selected.append(f"{value} AS {self.sql.name(name)}")
            if cells.kind == "text":
                levels.append(list(cells.levels))
        self.connection.register("frame_", pd.DataFrame(frame))
        query = f"CREATE TEMPORARY TABLE {LOADED} AS SELECT {', '.join(selected)} FROM frame_"
        self.connection.execute(query, levels)

    def _make_schema(self, qualifiers: list[str]) -> None:
        names = [*map(self.sql.name, qualifiers)]
        if len(names) > 1:
            self.connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {names[0]}")
        if names:
            self.connection.execute(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(names)}")

    def _fetched(self, query: str) -> Outputs:
        results = self.connection.execute(query).fetchnumpy()
        return {column: np.asanyarray(values).tolist() for column, values in results.items()}


Engines = dict[str, Engine]
EMBEDDED = {"sqlite": "SQLite", "duckdb": "DuckDB"}


@contextmanager
def embedded_engines() -> Iterator[Engines]:
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="treecompile-"))
        sqlite = stack.enter_context(closing(sqlite3.connect(":memory:")))
        duckdb, worker = stack.enter_context(connect(scratch)), ThreadPoolExecutor(1)
        duckdb.execute("SET threads = 1")  # on more, a long IN list can change the rows' order
        stack.callback(worker.shutdown, cancel_futures=True)
        stack.callback(duckdb.interrupt)  # first, so that Ctrl-C does not wait for a query
        yield {"sqlite": _SQLite("sqlite", sqlite), "duckdb": _DuckDB("duckdb", duckdb, worker)}
