"""Tables in files, read through DuckDB. Parquet comes as it is typed."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from treecompile.data.frames import typed_cells
from treecompile.data.table import Cells, Table, Typing, Wanted
from treecompile.errors import TreecompileError
from treecompile.ir.schema import find_column

_VECTOR_ROWS = 2048  # DuckDB hands over rows in multiples of this
_BATCH_CELLS = 4_000_000

Placed = list[tuple[int, Typing]]  # the wanted columns, each by its place in the file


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
        columns, query = self._query(wanted)
        return self._table(wanted, columns, query.df(), 0)

    def batches(self, wanted: Wanted) -> Iterator[Table]:
        columns, query = self._query(wanted)
        vectors = max(1, _BATCH_CELLS // _VECTOR_ROWS // (len(wanted) + 8))
        rows_before = 0
        while len(frame := query.fetch_df_chunk(vectors)):
            yield self._table(wanted, columns, frame, rows_before)
            rows_before += len(frame)

    def explain(self, error: duckdb.Error) -> TreecompileError:
        return TreecompileError(f"Cannot read {self.name}: {str(error).splitlines()[0]}")

    def _expressions(self, columns: Placed) -> list[str]:
        """The SQL that fetches each column."""
        return [f"c{place}" for place, _ in columns]

    def _cells(self, place: int, typing: Typing, raw: Any, rows_before: int) -> Cells:
        return typed_cells(self.names[place], raw, typing)

    def _query(self, wanted: Wanted) -> tuple[Placed, duckdb.DuckDBPyConnection]:
        places = [self.names.index(find_column(name, self.names)) for name in wanted]
        columns = list(zip(places, wanted.values(), strict=True))
        selected = ", ".join(f"{sql} AS v{at}" for at, sql in enumerate(self._expressions(columns)))
        return columns, self.connection.cursor().execute(f"SELECT {selected or 1} FROM source")

    def _table(self, wanted: Wanted, columns: Placed, frame: Any, rows_before: int) -> Table:
        cells = {}
        for at, name in enumerate(wanted):
            place, typing = columns[at]
            cells[name] = self._cells(place, typing, frame[f"v{at}"], rows_before)
        return Table(self.name, len(frame), cells)


class ParquetSource(FileSource):
    def open(self, path: Path) -> None:
        # Unless it is told, DuckDB trusts statistics that leave NaN out.
        scan = f"read_parquet({quoted(glob.escape(str(path.resolve())))}, can_have_nan = true)"
        self.names = self.connection.sql(f"FROM {scan}").columns
        aliases = ", ".join(f"c{index}" for index in range(len(self.names)))
        self.connection.execute(f"CREATE VIEW source({aliases}) AS FROM {scan}")


def quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace(quote, quote * 2) + quote
