"""Tables in files, read through DuckDB: Parquet as it is typed, and text as people typed it."""

import glob
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from treecompile.data.frames import typed_cells
from treecompile.data.layout import Layout
from treecompile.data.numbers import plain_pattern
from treecompile.data.table import Cells, Reading, Table, Wanted
from treecompile.data.typed import Spelling, TypedColumn, with_integers
from treecompile.errors import TreecompileError, log
from treecompile.ir.schema import Column, find_column

_VECTOR_ROWS = 2048  # DuckDB hands over rows in multiples of this
_BATCH_CELLS = 4_000_000

Reader = Callable[[Any, int], Cells]  # from a fetched column, and the count of rows before it


def connect(scratch: str) -> duckdb.DuckDBPyConnection:
    settings: Any = {"autoinstall_known_extensions": False, "temp_directory": scratch}
    connection = duckdb.connect(config=settings)
    connection.execute("SET enable_progress_bar = false")
    return connection


class FileSource:
    """A file as the view `source`, whose columns are c0, c1 and so on."""

    name: str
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

    def _plan(self, columns: list[tuple[int, Reading]]) -> list[tuple[str, Reader]]:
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

    def _plan(self, columns: list[tuple[int, Reading]]) -> list[tuple[str, Reader]]:
        def reader(name: str, column: Reading) -> Reader:
            return lambda series, _: typed_cells(name, series, column)

        return [(f"c{place}", reader(self.names[place], column)) for place, column in columns]


class TextSource(FileSource):
    def open(self, body: Path, layout: Layout, spelling: Spelling) -> None:
        """`body` is the rows alone, in UTF-8."""
        self.layout, self.spelling, self.delimiter = layout, spelling, layout.delimiter
        self.decimal = spelling.decimal or ("," if "," in layout.marks else ".")
        self.names = [
            unicodedata.normalize("NFC", name) or f"column{number}"
            for number, name in enumerate(layout.header or [""] * len(layout.marks), 1)
        ]
        self._said: set[str] = set()
        if layout.titles:
            log.warning("The table in %s starts on line %d.", self.name, layout.titles + 1)
        if not layout.header:
            log.warning("%s has no header: its columns are column1, column2 and so on.", self.name)
        columns = [f"c{index}" for index in range(len(self.names))]
        self.connection.execute(
            f"""CREATE VIEW source AS FROM read_csv(
                {quoted(glob.escape(str(body)))}, auto_detect = false, header = false,
                delim = {quoted(self.delimiter)}, quote = '"', escape = '"',
                columns = {dict.fromkeys(columns, "VARCHAR")}
            ) {"WHERE c0 IS NOT NULL" if len(columns) == 1 else ""}"""
        )  # with more columns, DuckDB skips empty lines itself

    def explain(self, error: duckdb.Error) -> TreecompileError:
        line = re.search(r"CSV Error on Line: (\d+)", str(error))
        if not line:
            return super().explain(error)
        found = re.search(r"Found: (\d+)", str(error))
        problem = "has a quote that is not closed, or is too long"
        if found:
            more = "more" if int(found[1]) > len(self.names) else "fewer"
            problem = f"has {more} cells than the {len(self.names)} columns"
        place = int(line[1]) + self.layout.first_row
        return TreecompileError(f"Cannot read {self.name}: line {place:,} {problem}.")

    def _plan(self, columns: list[tuple[int, Reading]]) -> list[tuple[str, Reader]]:
        """DuckDB converts the columns of plain numbers. Python looks at the rest."""
        tests = [
            f"bool_and(regexp_full_match(c{place}, {quoted(self._plain(place))}))"
            if not isinstance(column, Column) or column.kind == "number"
            else "false"
            for place, column in columns
        ]
        query = f"SELECT {', '.join([*tests, 'count(*)'])} FROM source"
        are_plain = self.connection.execute(query).fetchall()[0]
        return [
            (self._as_number(place), _numbers) if plain else (f"c{place}", self._typed(place, kind))
            for (place, kind), plain in zip(columns, are_plain, strict=False)
        ]

    def _spelling(self, place: int) -> Spelling:
        mark = self.spelling.decimal or self.layout.marks[place]
        doubtful = "" if mark else {",": "", ";": ".,"}.get(self.delimiter, ",")
        return replace(self.spelling, decimal=mark, doubtful=doubtful)

    def _plain(self, place: int) -> str:
        spelling = self._spelling(place)
        if "." in spelling.doubtful:
            return "-?(0|[1-9][0-9]{0,14})"
        return plain_pattern(spelling.decimal or ".")

    def _as_number(self, place: int) -> str:
        commas = self._spelling(place).decimal == ","
        return f"replace(c{place}, ',', '.')::DOUBLE" if commas else f"c{place}::DOUBLE"

    def _typed(self, place: int, column: Reading) -> Reader:
        def read(raw: Any, rows_before: int) -> Cells:
            typed = TypedColumn(self.names[place], raw, self._spelling(place), rows_before)
            cells = typed.cells(column)
            if typed.notes and typed.name not in self._said:
                self._said.add(typed.name)
                log.warning(" ".join(typed.notes))
            return cells

        return read


def _numbers(series: Any, _: int) -> Cells:
    return with_integers(Cells("number", series.to_numpy(np.float64)))


def quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace(quote, quote * 2) + quote
