"""A delimited text file, or a sheet that was written as one."""

import glob
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import quoted_spellings
from treecompile.data.layout import Layout
from treecompile.data.numbers import plain_pattern
from treecompile.data.sheets import Sheet
from treecompile.data.stored import FileSource, Placed, quoted
from treecompile.data.table import Cells, Typing
from treecompile.data.totals import total_row
from treecompile.data.typed import Spelling, TypedColumn, as_written
from treecompile.errors import TreecompileError, log
from treecompile.ir.reading import EXACT, FROM_TEXT, Reading
from treecompile.ir.schema import Column


class TextSource(FileSource):
    @property
    def body(self) -> Path:
        """The rows alone, in UTF-8."""
        return self.scratch / "rows.csv"

    def open(self, layout: Layout, spelling: Spelling, sheet: Sheet) -> None:
        self.layout, self.spelling, self.sheet = layout, spelling, sheet
        self.delimiter = layout.delimiter
        self.decimal = spelling.decimal or ("," if "," in layout.marks else ".")
        header = enumerate(layout.header or [""] * len(layout.marks), 1)
        self.names = [unicodedata.normalize("NFC", name) or f"column{n}" for n, name in header]
        self._said: set[str] = set()
        self._marks = Counter(filter(None, layout.marks))
        if layout.titles:
            log.warning("The table in %s starts on line %d.", self.name, layout.titles + 1)
        if not layout.header:
            log.warning("%s has no header: its columns are column1, column2 and so on.", self.name)
        if layout.rule_line:
            log.warning("Skipped line %d of %s, as dashes or units.", layout.rule_line, self.name)
        marks = [self._spelling(place, EXACT).decimal or "." for place in range(len(self.names))]
        if totals := total_row(self.body, self.delimiter, marks):
            raise TreecompileError(
                f"{self.name} has a row of totals, which is no case: "
                f"{self.delimiter.join(totals)[:60]!r}. Delete it, and any subtotals."
            )
        columns = [f"c{index}" for index in range(len(self.names))]
        self.connection.execute(
            f"""CREATE VIEW source AS FROM read_csv(
                {quoted(glob.escape(str(self.body)))}, auto_detect = false, header = false,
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

    def _expressions(self, columns: Placed) -> list[str]:
        """DuckDB converts the columns of plain numbers. Python looks at the rest."""
        tests, numbers = [], []
        for place, typing in columns:
            self._check_sheet(place, _reading(typing))
            spelling = self._spelling(place, _reading(typing))
            test = f"bool_and(regexp_full_match(c{place}, {quoted(_plain(spelling))}))"
            may_be_numbers = not isinstance(typing, Column) or typing.kind == "number"
            tests.append(test if may_be_numbers else "false")
            digits = f"replace(c{place}, ',', '.')" if spelling.decimal == "," else f"c{place}"
            numbers.append(f"{digits}::DOUBLE")
        query = f"SELECT {', '.join([*tests, 'count(*)'])} FROM source"
        are_plain = self.connection.execute(query).fetchall()[0]
        choices = zip(numbers, super()._expressions(columns), are_plain, strict=False)
        return [number if is_plain else text for number, text, is_plain in choices]

    def _cells(self, place: int, typing: Typing, raw: Any, rows_before: int) -> Cells:
        spelling = self._spelling(place, _reading(typing))
        if raw.dtype.kind == "f":  # DuckDB has converted it
            cells = Cells("number", raw.to_numpy(np.float64), reading=FROM_TEXT)
            cells = as_written(cells, spelling.decimal or ".")
        else:
            typed = TypedColumn(self.names[place], raw, spelling, rows_before)
            cells = typed.cells(typing)
            if typed.notes and typed.name not in self._said:
                self._said.add(typed.name)
                log.warning(" ".join(typed.notes))
        if cells.is_typed and self.layout.has_spaced_quotes:
            return quoted_spellings(cells)
        if cells.kind == "number" and place in self.sheet.percents:
            return replace(cells, reading=changed(cells.reading, percent="fraction"))
        return cells

    def _check_sheet(self, place: int, reading: Reading) -> None:
        if cell := self.sheet.uncalculated.get(place):
            raise TreecompileError(
                f"Column {self.names[place]!r}: the formula in {cell} has no saved value. "
                "Open the workbook in a spreadsheet, and save it."
            )
        if place in self.sheet.percents and "points" in (reading.percent, self.spelling.percent):
            raise TreecompileError(
                f"Column {self.names[place]!r} holds 12% as 0.12, but it is to be read in points. "
                "Save the sheet as CSV."
            )

    def _spelling(self, place: int, reading: Reading) -> Spelling:
        """A column's decimal mark: as stated, as its numbers show, or else as the others' do."""
        if mark := self.spelling.decimal or self.layout.marks[place]:
            return replace(self.spelling, decimal=mark)
        usual, others = "," if self.delimiter == ";" else ".", self._marks
        mark = max(others, key=others.__getitem__, default=None)
        if mark is None and reading.decimal == usual:
            return replace(self.spelling, decimal=usual)
        if mark is None and self.delimiter == ",":
            doubtful = ""
        elif mark is None:
            doubtful = ".," if self.delimiter == ";" else ","
        else:  # a lone column such as "1,2" may be a list, and no number
            is_clear = mark == usual or (others[mark] > 1 and self.delimiter != ",")
            doubtful = "" if is_clear and len(others) == 1 else ".,"
        if reading.decimal not in ("", mark or usual):
            doubtful = ".,"
        return replace(self.spelling, decimal=mark, doubtful=doubtful)


def _reading(typing: Typing) -> Reading:
    return typing.reading if isinstance(typing, Column) else EXACT


def _plain(spelling: Spelling) -> str:
    """A pattern for the numbers that need no second look."""
    if "." in spelling.doubtful:
        return "-?(0|[1-9][0-9]{0,14})"
    return plain_pattern(spelling.decimal or ".")
