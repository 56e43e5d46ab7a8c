"""Showing that generated code says what the model says, by running it on the same rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from treecompile.audit.engines import BATCH, EMBEDDED, Outputs, load_python, run_python
from treecompile.audit.probes import probe_table
from treecompile.data.table import Table
from treecompile.emit.python import to_python
from treecompile.emit.sql_forms import to_sql
from treecompile.errors import log
from treecompile.ir.model import Policy, RuleSet
from treecompile.rules.table import output_values
from treecompile.score.scorer import Scorer

_BATCH_ROWS = 100_000
_TOLERANCE = 1e-12
_TABLE = "cases"


@dataclass(frozen=True)
class Code:
    """Something to run, and the outputs that it must give."""

    name: str
    run: Callable[[Table], Outputs]
    outputs: Sequence[str]


@dataclass(frozen=True)
class Mismatch:
    source: str
    row: int  # counted from 1
    values: dict[str, Any]
    output: str
    expected: Any
    found: Any

    def __str__(self) -> str:
        values = ", ".join(f"{name} = {value!r}" for name, value in self.values.items())
        return (
            f"{self.output} is {self.found!r} where the model says {self.expected!r}, "
            f"in row {self.row:,} of {self.source}: {values}"
        )


@dataclass
class Check:
    name: str
    rows: int = 0
    mismatches: int = 0
    example: Mismatch | None = None
    error: str | None = None
    is_run: bool = True

    @property
    def ok(self) -> bool:
        return not self.mismatches and self.error is None

    def __str__(self) -> str:
        if not self.is_run:
            return f"{self.name} was read back, not run: {self.error or 'its logic is the same'}."
        if self.error is not None:
            return f"{self.name} failed to run: {self.error}"
        if self.mismatches:
            return (
                f"{self.name} differs on {self.mismatches:,} of {self.rows:,} rows. {self.example}"
            )
        return f"{self.name} agrees on all {self.rows:,} rows."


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


def python_code(model: RuleSet, source: str, name: str = "Python") -> Code:
    module = cache(partial(load_python, source))  # on first use, where a fault is a finding
    return Code(name, lambda table: run_python(module(), table), all_outputs(model))


def sql_code(query: str, dialect: str, table: str, outputs: Sequence[str], name: str) -> Code:
    return Code(name, partial(EMBEDDED[dialect], query, table), outputs)


def fresh_sql(model: RuleSet) -> list[Code]:
    """Every output, in each embedded engine."""
    outputs = all_outputs(model)
    return [
        sql_code(to_sql(model, dialect, _TABLE, (), outputs), dialect, _TABLE, outputs, name)
        for dialect, name in (("sqlite", "SQLite"), ("duckdb", "DuckDB"))
    ]


def all_outputs(model: RuleSet) -> list[str]:
    has_classes, is_policy = bool(model.target.classes), isinstance(model.body, Policy)
    applies = {"rule_id": is_policy, "support": is_policy, "confidence": is_policy and has_classes}
    applies = {"prediction": True, **applies, "probability": model.has_probabilities}
    applies["reasons"] = is_policy and has_classes
    return [output for output in applies if applies[output]]


def verify(scorer: Scorer, data: Table | None, code: Sequence[Code] = ()) -> Verification:
    """With no `code`, it is generated afresh."""
    model = scorer.model
    code = code or [python_code(model, to_python(model, batch=True)), *fresh_sql(model)]
    probes = probe_table(model)
    checks = [Check(each.name) for each in code]
    for table in (data, probes) if data else (probes,):
        # An engine plans the SQL again for each batch, so a large model takes larger ones.
        run_checks(scorer, table, code, checks, max(_BATCH_ROWS, 10 * model.rule_count))
    return Verification(checks, data.rows if data else 0, probes.rows)


def run_checks(
    scorer: Scorer,
    table: Table,
    code: Sequence[Code],
    checks: Sequence[Check],
    size: int,
) -> None:
    for start in range(0, table.rows, size):
        log.info("Running the generated code on %s, from row %s", table.name, f"{start + 1:,}")
        batch = table.take(slice(start, start + size))
        expected = _expected(scorer, batch)
        for each, check in zip(code, checks, strict=True):
            wanted = {n: v for n, v in expected.items() if n.startswith(tuple(each.outputs))}
            if check.error is None:
                _compare(each, batch, start, wanted, check)


def _expected(scorer: Scorer, table: Table) -> dict[str, Any]:
    """Arrays of objects must match exactly. Arrays of floats came through the engine's `exp`."""
    model = scorer.model
    if isinstance(model.body, Policy):
        by_rule = output_values(
            model, [each for each in all_outputs(model) if each != "probability"]
        )
        rules = scorer.rule_indices(table)
        expected = {name: np.array(values, object)[rules] for name, values in by_rule.items()}
    else:
        expected = {
            "prediction": scorer.predict(table).astype(object if model.target.classes else float)
        }
    if model.has_probabilities:
        shares = scorer.probabilities(table).astype(
            object if isinstance(model.body, Policy) else float
        )
        expected |= {
            f"probability_{c}": p for c, p in zip(model.target.classes, shares.T, strict=True)
        }
    return expected


def _differs(found: Any, expected: Any) -> Any:
    if expected.dtype == object:
        return found != expected
    return ~np.isclose(found.astype(float), expected, _TOLERANCE, _TOLERANCE)


def _compare(
    code: Code, batch: Table, start: int, expected: Mapping[str, Any], check: Check
) -> None:
    try:
        outputs = code.run(batch)
        expected = {
            **expected,
            **{name: expected["prediction"] for name in outputs if name == BATCH},
        }
        found = {name: np.array(outputs[name], object) for name in expected}
        differs = {name: _differs(found[name], expected[name]) for name in expected}
    except Exception as error:  # noqa: BLE001 (whatever the code raises is a finding)
        check.error = f"{type(error).__name__}: {error}".splitlines()[0]
        return
    wrong = np.flatnonzero(np.any(list(differs.values()), axis=0))
    check.rows += batch.rows
    check.mismatches += len(wrong)
    if len(wrong) and not check.example:
        row = int(wrong[0])
        name = next(name for name in expected if differs[name][row])
        results = expected[name].item(row), found[name][row]
        check.example = Mismatch(batch.name, start + row + 1, batch.row(row), name, *results)
