"""Tables in files, read through DuckDB. Parquet comes as it is typed."""

import glob
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from treecompile.data.frames import typed_cells
from treecompile.data.table import Cells, Table, Typing, Wanted
from treecompile.errors import TreecompileError
from treecompile.ir.schema import find_column

_VECTOR_ROWS = 2048  # DuckDB hands over rows in multiples of this
_BATCH_CELLS = 4_000_000

Reader = Callable[["pd.Series[Any]", int], Cells]  # from a column, and the count of rows before it


def connect(scratch: str) -> duckdb.DuckDBPyConnection:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": scratch}
    connection = duckdb.connect(config=settings)
    connection.execute("SET enable_progress_bar = false")
    return connection


class FileSource:
    """A file as the view `source`, whose columns are c0, c1 and so on."""

    names: list[str]
    delimiter = ","
    decimal = "."

    def __init__(self, name: str, scratch: Path) -> None:
        self.name, self.scratch = name, scratch
        self.connection = connect(str(scratch))

    def read(self, wanted: Wanted) -> Table:
        query, readers = self._query(wanted)
        return self._table(query.df(), readers, 0)

    def batches(self, wanted: Wanted) -> Iterator[Table]:
        query, readers = self._query(wanted)
        vectors = max(1, _BATCH_CELLS // _VECTOR_ROWS // (len(wanted) + 8))
        rows_before = 0
        while len(frame := query.fetch_df_chunk(vectors)):
            yield self._table(frame, readers, rows_before)
            rows_before += len(frame)

    def explain(self, error: duckdb.Error) -> TreecompileError:
        return TreecompileError(f"Cannot read {self.name}: {str(error).splitlines()[0]}")

    def _plan(self, columns: list[tuple[int, Typing]]) -> list[tuple[str, Reader]]:
        """For each column, the SQL that fetches it and the function that types it."""
        raise NotImplementedError

    def _query(self, wanted: Wanted) -> tuple[duckdb.DuckDBPyConnection, dict[str, Reader]]:
        places = [self.names.index(find_column(name, self.names)) for name in wanted]
        plan = self._plan(list(zip(places, wanted.values(), strict=True)))
        selected = ", ".join(f"{sql} AS v{index}" for index, (sql, _) in enumerate(plan)) or "1"
        query = self.connection.cursor().execute(f"SELECT {selected} FROM source")
        return query, {name: reader for name, (_, reader) in zip(wanted, plan, strict=True)}

    def _table(self, frame: pd.DataFrame, readers: dict[str, Reader], rows_before: int) -> Table:
        cells = {
            name: reader(frame[f"v{index}"], rows_before)
            for index, (name, reader) in enumerate(readers.items())
        }
        return Table(self.name, len(frame), cells)


class ParquetSource(FileSource):
    def open(self, path: Path) -> None:
        # Unless it is told, DuckDB trusts statistics that leave NaN out.
        scan = f"read_parquet({quoted(glob.escape(str(path.resolve())))}, can_have_nan = true)"
        self.names = self.connection.sql(f"FROM {scan}").columns
        aliases = ", ".join(f"c{index}" for index in range(len(self.names)))
        self.connection.execute(f"CREATE VIEW source({aliases}) AS FROM {scan}")

    def _plan(self, columns: list[tuple[int, Typing]]) -> list[tuple[str, Reader]]:
        def reader(name: str, column: Typing) -> Reader:
            return lambda series, _: typed_cells(name, series, column)

        return [(f"c{place}", reader(self.names[place], column)) for place, column in columns]


def quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace(quote, quote * 2) + quote
