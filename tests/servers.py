"""Starting each engine. Each gives what a user would pass as `db`, and a way to run SQL."""

import os
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import duckdb
from engines import library, named_by, needed

TRINO_SETTINGS = """
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port={port}
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:{port}
plugin.dir=plugin
task.concurrency=1
query.max-history=10
query.min-expire-age=10s
"""
# The last two halve the work of a JVM that lives for a minute or two.
TRINO_JVM = """
-Dconfig=etc/config.properties -Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8 -Xmx2G
-XX:TieredStopAtLevel=1 -XX:+UseSerialGC
"""


def through_cursor(connection):
    def run(sql, rows=None):
        with closing(connection.cursor()) as cursor:
            cursor.execute(sql) if rows is None else cursor.executemany(sql, rows)
            return cursor.fetchall() if cursor.description else []

    return run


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
        for attempt in range(900, -1, -1):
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


def start_mariadb(folder):
    yield from _like_mysql(folder, [needed("mariadb-install-db")], [needed("mariadbd")])


def start_mysql(folder):
    server = named_by("MYSQLD")  # on the PATH, that name may be MariaDB's
    quick = ["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF", "--skip-log-bin"]
    yield from _like_mysql(
        folder, [server, "--initialize-insecure", *quick], [server, "--mysqlx=OFF", *quick]
    )


def _like_mysql(folder, install, serve):
    pymysql, path = library("pymysql"), f"{folder}/socket"
    options = ["--no-defaults", f"--datadir={folder}/data", *["--user=root"] * (os.geteuid() == 0)]
    subprocess.run([install[0], *options, *install[1:]], check=True, capture_output=True)
    options += ["--skip-networking", "--skip-grant-tables", f"--socket={path}"]
    command = [serve[0], *options, *serve[1:]]
    with served(command, lambda: pymysql.connect(unix_socket=path, autocommit=True)) as run:
        run("CREATE DATABASE cases CHARACTER SET utf8mb4")
        run("USE cases")
        yield f"mysql://test@/cases?unix_socket={path}", run


def start_trino(folder):
    home, dbapi = named_by("TRINO_HOME"), library("trino.dbapi")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for part in ("plugin", "etc/catalog"):
        (folder / part).mkdir(parents=True)
    (folder / "plugin/memory").symlink_to(home / "plugin/memory")
    (folder / "etc/catalog/memory.properties").write_text("connector.name=memory")
    (folder / "etc/config.properties").write_text(TRINO_SETTINGS.format(port=port))
    command = [
        needed("java"),
        *TRINO_JVM.split(),
        "-cp",
        home / "lib/*",
        "io.trino.server.TrinoServer",
    ]

    def connect():
        connection = dbapi.connect("127.0.0.1", port, "test", catalog="memory", schema="default")
        run = through_cursor(connection)
        run("CREATE TABLE IF NOT EXISTS ready AS SELECT 1 AS n")
        run("SELECT n FROM ready")  # it can write a few seconds before it can read
        return connection

    with served(command, connect, cwd=folder) as run:
        yield f"trino://test@127.0.0.1:{port}/memory/default", run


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
