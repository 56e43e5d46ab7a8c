"""Ctrl-C stops the query in the engine too."""

import os
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from conftest import EMBEDDED

from treecompile.data.database import open_database

RUNNING = {
    "postgres": "SELECT query FROM pg_stat_activity WHERE state = 'active'",
    "mysql": "SELECT info FROM information_schema.processlist",
    "trino": "SELECT query FROM system.runtime.queries WHERE state = 'RUNNING'",
}


def is_running(engine):
    if engine.dialect == "spark":
        return bool(engine.db.sparkContext.statusTracker().getActiveJobsIds())
    return engine.dialect in RUNNING and "endless" in str(engine.run(RUNNING[engine.dialect]))


def comes_to_be(engine, running):
    for _ in range(200):
        if is_running(engine) == running:
            return True
        time.sleep(0.1)
    return False


def test_ctrl_c_cancels_the_query(engine):
    if engine.dialect == "clickhouse":
        pytest.skip("chdb cannot cancel")
    table, has_started = engine.load({}, [{}] * 1000), []
    joined = " CROSS JOIN ".join(f"{table} {name}" for name in "abcde")

    def interrupt():
        has_started.append(engine.name in EMBEDDED or comes_to_be(engine, running=True))
        os.kill(os.getpid(), signal.SIGINT)

    with open_database(engine.db) as database, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.5, interrupt).start()
        database.ask(f"SELECT MAX(a.n + b.n * c.n + d.n * e.n) AS endless FROM {joined}")
    assert has_started == [True] and comes_to_be(engine, running=False)
    assert [*engine.run(f"SELECT COUNT(*) FROM {table}")[0]] == [1000]


def test_a_signal_that_the_program_handles_lets_the_query_finish():
    heard = []
    earlier = signal.signal(signal.SIGHUP, lambda number, _: heard.append(number))

    def hang_up():
        os.kill(os.getpid(), signal.SIGHUP)
        time.sleep(0.1)
        return 1

    with closing(sqlite3.connect(":memory:")) as connection, open_database(connection) as database:
        connection.create_function("hang_up", 0, hang_up)
        try:
            assert database.ask("SELECT hang_up()").rows == [(1,)]
        except KeyboardInterrupt:
            pytest.fail("the query was cancelled")
        finally:
            signal.signal(signal.SIGHUP, earlier)
    assert heard == [signal.SIGHUP]
