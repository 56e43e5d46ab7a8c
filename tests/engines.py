"""Real database engines for the tests, each started in a scratch folder and on a local socket."""

import importlib.util
import math
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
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
}


class Engine:
    """`db` is what a user would give treecompile. `run` is the tests' own way in."""

    def __init__(self, dialect, db, run, folder):
        self.dialect, self.db, self.run, self.folder = dialect, db, run, folder
        self.types = dict(zip(ARROW, TYPES[dialect].split("|"), strict=True))
        self.tables = 0

    def quoted(self, name):
        mark = "`" if self.dialect in ("mysql", "spark") else '"'
        name = name.replace("\\", "\\\\") if self.dialect == "clickhouse" else name
        return mark + name.replace(mark, mark * 2) + mark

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


def through_cursor(connection):
    def run(sql, rows=None):
        with closing(connection.cursor()) as cursor:
            cursor.execute(sql) if rows is None else cursor.executemany(sql, rows)
            return cursor.fetchall() if cursor.description else []

    return run


def needed(name):
    return shutil.which(name, path=SERVER_PATH) or unavailable(f"{name} is not installed")


def library(name):
    return (
        importlib.import_module(name)
        if importlib.util.find_spec(name.split(".")[0])
        else unavailable(f"{name} is not installed")
    )


def mlflow_module(name):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    return library(f"mlflow.{name}")


def start_sqlite(folder):
    with closing(sqlite3.connect(folder / "db", isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield f"sqlite:///{folder}/db", through_cursor(connection)


def start_duckdb(folder):
    with duckdb.connect() as connection:
        yield connection, through_cursor(connection)


@contextmanager
def served(command, connect, **options):
    server = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    try:
        for attempt in range(300, -1, -1):
            try:
                connection = connect()
                break
            except Exception:
                if not attempt or server.poll() is not None:
                    raise
                time.sleep(0.2)
        with closing(connection):
            yield through_cursor(connection)
    finally:
        server.terminate()
        server.wait()


def start_postgres(folder):
    initdb, psycopg = needed("initdb"), library("psycopg")
    options = {"cwd": folder, "user": "postgres" if os.geteuid() == 0 else None}  # it refuses root
    folder.chmod(0o777)
    subprocess.run(
        [initdb, "-A", "trust", "-E", "UTF8", "-N", "-U", "test", "data"],
        check=True,
        capture_output=True,
        **options,
    )
    command = [needed("postgres"), "-D", "data", "-F", "-h", "", "-k", folder]
    with served(
        command,
        lambda: psycopg.connect(f"host={folder} user=test dbname=postgres", autocommit=True),
        **options,
    ) as run:
        run("CREATE EXTENSION citext; CREATE TYPE ab AS ENUM ('a', 'b')")
        yield f"postgresql://test@/postgres?host={folder}", run


def start_mysql(folder):
    pymysql, socket = library("pymysql"), f"{folder}/socket"
    options = ["--no-defaults", f"--datadir={folder}/data", *["--user=root"] * (os.geteuid() == 0)]
    subprocess.run([needed("mariadb-install-db"), *options], check=True, capture_output=True)
    command = [
        needed("mariadbd"),
        *options,
        "--skip-networking",
        "--skip-grant-tables",
        f"--socket={socket}",
    ]
    with served(command, lambda: pymysql.connect(unix_socket=socket, autocommit=True)) as run:
        run("CREATE DATABASE cases CHARACTER SET utf8mb4")
        run("USE cases")
        yield f"mysql://test@/cases?unix_socket={socket}", run


def start_clickhouse(folder):
    session = library("chdb.session").Session(str(folder / "db"))

    def run(sql):
        if sql.startswith(("CREATE", "ALTER")):
            return session.query(sql)
        return list(
            zip(
                *(column.to_pylist() for column in session.query(sql, "ArrowTable").columns),
                strict=True,
            )
        )

    yield session, run
    session.close()


def start_spark(folder):
    needed("java")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
    }
    session = (
        library("pyspark.sql")
        .SparkSession.builder.master("local[2]")
        .config(map=settings)
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session, lambda sql: session.sql(sql).collect()
    session.stop()


@contextmanager
def started(dialect):
    with tempfile.TemporaryDirectory() as name:  # short, as the path of a socket must be
        starter = contextmanager(globals()[f"start_{dialect}"])
        with starter(Path(name)) as (db, run):
            yield Engine(dialect, db, run, Path(name))
