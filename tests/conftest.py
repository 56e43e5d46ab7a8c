import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import treecompile as tc
from treecompile.cli import app

ROOT = Path(__file__).parent.parent
CREDIT = ROOT / "examples" / "credit" / "applications.csv"
REWRITE = os.environ.get("TREECOMPILE_REWRITE")  # set it to bring generated files up to date
QUICK_SEEDS = 8
EMBEDDED = ("sqlite", "duckdb")
SERVERS = ("postgres", "mariadb", "mysql", "clickhouse", "spark", "trino")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run every test, as CI does.")


def pytest_collection_modifyitems(config, items):
    """The quick run leaves out the slow tests, the later seeds and the engines that are servers."""
    if config.getoption("--all") or os.environ.get("CI"):
        return

    def is_quick(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        is_embedded = given.get("engine", "sqlite") in EMBEDDED
        is_early = (given.get("seed") or 0) < QUICK_SEEDS
        return is_embedded and is_early and not item.get_closest_marker("slow")

    config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
    items[:] = filter(is_quick, items)


def run(*arguments, code=0, stdin=None):
    result = CliRunner().invoke(app, [*map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def unavailable(reason):
    """Skip on a developer's machine, but never under CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def reference():
    """The folder of reference tables, which may not be shipped."""
    folder = os.environ.get("TREECOMPILE_DATA", "")
    if not folder or not Path(folder).is_dir():
        unavailable("TREECOMPILE_DATA does not name the folder of reference tables")
    return Path(folder)


@pytest.fixture(scope="session")
def credit():
    return pd.read_csv(CREDIT)


@pytest.fixture(scope="session")
def credit_model(credit):
    return tc.train(credit, target="Status", holdout=0.25)


@pytest.fixture(scope="session")
def server():
    """A function that gives an engine by name. Each is started once, and runs to the end."""
    from engines import started  # which imports this file

    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(started(name)))


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in EMBEDDED + SERVERS],
)
def engine(request, server):
    from engines import started

    if request.param in SERVERS:
        yield server(request.param)
        return
    with started(request.param) as running:
        yield running
