"""Showing that generated code says what the model says, by running it on the same rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property, partial
from typing import Any

from treecompile.data.table import Table
from treecompile.lower.lower import lower, with_rule_beneath
from treecompile.lower.program import Program
from treecompile.score.probes import probe_table
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Check, Code, expected_outputs, look_further, run_checks
from treecompile.verify.engines import EMBEDDED, Engines
from treecompile.verify.modules import load_python, run_python
from treecompile.verify.statements import Statement, of_every_output, other_paths
from treecompile.verify.written import as_written, short_rows

_BATCH_ROWS = 100_000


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

    def __init__(self, scorer: Scorer, data: Table | None, engines: Engines) -> None:
        self.scorer, self.model, self.engines = scorer, scorer.model, engines
        self.data = data and data.read({column.name: column for column in self.model.inputs})

    @cached_property
    def program(self) -> Program:
        """The model is lowered once, for all the code that is written of it."""
        return lower(
            self.model, [*dict.fromkeys(self.model.outputs + with_rule_beneath(self.model, ()))]
        )

    @cached_property
    def probes(self) -> Table:
        return probe_table(self.model)

    def python(self, source: str, name: str = "Python", is_strict: bool = False) -> Code:
        module = cache(partial(load_python, source))  # on first use, where a fault is a finding
        parses = [column.name for column in self.model.inputs if column.reading.takes_text]
        return Code(
            Check(name),
            lambda table: run_python(module(), table, is_strict),
            self.model.outputs,
            parses,
        )

    def sql(self, statement: Statement, name: str) -> Code:
        parses = [column.name for column in self.model.inputs if column.reading.is_parsed]
        run = partial(self.engines[statement.dialect].run, statement)
        is_typed = statement.form == "function"
        return Code(Check(name), run, statement.outputs, () if is_typed else parses)

    def every_output(self) -> list[Code]:
        """Fresh SQL, in each embedded engine."""
        return [
            self.sql(of_every_output(self.program, key), name) for key, name in EMBEDDED.items()
        ]

    def other_paths(self) -> list[Code]:
        return [
            self.sql(statement, f"{name}, {words},")
            for dialect, name in EMBEDDED.items()
            for words, statement in other_paths(self.program, dialect)
        ]

    def run(self, code: Sequence[Code], on_probes_alone: Sequence[Code] = ()) -> list[Check]:
        if self.data:
            self.run_on(self.data, code)
        code = [*code, *on_probes_alone]
        self.run_on(self.probes, code)
        self._run_on_text([each for each in code if each.parses and each.check.ok])
        return [each.check for each in code]

    def run_on(self, table: Table, code: Sequence[Code]) -> None:
        # An engine plans the SQL again for each batch, so a large model takes larger ones.
        run_checks(self.scorer, table, code, max(_BATCH_ROWS, 10 * self.model.rule_count))

    def _run_on_text(self, code: Sequence[Code]) -> None:
        if code and (rows := short_rows(self.probes)).rows:
            expected = expected_outputs(self.scorer, rows)
            for each in code:
                columns = [self.model.columns[name] for name in each.parses]
                look_further(each, as_written(rows, columns), expected)

    def result(self, checks: list[Check]) -> Verification:
        return Verification(checks, self.data.rows if self.data else 0, self.probes.rows)
