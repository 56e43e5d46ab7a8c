"""Running and cancelling a query through each kind of connection."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treecompile.errors import TreecompileError

_SPARK_SETTINGS = {
    "spark.sql.constraintPropagation.enabled": "false",  # each alias would double the planning
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM would interpret a longer method
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "18",  # room for a level's groups
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
}
_ON_ONE_MACHINE = {
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.sql.adaptive.enabled": "false",
}


class Answer(NamedTuple):
    names: list[str]
    rows: list[Any]
    floats: Sequence[str] = ()  # the columns that the driver knows to hold them


class Driver(ABC):
    def __init__(self, engine: str, connection: Any) -> None:
        self.engine, self.connection = engine, connection
        self.raw = connection  # the same, without SQLAlchemy round it

    @abstractmethod
    def answer(self, sql: str) -> Answer: ...

    def cancel(self) -> None:  # noqa: B027
        """Stop the running query, if the driver can. Another thread calls this."""

    def numbers(self, sql: str) -> NDArray[np.float64]:
        names, rows, _ = self.answer(sql)
        return np.array([*map(tuple, rows)], np.float64).reshape(len(rows), len(names))

    @contextmanager
    def reusing(self, query: str) -> Iterator[None]:
        """The block's statements have this subquery, whose rows the engine may keep for it."""
        yield

    def provide_hash(self) -> None:
        """SQLite alone has no hash function."""
        if self.engine == "sqlite":
            self.raw.create_function("treecompile_hash", 1, _hash, deterministic=True)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest())


def driver_for(db: Any, stack: ExitStack) -> Driver:
    library = type(db).__module__.partition(".")[0].lstrip("_")
    if library == "sqlalchemy":
        is_open = hasattr(db, "exec_driver_sql")
        return _SqlAlchemy(db if is_open else stack.enter_context(db.connect()), stack)
    if library == "sqlite3":
        return _Embedded("sqlite", db)
    if library == "duckdb":
        return _DuckDB("duckdb", db)
    if library == "pyspark":
        return _Spark("spark", db)
    if library == "chdb":
        return _Chdb("clickhouse", db)
    raise TreecompileError(f"Cannot use a {type(db).__name__} as a database. Give its URL.")


class _Embedded(Driver):
    def answer(self, sql: str) -> Answer:
        cursor = self.connection.execute(sql)
        return Answer([entry[0] for entry in cursor.description], cursor.fetchall())

    def cancel(self) -> None:
        self.connection.interrupt()


class _DuckDB(_Embedded):
    def numbers(self, sql: str) -> NDArray[np.float64]:
        frame = self.connection.execute(sql).df()
        return np.asarray(frame.to_numpy(np.float64, na_value=np.nan))


class _Chdb(Driver):
    def answer(self, sql: str) -> Answer:
        table = self.connection.query(sql, "ArrowTable")
        columns = [*map(self._values, table.columns)]
        return Answer(table.column_names, list(zip(*columns, strict=True)))

    def _values(self, column: Any) -> Any:
        """A time that has no zone of its own comes with the server's."""
        zone = getattr(column.type, "tz", None)
        if zone and self.answer("SELECT timezone()").rows[0][0] in (zone, f"Etc/{zone}"):
            return [time and time.replace(tzinfo=None) for time in column.to_pylist()]
        return column.to_pylist()


class _Spark(Driver):
    def answer(self, sql: str) -> Answer:
        with self._tuned():
            frame = self.connection.sql(sql)
            floats = [name for name, kind in frame.dtypes if kind in ("float", "double")]
            return Answer(frame.columns, frame.collect(), floats)

    def numbers(self, sql: str) -> NDArray[np.float64]:
        if self.connection.version < "4":  # which brought toArrow
            return super().numbers(sql)
        with self._tuned():
            columns = self.connection.sql(sql).toArrow().columns
        return np.column_stack([column.to_numpy().astype(np.float64) for column in columns])

    def cancel(self) -> None:
        self.connection.interruptAll()

    @contextmanager
    def reusing(self, query: str) -> Iterator[None]:
        with self._tuned(), ExitStack() as stack:
            with suppress(Exception):  # a serverless session keeps nothing, and is only slower
                stack.callback(self.connection.sql(query).persist().unpersist)
            yield

    @contextmanager
    def _tuned(self) -> Iterator[None]:
        session, wanted = self.connection.conf, dict(_SPARK_SETTINGS)
        with ExitStack() as stack:
            with suppress(Exception):  # a serverless session has no such settings
                if session.get("spark.master", "").startswith("local"):
                    wanted |= _ON_ONE_MACHINE
                for name, value in wanted.items():
                    earlier = session.get(name)
                    session.set(name, value)
                    stack.callback(session.set, name, earlier)
            yield


class _SqlAlchemy(Driver):
    def __init__(self, connection: Any, stack: ExitStack) -> None:
        from sqlalchemy import event

        super().__init__(connection.dialect.name, connection)
        self.raw = connection.connection.driver_connection
        self.cursor: Any = None
        listening = connection, "before_cursor_execute", self._note_cursor
        event.listen(*listening)
        stack.callback(event.remove, *listening)

    def _note_cursor(self, _connection: Any, cursor: Any, *_: Any) -> None:
        self.cursor = cursor

    def answer(self, sql: str) -> Answer:
        result = self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
        # SQLAlchemy's own keys are in lower case where Snowflake and Oracle have upper case.
        names = [entry[0] for entry in result.cursor.description]
        return Answer(names, result.fetchall())

    def cancel(self) -> None:
        if self.engine in ("mysql", "mariadb"):
            with self.connection.engine.connect() as other:
                other.exec_driver_sql(f"KILL QUERY {int(self.raw.thread_id())}")
        elif self.engine == "sqlite":
            self.raw.interrupt()
        else:  # PostgreSQL's and Oracle's drivers cancel by connection, and the others by cursor
            (self.raw if hasattr(self.raw, "cancel") else self.cursor).cancel()
