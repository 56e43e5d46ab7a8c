"""Checking a model's function in a user's engine: one that they installed, or a fresh one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from treecompile.data.database import Database
from treecompile.data.drivers import Answer, Driver
from treecompile.emit.functions.calls import MOST_ARGUMENTS, REGISTERED, arguments, routines
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.literals import Literals, table_parts
from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.rules.table import probability_names
from treecompile.verify.sqlite_library import extended_sqlite


class FunctionCalls:
    """The query for all that a function and its companions give."""

    def __init__(self, model: RuleSet, database: Database, name: str) -> None:
        self.sql = Literals(find_dialect(database.engine))
        engine, cells = self.sql.dialect.name, arguments(model, self.sql)
        if engine not in (*MOST_ARGUMENTS, *REGISTERED):
            raise TreecompileError(f"There is no compiled function for {engine}.")
        *schema, own = table_parts(name.lower() if engine == "postgres" else name)
        names = {"prediction": own}
        if engine in MOST_ARGUMENTS:
            companions = routines(model, engine, own)[1:]
            names |= {each.output: each.name for each in companions if _has(database, each.name)}

        def call(output: str, *first: str) -> str:
            path = ".".join(map(self.sql.name, [*schema, names[output]]))
            return f"{path}({', '.join([*first, *cells])})"

        self.outputs = sorted(names, key=lambda output: output == "probability")  # as selected
        classes = model.target.classes
        self.columns = {output: call(output) for output in names if output != "probability"}
        if "probability" in names:
            for column, label in zip(probability_names(classes), classes, strict=True):
                self.columns[column] = call("probability", self.sql.value(label))

    def select(self, source: str, keep: list[str]) -> str:
        named = [f"{call} AS {self.sql.name(column)}" for column, call in self.columns.items()]
        return f"SELECT {', '.join([*map(self.sql.name, keep), *named])} FROM {source} rows_"


def _has(database: Database, function: str) -> bool:
    """An extension defines all its functions, but in PostgreSQL each is declared by itself."""
    sql = Literals(find_dialect(database.engine))
    if sql.dialect.name == "sqlite":
        return True
    return bool(database.ask(f"SELECT 1 FROM pg_proc WHERE proname = {sql.text(function)}").rows)


@contextmanager
def with_extension(database: Database, extension: Path) -> Iterator[Database]:
    """The same file through a connection of our own, so that the user's is left as it was."""
    if database.engine != "sqlite":
        raise TreecompileError(f"An extension is loaded into SQLite, and not {database.engine}.")
    ((file,),) = database.ask("SELECT file FROM pragma_database_list WHERE name = 'main'").rows
    with extended_sqlite(extension, file) as connection:
        yield replace(database, driver=_Extended("sqlite", connection))


class _Extended(Driver):
    def answer(self, sql: str) -> Answer:
        answer: Answer = self.connection.ask(sql)
        return answer
