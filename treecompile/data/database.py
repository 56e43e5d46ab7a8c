"""Asking a user's database questions. Nothing is ever committed, and no password is shown."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import duckdb
import numpy as np
from numpy.typing import NDArray

from treecompile.data.drivers import Answer, Driver, driver_for
from treecompile.data.interrupts import cancelled_on_interrupt
from treecompile.errors import TreecompileError, needs

T = TypeVar("T")
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}
_SECRET = re.compile(
    r"://[^:/@]*:(?:(.*)@|(?!\d+(?:/|$))([^/?]+))|(?i:pass|pwd|token|secret|key)\w*(?:=|%3[dD])([^&;]+)"
)
_CONNECT_SECONDS = 10


class QueryError(TreecompileError):
    """The engine was reached, and refused a statement."""


@dataclass(frozen=True)
class Database:
    driver: Driver
    secrets: list[str]
    session: Any = None  # the user's own object, or the one that the URL opened

    @property
    def engine(self) -> str:
        """Its name, as sqlglot or SQLAlchemy has it."""
        return self.driver.engine

    def ask(self, sql: str) -> Answer:
        return self._run(self.driver.answer, sql)

    def numbers(self, sql: str) -> NDArray[np.float64]:
        """Rows x columns, with NaN for NULL."""
        return self._run(self.driver.numbers, sql)

    def _run(self, send: Callable[[str], T], sql: str) -> T:
        def run() -> T:
            try:
                return send(sql)
            except Exception as error:  # noqa: BLE001 (each driver has its own)
                raise QueryError(f"{self.engine} says: {_cause(error, self.secrets)}") from None

        return cancelled_on_interrupt(run, self.driver.cancel)


@contextmanager
def open_database(db: Any) -> Iterator[Database]:
    """`db` is a URL, a SQLAlchemy engine, or a Spark, DuckDB, SQLite or chdb session."""
    url = db.render_as_string(hide_password=False) if hasattr(db, "render_as_string") else db
    found = _SECRET.findall(url) if isinstance(url, str) else []
    secrets = [text for groups in found for text in groups if text]
    secrets = [form for text in secrets for form in (text, unquote(text))]
    secrets += [part for secret in secrets for part in secret.split("@") if len(part) > 2]
    with ExitStack() as stack:
        try:
            session = _from_url(url, stack) if isinstance(url, str) else db
            driver = driver_for(session, stack)
        except TreecompileError:
            raise
        except Exception as error:  # noqa: BLE001
            cause = _cause(error, secrets)
            raise TreecompileError(f"Cannot connect to the database: {cause}") from None
        yield Database(driver, secrets, session)


def _from_url(url: str, stack: ExitStack) -> Any:
    scheme, is_url, rest = url.partition("://")
    if not is_url or not re.fullmatch(r"[\w+]+", scheme):
        raise TreecompileError(
            "A database URL looks like postgresql://user@host/name or sqlite:///file."
        )
    path = rest[1:].partition("?")[0]
    in_memory = path in ("", ":memory:")
    if scheme.startswith("sqlite"):
        address = "file::memory:" if in_memory else f"{Path(path).resolve().as_uri()}?mode=ro"
        return stack.enter_context(closing(sqlite3.connect(address, uri=True)))
    if scheme == "duckdb":
        connection = duckdb.connect() if in_memory else duckdb.connect(path, read_only=True)
        return stack.enter_context(connection)
    driver = _DRIVERS.get(scheme, scheme)
    has_timeout = driver.startswith(("postgres", "mysql"))
    patience = {"connect_timeout": _CONNECT_SECONDS} if has_timeout else {}
    sqlalchemy = needs("sqlalchemy", "A database URL")
    engine = sqlalchemy.create_engine(f"{driver}://{rest}", connect_args=patience)
    stack.callback(engine.dispose)
    if driver.startswith("postgres"):  # every query then sees the same rows
        return engine.execution_options(isolation_level="REPEATABLE READ")
    return engine


def _cause(error: Exception, secrets: list[str]) -> str:
    text = str(getattr(error, "orig", None) or error).strip() or type(error).__name__
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text.splitlines()[0][:300]
