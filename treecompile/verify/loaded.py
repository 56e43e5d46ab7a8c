"""Trying the outputs on a user's text file, as their own tools load it and not as we do.

A loader is told only the file's layout and decimal mark. An error is a fair answer to a cell that
a tool has left as text. A silent difference is not.
"""

import csv
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from glob import escape
from itertools import islice
from typing import Any

import pandas as pd

from treecompile.data.categories import LOADED_AS_BLANK
from treecompile.data.sources import TableSource
from treecompile.data.stored import quoted
from treecompile.data.table import Table
from treecompile.data.text import TextSource
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.bodies import Policy
from treecompile.ir.schema import Column, find_column
from treecompile.rules.measure import read_for
from treecompile.score.probes import as_cells
from treecompile.verify.checks import Check, Code, compare, expected_outputs
from treecompile.verify.engines import Outputs
from treecompile.verify.modules import load_python
from treecompile.verify.statements import Statement
from treecompile.verify.verifier import Verifier

MOST_ROWS = 100_000


def on_the_file(
    verifier: Verifier,
    source: TableSource | None,
    python: tuple[str, str] | None,
    sql: tuple[str, Statement] | None,
) -> list[Check]:
    """`python` and `sql` are each a name and its code."""
    is_text_file = isinstance(source, TextSource) and not source.sheet.is_sheet
    if not is_text_file or not verifier.data or not verifier.data.rows or not verifier.model.inputs:
        return []
    assert isinstance(source, TextSource)
    file = _File(verifier, source, verifier.data.take(slice(MOST_ROWS)))
    log.info("Running the generated code on %s, as other tools load it", source.name)
    checks = [file.tried("The library", "pandas.read_csv", file.by_library)]
    if python:
        name, module = python[0], load_python(python[1])
        checks += [
            file.tried(name, "pandas.read_csv", lambda: file.by_python(module, file.records())),
            file.tried(name, "csv.DictReader", lambda: file.by_python(module, file.texts())),
        ]
    if sql and sql[1].dialect == "sqlite":
        checks.append(
            file.tried(sql[0], "SQLite's .import", lambda: file.by_sqlite(sql[1]), sql[1])
        )
    elif sql:
        checks.append(
            file.tried(sql[0], "DuckDB's read_csv", lambda: file.by_duckdb(sql[1]), sql[1])
        )
    if sql and checks[-1].mismatches:
        checks[-1] = file.excused_for_dates(checks[-1])
    if not all(check.ok for check in checks):
        log.warning(
            "To have every output read a column alike: edit --trim, --ignore-case, --blank."
        )
    return checks


class _File:
    def __init__(self, verifier: Verifier, source: TextSource, table: Table) -> None:
        self.verifier, self.model, self.source, self.table = verifier, verifier.model, source, table
        self.places = {n: source.names.index(find_column(n, source.names)) for n in table.names}
        self.columns = [f"c{place}" for place in range(len(source.names))]
        self.output = "rule_id" if isinstance(self.model.body, Policy) else "prediction"
        self.expected = expected_outputs(verifier.scorer, table)

    def tried(
        self, name: str, loader: str, run: Callable[[], Outputs], sql: Statement | None = None
    ) -> Check:
        check = Check(f"{name}, on the file through {loader},")
        outputs = sql.outputs if sql else [self.output]
        compare(Code(check, lambda _: run(), outputs), self.table, 0, self.expected)
        if check.error is None:
            return check
        cause = check.error.partition(": ")[2].rstrip(".")[:160]
        return Check(check.name, is_run=False, remark=f"gives no answer, but an error: {cause}")

    def excused_for_dates(self, check: Check) -> Check:
        """No SQL can mend a date that its loader took in the wrong order, or left as text."""
        names = [column.name for column in self.model.inputs if self._is_typed_date(column)]
        if not names:
            return check
        if self.source.spelling.day_first is None:
            raise TreecompileError(
                f"The database's own loader misreads the dates in {some(names)}, so the SQL would "
                f"be wrong on {check.mismatches:,} rows. Write them as 2024-03-25 or, if you will "
                "tell your loader their order, tell us too: --day-first or --month-first."
            )
        remark = f"needs its loader to be told how the dates in {some(names)} are written"
        return Check(check.name, is_run=False, remark=remark)

    def _is_typed_date(self, column: Column) -> bool:
        if column.kind != "date":
            return False
        cells = (row[column.name].strip() for row in self.texts())
        return any(text[:1].isalnum() and text[4:5] != "-" for text in cells if len(text) > 5)

    @cached_property
    def frame(self) -> pd.DataFrame:
        source, places = self.source, {name: f"c{place}" for name, place in self.places.items()}
        with warnings.catch_warnings(action="ignore"):  # of mixed types
            frame = pd.read_csv(
                source.body,
                sep=source.delimiter,
                decimal=source.decimal,
                names=self.columns,
                usecols=list(places.values()),
                nrows=self.table.rows,
                na_values={
                    place: sorted(LOADED_AS_BLANK - self._own_categories(name))
                    for name, place in places.items()
                },
                keep_default_na=False,
                float_precision="round_trip",
            )
        return pd.DataFrame({name: frame[place] for name, place in places.items()})

    def _own_categories(self, name: str) -> set[str]:
        """The words that pandas makes blanks of, though the rules are known to mean them."""
        if not self.model.columns[name].reading.exact:
            return set()
        read = self.model.readers.get(name, str)
        words = {text for text in self.table.cells[name].levels if text in LOADED_AS_BLANK}
        if words := {text for text in words if read(text) is not None}:
            log.warning(
                "In %r, %s is a category. Load the file into pandas with keep_default_na=False.",
                name,
                some(sorted(words)),
            )
        return words

    def records(self) -> Iterable[Any]:
        return self.frame.to_dict("records")

    def texts(self) -> Iterable[dict[str, str]]:
        with self.source.body.open(encoding="utf-8", newline="") as stream:
            rows = filter(None, csv.reader(stream, delimiter=self.source.delimiter))
            for row in islice(rows, self.table.rows):
                yield {name: row[place] for name, place in self.places.items()}

    def by_library(self) -> Outputs:
        return expected_outputs(self.verifier.scorer, read_for(self.model, self.frame))

    def by_python(self, module: dict[str, Any], rows: Iterable[Any]) -> Outputs:
        function = module["predict" if self.output == "prediction" else "rule_id"]
        return {self.output: [*map(function, rows)]}

    def by_sqlite(self, statement: Statement) -> Outputs:
        rows = list(self.texts())
        cells = {n: as_cells(Column(n, "text"), [row[n] for row in rows]) for n in self.places}
        return self.verifier.engines["sqlite"].run(statement, replace(self.table, cells=cells))

    def by_duckdb(self, statement: Statement) -> Outputs:
        source, engine = self.source, self.verifier.engines["duckdb"]
        options = (
            f"header = false, names = {self.columns}, quote = '\"', escape = '\"', comment = '', "
            f"delim = {quoted(source.delimiter)}, decimal_separator = {quoted(source.decimal)}"
        )
        columns = ", ".join(f"c{place} AS {engine.sql.name(n)}" for n, place in self.places.items())
        file = f"read_csv({quoted(escape(str(source.body)))}, {options})"
        rows = f"SELECT {columns} FROM {file} LIMIT {self.table.rows}"
        return engine.run_on(statement, rows, self.table.names)
