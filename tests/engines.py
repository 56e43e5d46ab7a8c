"""Real database engines for the tests, each started in a scratch folder and reached locally."""

import importlib.util
import json
import math
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from conftest import unavailable

SERVER_PATH = os.pathsep.join(
    [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
)
ARROW = {
    "number": pa.float64(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("us"),
    "float32": pa.float32(),
    "decimal": pa.decimal128(38, 18),
    "integer": pa.int64(),
    "day": pa.date32(),
    "enum": pa.string(),
    "loose": pa.string(),
}
# The same kinds, in order. An enum has the labels a and b. Loose text ignores case or more.
TYPES = {
    "sqlite": "REAL|TEXT|INTEGER|TEXT|REAL|NUMERIC|INTEGER|TEXT|TEXT|TEXT COLLATE NOCASE",
    "duckdb": "DOUBLE|TEXT|BOOLEAN|TIMESTAMP|FLOAT|DECIMAL(38,18)|BIGINT|DATE|ENUM('a','b')|TEXT COLLATE NOCASE.NOACCENT",
    "postgres": "float8|text|boolean|timestamp|real|numeric(38,18)|bigint|date|ab|citext",
    "mysql": "DOUBLE|TEXT|BOOLEAN|DATETIME(6)|FLOAT|DECIMAL(38,18)|BIGINT|DATE|ENUM('a','b')|VARCHAR(20) CHARACTER SET latin1",
    "clickhouse": "Float64|String|Bool|DateTime64(6)|Float32|Decimal(38,18)|Int64|Date32|Enum8('a'=1,'b'=2)|String",
    "spark": "DOUBLE|STRING|BOOLEAN|TIMESTAMP_NTZ|FLOAT|DECIMAL(38,18)|BIGINT|DATE|STRING|STRING COLLATE UNICODE_CI_AI",
    "trino": "DOUBLE|VARCHAR|BOOLEAN|TIMESTAMP(6)|REAL|DECIMAL(38,18)|BIGINT|DATE|VARCHAR(1)|VARCHAR(20)",
}


class Engine:
    """`db` is what a user would give treecompile. `run` is the tests' own way in."""

    def __init__(self, name, db, run, folder):
        self.name, self.db, self.run, self.folder = name, db, run, folder
        self.dialect = "mysql" if name == "mariadb" else name
        self.types = dict(zip(ARROW, TYPES[self.dialect].split("|"), strict=True))
        self.tables = 0

    def quoted(self, name):
        mark = "`" if self.dialect in ("mysql", "spark") else '"'
        name = name.replace("\\", "\\\\") if self.dialect == "clickhouse" else name
        return mark + name.replace(mark, mark * 2) + mark

    def function(self, name):
        """The name under which a function is created and called."""
        return f"memory.default.{name}" if self.dialect == "trino" else name

    def load(self, kinds, rows):
        """A new table with a column `n` that numbers the rows. Values are bound, or read from Parquet."""
        self.tables += 1
        table, kinds = f"t{self.tables}", {"n": "integer", **kinds}
        rows = [[n, *(row[name] for name in list(kinds)[1:])] for n, row in enumerate(rows)]
        columns = [(self.quoted(name), self.types[kind]) for name, kind in kinds.items()]
        if self.dialect in ("sqlite", "postgres", "mysql"):
            self.run(f"CREATE TABLE {table} ({', '.join(map(' '.join, columns))})")
            marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * len(columns))
            self.run(
                f"INSERT INTO {table} VALUES ({marks})", [[*map(self._bound, row)] for row in rows]
            )
            return table
        if self.dialect == "trino":
            self._load_as_json(table, columns, rows)
            return table
        path = self.folder / f"{table}.parquet"
        arrays = [
            pa.array(values, ARROW[kind])
            for values, kind in zip(zip(*rows, strict=True), kinds.values(), strict=True)
        ]
        pq.write_table(pa.table(arrays, [f"c{at}" for at in range(len(arrays))]), path)
        cast = (
            "CAST(c{} AS Nullable({})) AS {}"
            if self.dialect == "clickhouse"
            else "CAST(c{} AS {}) AS {}"
        )
        if self.dialect == "duckdb":  # a collation is no part of a cast there
            self.run(f"CREATE TABLE {table} ({', '.join(map(' '.join, columns))})")
            self.run(f"INSERT INTO {table} FROM {self.parquet(path)}")
        else:
            selected = ", ".join(
                cast.format(at, kind, name) for at, (name, kind) in enumerate(columns)
            )
            kind = (
                "TEMPORARY VIEW {} AS" if self.dialect == "spark" else "TABLE {} ENGINE = Memory AS"
            )
            self.run(f"CREATE {kind.format(table)} SELECT {selected} FROM {self.parquet(path)}")
        return table

    def _load_as_json(self, table, columns, rows):
        """Trino's driver binds a value by writing its literal, and thousands are slow to plan."""
        casts = ", ".join(
            f"CAST(cells[{at}] AS {kind}) AS {name}" for at, (name, kind) in enumerate(columns, 1)
        )
        size = 25_000 // len(columns)  # a statement may have a million characters
        for start in range(0, len(rows), size):
            texts = [[*map(_for_trino, row)] for row in rows[start : start + size]]
            literal = json.dumps(texts).replace("'", "''")
            self.run(
                f"{f'INSERT INTO {table}' if start else f'CREATE TABLE {table} AS'} SELECT {casts} "
                f"FROM UNNEST(CAST(JSON '{literal}' AS ARRAY(ARRAY(VARCHAR)))) given(cells)"
            )

    def parquet(self, path):
        return {"spark": "parquet.`{}`", "clickhouse": "file('{}')"}.get(
            self.dialect, "read_parquet('{}')"
        ).format(path)

    def _bound(self, value):
        if self.dialect != "postgres" and isinstance(value, float) and math.isnan(value):
            return None
        if self.dialect == "sqlite" and not isinstance(value, str | int | float | None):
            return value.isoformat() if hasattr(value, "isoformat") else float(value)
        return value

    def in_order(self, sql):
        """The results of a query whose first column is `n`, without that column."""
        return [tuple(row)[1:] for row in sorted(self.run(sql), key=lambda row: row[0])]


def _for_trino(value):
    if isinstance(value, float):
        return json.dumps(value)  # which spells NaN and Infinity as Java does
    return None if value is None else str(value)


def needed(name):
    return shutil.which(name, path=SERVER_PATH) or unavailable(f"{name} is not installed")


def named_by(variable):
    """The file or folder of something that is not on the PATH."""
    path = os.environ.get(variable, "")
    return Path(path) if os.path.exists(path) else unavailable(f"{variable} names no path")


def library(name):
    return (
        importlib.import_module(name)
        if importlib.util.find_spec(name.split(".")[0])
        else unavailable(f"{name} is not installed")
    )


def mlflow_module(name):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    return library(f"mlflow.{name}")


@contextmanager
def started(name):
    import servers  # which imports this file

    with tempfile.TemporaryDirectory() as folder:  # short, as the path of a socket must be
        starter = contextmanager(getattr(servers, f"start_{name}"))
        with starter(Path(folder)) as (db, run):
            yield Engine(name, db, run, Path(folder))
