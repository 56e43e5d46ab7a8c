"""Showing that generated code says what the model says, by running it on the same rows."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from treecompile.data.table import Table
from treecompile.lower.lower import lower, with_lookups
from treecompile.lower.program import Program
from treecompile.score.derived_probes import on_integers
from treecompile.score.probes import probe_table
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Check, Code, Outputs, Rows, look_further, run_checks
from treecompile.verify.engines import Engines, embedded_engines
from treecompile.verify.expected import all_outputs, oracle, ranked_in_sql
from treecompile.verify.statements import output_of
from treecompile.verify.written import as_written, short_rows

_BATCH_ROWS = 100_000
_SELDOM = 5_000_000  # objects made between two collections


@dataclass(frozen=True)
class Verification:
    checks: list[Check]
    data_rows: int
    boundary_rows: int

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        own = f"{self.data_rows:,} rows of data and " if self.data_rows else ""
        heading = f"Ran the generated code on {own}{self.boundary_rows:,} boundary rows:"
        return "\n  ".join([heading, *map(str, self.checks)])

    def to_dict(self) -> dict[str, Any]:
        checks = [{"ok": check.ok, **asdict(check)} for check in self.checks]
        return {"ok": self.ok, **asdict(self), "checks": checks}


class Verifier:
    """Runs code for one model on the user's rows, if there are any, and on boundary rows."""

    def __init__(
        self, scorer: Scorer, data: Table | None, engines: Engines, dialect: str | None
    ) -> None:
        """`dialect` is that of SQL files which do not name their own."""
        self.scorer, self.model, self.engines, self.dialect = scorer, scorer.model, engines, dialect
        self.data = data.read({c.name: c for c in self.model.inputs}) if data else None
        self.resources = ExitStack()  # what the code needs for as long as it may be run
        self.is_long = data is not None and data.rows > _BATCH_ROWS
        self._oracle_for = cache(partial(oracle, scorer))  # each works out every rule's figures

    def new_folder(self) -> Path:
        """An empty one, to build some code in."""
        return Path(self.resources.enter_context(TemporaryDirectory(prefix="treecompile-")))

    def expected(self, table: Table) -> Outputs:
        return self._oracle_for(all_outputs(self.model))(table)

    @cached_property
    def program(self) -> Program:
        """The model is lowered once, for all the code that is written of it."""
        outputs = self.model.outputs + ranked_in_sql(self.model)
        return lower(self.model, with_lookups(self.model, outputs))

    @cached_property
    def probes(self) -> Table:
        """In the order of their rules, since DuckDB is far quicker on rows that go the same way."""
        table = probe_table(self.model)
        order = next(self.scorer.leaves_by_tree(table)).argsort(kind="stable")
        return table.with_cells({name: cells.take(order) for name, cells in table.cells.items()})

    def run(self, code: Sequence[Code], on_probes_alone: Sequence[Code] = ()) -> list[Check]:
        """Boundary rows try the figures of every rule, so most of a long table need not."""
        if self.data:
            rows = Rows.distinct(self.data)
            self._run_on(rows.take(slice(_BATCH_ROWS)), code)
            self._run_on(rows.take(slice(_BATCH_ROWS, None)), [*map(self._brief, code)])
        code = [*code, *on_probes_alone]
        self._run_on(Rows.of(self.probes), code)
        self._run_on_text([each for each in code if each.parses and each.check.ok])
        self._run_on_integers([each for each in code if each.language == "SQL" and each.check.ok])
        return [each.check for each in code]

    def _brief(self, code: Code) -> Code:
        if code.run_briefly is None:
            return code
        return replace(code, run=code.run_briefly, outputs=self.model.body.main_outputs)

    def _run_on(self, rows: Rows, code: Sequence[Code]) -> None:
        asked = {output_of(column) for each in code for column in each.outputs}
        expected = self._oracle_for(
            tuple(each for each in all_outputs(self.model) if each in asked)
        )
        # An engine plans the SQL again for each batch, so a large model takes larger ones.
        size = self.model.rule_count + self.model.listed_categories
        run_checks(rows, code, expected, max(_BATCH_ROWS, 10 * size))

    def _run_on_text(self, code: Sequence[Code]) -> None:
        if code and (rows := short_rows(self.probes)).rows:
            expected = self.expected(rows)
            for each in code:
                columns = [self.model.columns[name] for name in each.parses]
                look_further(each, as_written(rows, columns), expected)

    def _run_on_integers(self, code: Sequence[Code]) -> None:
        """An engine may divide those otherwise than it does doubles."""
        if code and self.model.formulas:
            rows = on_integers(self.model, self.probes)
            expected = self.expected(rows)
            for each in code:
                look_further(each, rows, expected)

    def result(self, checks: list[Check]) -> Verification:
        return Verification(checks, self.data.rows if self.data else 0, self.probes.rows)


@contextmanager
def verifying(scorer: Scorer, data: Table | None, dialect: str | None = None) -> Iterator[Verifier]:
    with embedded_engines() as engines, _collecting_seldom():
        verifier = Verifier(scorer, data, engines, dialect)
        with verifier.resources:
            yield verifier


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Millions of rows and steps would be searched again and again for cycles that they lack."""
    usual = gc.get_threshold()
    gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        if usual[0] != _SELDOM:  # or else another thread is verifying, and will put it back
            gc.set_threshold(*usual)
