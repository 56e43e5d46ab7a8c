"""Running a piece of code on rows, and comparing what it gives with what the model says."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.errors import log
from treecompile.ir.bodies import Policy
from treecompile.rules.table import output_values, probability_names
from treecompile.score.scorer import Scorer
from treecompile.verify.engines import Outputs
from treecompile.verify.modules import ALSO_THE_PREDICTION
from treecompile.verify.statements import is_among

_TOLERANCE = 1e-12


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
    remark: str = ""  # what is known of a file that was not run, or of rows that it refused

    @property
    def ok(self) -> bool:
        return not self.mismatches and self.error is None

    def __str__(self) -> str:
        if not self.is_run:
            return f"{self.name} {self.remark}{f': {self.error}' if self.error else ''}."
        if self.error is not None:
            return f"{self.name} failed to run: {self.error}"
        if self.mismatches:
            return (
                f"{self.name} differs on {self.mismatches:,} of {self.rows:,} rows. {self.example}"
            )
        return f"{self.name} agrees on all {self.rows:,} rows."


@dataclass(frozen=True)
class Code:
    """Something to run, the outputs that it must give, and how it has done so far."""

    check: Check
    run: Callable[[Table], Outputs]
    outputs: Sequence[str]
    parses: Collection[str] = ()  # the columns that it must also take as a file's text


def run_checks(scorer: Scorer, table: Table, code: Sequence[Code], size: int) -> None:
    for start in range(0, table.rows, size):
        log.info("Running the generated code on %s, from row %s", table.name, f"{start + 1:,}")
        batch = table.take(slice(start, start + size))
        expected = expected_outputs(scorer, batch)
        for each in code:
            if each.check.error is None:
                compare(each, batch, start, expected)


def expected_outputs(scorer: Scorer, table: Table) -> dict[str, Any]:
    """Arrays of objects must match exactly. Arrays of floats came through the engine's `exp`."""
    model = scorer.model
    if isinstance(model.body, Policy):
        by_rule = output_values(model, [each for each in model.outputs if each != "probability"])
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
        expected |= dict(zip(probability_names(model.target.classes), shares.T, strict=True))
    return expected


def compare(code: Code, batch: Table, start: int, expected: Mapping[str, Any]) -> None:
    check = code.check
    wanted = {name: expected[name] for name in expected if is_among(name, code.outputs)}
    try:
        outputs = code.run(batch)
        wanted |= {name: wanted["prediction"] for name in outputs if name in ALSO_THE_PREDICTION}
        found = {name: np.array(outputs[name], object) for name in wanted}
        if not found or any(len(values) != batch.rows for values in found.values()):
            raise ValueError(f"it does not give the model's outputs for all {batch.rows:,} rows")
        differs = {name: _differs(found[name], wanted[name]) for name in wanted}
    except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever the code raises is a finding)
        check.error = f"{type(error).__name__}: {error}".splitlines()[0]
        return
    wrong = np.flatnonzero(np.any(list(differs.values()), axis=0))
    check.rows += batch.rows
    check.mismatches += len(wrong)
    if len(wrong) and not check.example:
        row = int(wrong[0])
        name = next(name for name in wanted if differs[name][row])
        results = wanted[name].item(row), found[name][row]
        check.example = Mismatch(batch.name, start + row + 1, batch.row(row), name, *results)


def look_further(code: Code, rows: Table, expected: Mapping[str, Any]) -> None:
    """Try some rows that only this code gets. They are counted only if they show a fault."""
    counted = code.check.rows
    compare(code, rows, 0, expected)
    if code.check.ok:
        code.check.rows = counted


def _differs(found: Any, expected: Any) -> Any:
    if expected.dtype == object:
        return found != expected
    return ~np.isclose(found.astype(float), expected, _TOLERANCE, _TOLERANCE)
