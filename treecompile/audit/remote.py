"""A table in a database: its columns as the engine spells them, and queries of a model over it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from treecompile.data.database import Answer, Database
from treecompile.data.frames import typed_cells
from treecompile.data.table import Cells, Table
from treecompile.emit.dialects import find_dialect
from treecompile.emit.sql import Request, Writer
from treecompile.emit.sql_literals import Literals
from treecompile.errors import log
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, find_column


class RemoteTable:
    def __init__(self, database: Database, name: str) -> None:
        self.database, self.name = database, name
        self.dialect = find_dialect(database.engine)
        self.literals = Literals(self.dialect)
        self.sql = self.literals.table(name)
        self.names = database.ask(f"SELECT * FROM {self.sql} WHERE 1 = 0").names

    def column(self, name: str) -> str:
        return self.literals.name(find_column(name, self.names))

    def has_values(self, name: str) -> bool:
        query = f"SELECT 1 AS one_ FROM {self.sql} WHERE {self.column(name)} IS NOT NULL"
        return bool(self.database.ask(self.dialect.first_rows.format(query=query, rows=1)).rows)

    def renamed(self, columns: Sequence[Column], extra: Sequence[str] = (), rows: int = 0) -> str:
        """A subquery in which these columns have the model's own names."""
        spelled = {column.name: find_column(column.name, self.names) for column in columns}
        if any(ours != theirs for ours, theirs in spelled.items()) and self.dialect.folds_to:
            log.warning(
                "%s spells its columns otherwise. Export the SQL with fold_names.", self.name
            )
        selected = [
            f"source_.{self.column(name)} AS {self.literals.name(name)}" for name in spelled
        ]
        query = f"SELECT {', '.join([*selected, *extra]) or '1 AS one_'} FROM {self.sql} source_"
        return f"({self.dialect.first_rows.format(query=query, rows=rows) if rows else query})"


def select(
    model: RuleSet, database: Database, source: str, keep: list[str], outputs: list[str]
) -> str:
    writer = Writer(model, database.engine)
    return writer.fitted(writer.statement(Request(source, keep, outputs)))


def inline_rows(table: Table, literals: Literals, number: str) -> str:
    """A subquery of literal rows, with their `number` first. No table needs to be created."""
    dialect, types = literals.dialect, literals.dialect.types

    def spelled(cells: Cells) -> list[str]:
        null = f"CAST(NULL AS {getattr(types, cells.kind)})" if dialect.name != "mysql" else "NULL"
        nan = (
            f"CAST('NaN' AS {types.number})"
            if dialect.nan != "absent" and cells.kind == "number"
            else null
        )
        write: Any = {"date": lambda moment: literals.moment(moment.isoformat(" "))}.get(
            cells.kind, literals.value
        )
        return [
            (null, nan)[row % 2] if value is None else write(value)
            for row, value in enumerate(cells.objects())
        ]

    names = [literals.name(name) for name in (number, *table.cells)]
    rows = zip(map(str, range(table.rows)), *map(spelled, table.cells.values()), strict=True)
    whole, one, between = dialect.rows
    listed = between.join(one.format(", ".join(row)) for row in rows)
    nulls = ", ".join(f"NULL AS {name}" for name in names)
    renaming = ", ".join(f"c{place} AS {name}" for place, name in enumerate(names, 1))
    return whole.format(rows=listed, names=", ".join(names), nulls=nulls, renaming=renaming)


def as_frame(answer: Answer) -> pd.DataFrame:
    return pd.DataFrame([*map(tuple, answer.rows)], columns=answer.names, dtype=object)


def fetched_cells(column: Column, values: "pd.Series[Any]") -> Cells:
    """The values as the engine compares them with our literals."""
    if column.kind == "date":  # by the clock of the session's zone
        values = values.map(
            lambda at: at.replace(tzinfo=None) if getattr(at, "tzinfo", None) else at
        )
    # DuckDB loads yes and no as booleans, and still matches them with that text.
    words = {str(level).lower()[:1] in "yt": level for level in column.levels}
    if (
        column.kind == "text"
        and len(words) == 2
        and isinstance(next(iter(values.dropna()), ""), bool)
    ):
        values = values.map(words)
    return typed_cells(column.name, values, column)
