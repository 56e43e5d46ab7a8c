"""A connection that can load an extension. Python's own sqlite3 is often built without that."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_void_p
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from typing import Any

from treecompile.data.drivers import Answer
from treecompile.errors import TreecompileError

_READ_ONLY, _READ_WRITE = 1, 2
_ROW, _DONE = 100, 101
_INTEGER, _FLOAT, _NULL = 1, 2, 5
_COPY = c_void_p(-1)  # SQLITE_TRANSIENT
_RESULTS = {
    "errmsg": c_char_p,
    "column_name": c_char_p,
    "column_text": c_void_p,
    "column_double": c_double,
    "column_int64": c_int64,
}


@cache
def sqlite_library() -> ctypes.CDLL | None:
    """None if the system has none that loads extensions."""
    name = find_library("sqlite3")
    library = ctypes.CDLL(name) if name else None
    if library is None or not hasattr(library, "sqlite3_load_extension"):
        return None
    for function, result in _RESULTS.items():
        getattr(library, f"sqlite3_{function}").restype = result
    return library


class ExtendedSqlite:
    def __init__(self, library: ctypes.CDLL, handle: c_void_p) -> None:
        self.library, self.handle = library, handle

    def load(self, extension: Path) -> None:
        message, path = c_char_p(), bytes(extension.resolve())
        self.library.sqlite3_enable_load_extension(self.handle, 1)
        failed = self.library.sqlite3_load_extension(self.handle, path, None, byref(message))
        self.library.sqlite3_enable_load_extension(self.handle, 0)
        if failed:
            cause = (message.value or b"").decode(errors="replace")
            raise TreecompileError(f"SQLite cannot load {extension}: {cause}.")

    def ask(self, sql: str, parameters: Iterable[Sequence[Any]] = ((),)) -> Answer:
        """One statement, run once for each row of parameters."""
        library, statement, rows = self.library, c_void_p(), []
        if library.sqlite3_prepare_v2(self.handle, sql.encode(), -1, byref(statement), None):
            raise self._error()
        try:
            places = range(library.sqlite3_column_count(statement))
            for values in parameters:
                for place, value in enumerate(values, 1):
                    self._bind(statement, place, value)
                while (status := library.sqlite3_step(statement)) == _ROW:
                    rows.append(tuple(self._column(statement, place) for place in places))
                if status != _DONE:
                    raise self._error()
                library.sqlite3_reset(statement)
            names = [library.sqlite3_column_name(statement, place).decode() for place in places]
            return Answer(names, rows)
        finally:
            library.sqlite3_finalize(statement)

    def _bind(self, statement: c_void_p, place: int, value: Any) -> None:
        if value is None:
            self.library.sqlite3_bind_null(statement, place)
        elif isinstance(value, int):
            self.library.sqlite3_bind_int64(statement, place, c_int64(value))
        elif isinstance(value, float):
            self.library.sqlite3_bind_double(statement, place, c_double(value))
        else:
            text = str(value).encode()
            self.library.sqlite3_bind_text(statement, place, text, len(text), _COPY)

    def _column(self, statement: c_void_p, place: int) -> Any:
        kind = self.library.sqlite3_column_type(statement, place)
        if kind == _NULL:
            return None
        if kind == _INTEGER:
            return self.library.sqlite3_column_int64(statement, place)
        if kind == _FLOAT:
            return self.library.sqlite3_column_double(statement, place)
        start = self.library.sqlite3_column_text(statement, place)
        size = self.library.sqlite3_column_bytes(statement, place)
        return ctypes.string_at(start, size).decode(errors="replace")

    def _error(self) -> RuntimeError:
        return RuntimeError(self.library.sqlite3_errmsg(self.handle).decode(errors="replace"))


@contextmanager
def extended_sqlite(extension: Path, file: str = "") -> Iterator[ExtendedSqlite]:
    """With no file, the database is in memory. A file is only read."""
    if (library := sqlite_library()) is None:
        raise TreecompileError("This system has no SQLite library that can load an extension.")
    handle, flags = c_void_p(), c_int(_READ_ONLY if file else _READ_WRITE)
    try:
        if library.sqlite3_open_v2((file or ":memory:").encode(), byref(handle), flags, None):
            raise TreecompileError(f"SQLite cannot open {file}.")
        connection = ExtendedSqlite(library, handle)
        connection.load(extension)
        yield connection
    finally:
        library.sqlite3_close(handle)
