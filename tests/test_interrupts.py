"""Ctrl-C stops the query in the engine too."""

import os
import signal
import threading
import time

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
