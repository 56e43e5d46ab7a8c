"""A table in a database, with its columns as the engine spells them."""

from collections.abc import Sequence

import pandas as pd

from treecompile.data.database import Database
from treecompile.data.drivers import Answer
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.literals import Literals
from treecompile.errors import log
from treecompile.ir.schema import Column, find_column


class RemoteTable:
    def __init__(self, database: Database, name: str) -> None:
        self.database, self.name = database, name
        self.dialect = find_dialect(database.engine)
        self.literals = Literals(self.dialect)
        self.sql = self.literals.table(_raised(name) if self.dialect.folds_to == "upper" else name)
        self.names, _, self.floats = database.ask(f"SELECT * FROM {self.sql} WHERE 1 = 0")

    def column(self, name: str) -> str:
        return self.literals.name(find_column(name, self.names))

    def row_count(self) -> int:
        return int(self.database.ask(f"SELECT {self.dialect.count} FROM {self.sql}").rows[0][0])

    def has_row(self, condition: str) -> bool:
        query = f"SELECT 1 AS one_ FROM {self.sql} WHERE {condition}"
        return bool(self.database.ask(self.dialect.first_rows.format(query=query, rows=1)).rows)

    def renamed(self, columns: Sequence[Column], extra: Sequence[str] = (), rows: int = 0) -> str:
        """A subquery in which these columns have the model's own names."""
        spelled = {column.name: find_column(column.name, self.names) for column in columns}
        if any(ours != theirs for ours, theirs in spelled.items()) and self.dialect.folds_to:
            log.warning(
                "%s spells its columns otherwise. Export the SQL with fold_names.", self.name
            )
        quoted = self.literals.name
        selected = [f"source_.{quoted(theirs)} AS {quoted(own)}" for own, theirs in spelled.items()]
        query = f"SELECT {', '.join([*selected, *extra]) or '1 AS one_'} FROM {self.sql} source_"
        return f"({self.dialect.first_rows.format(query=query, rows=rows) if rows else query})"


def _raised(path: str) -> str:
    """As Snowflake and Oracle read a name: in upper case, except within double quotes."""
    pieces = path.split('"')
    pieces[::2] = [piece.upper() for piece in pieces[::2]]
    return '"'.join(pieces)


def as_frame(answer: Answer) -> pd.DataFrame:
    return pd.DataFrame([*map(tuple, answer.rows)], columns=answer.names, dtype=object)
