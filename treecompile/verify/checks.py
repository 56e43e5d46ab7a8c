"""Running a piece of code on rows, and comparing what it gives with what the model says."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.errors import log
from treecompile.verify.statements import is_among

Outputs = dict[str, Any]  # for each output column, its values in row order

IN_A_BATCH, EXPLAINED = "the prediction in a batch", "the prediction explained"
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


def compared(name: str, is_current: bool, remark: str) -> Check:
    """Of a file that is only compared with what would be written now."""
    if is_current:
        return Check(name, is_run=False, remark=remark)
    error = "it is not what export writes now. Export it again"
    return Check(name, error=error, is_run=False, remark="was not run")


@dataclass(frozen=True)
class Code:
    """Something to run, the outputs that it must give, and how it has done so far."""

    check: Check
    language: str
    run: Callable[[Table], Outputs]
    outputs: Sequence[str]
    run_briefly: Callable[[Table], Outputs] | None = None  # for the main outputs alone
    parses: Collection[str] = ()  # the columns that it must also take as a file's text
    texts: tuple[str, str] = ("", "")  # of a file: as it is, and as it would be written now
    on_file: Callable[[Any], Iterable[Check]] = lambda file: ()  # tries it on a `UserFile`
    worker: Executor | None = None  # runs it beside other code, as it leaves the interpreter free


class Rows(NamedTuple):
    table: Table
    places: NDArray[np.intp]  # in the table that they came from
    repeats: NDArray[np.intp]  # how many rows of that each stands for

    @classmethod
    def of(cls, table: Table) -> "Rows":
        return cls(table, np.arange(table.rows), np.ones(table.rows, np.intp))

    @classmethod
    def distinct(cls, table: Table) -> "Rows":
        """Rows that are alike get the same answer, so only the first is kept."""
        if not table.cells:
            return cls.of(table)
        frame = pd.DataFrame({name: cells.values for name, cells in table.cells.items()})
        groups = frame.groupby(table.names, dropna=False, sort=False).ngroup().to_numpy()
        is_first = ~pd.Index(groups).duplicated()
        return cls(table.take(is_first), np.flatnonzero(is_first), np.bincount(groups))

    def take(self, part: slice) -> "Rows":
        return Rows(self.table.take(part), self.places[part], self.repeats[part])


def run_checks(
    rows: Rows, code: Sequence[Code], expected_for: Callable[[Table], Outputs], batch_size: int
) -> None:
    for start in range(0, rows.table.rows, batch_size):
        batch = rows.take(slice(start, start + batch_size))
        first = f"{batch.places[0] + 1:,}"
        log.info("Running the generated code on %s, from row %s", rows.table.name, first)
        expected = expected_for(batch.table)
        sound = [each for each in code if each.check.error is None]
        aside = [c.worker.submit(compare, c, batch, expected) for c in sound if c.worker]
        for each in sound:
            if not each.worker:
                compare(each, batch, expected)
        for future in aside:
            future.result()


def compare(code: Code, rows: Rows, expected: Mapping[str, Any]) -> None:
    check, batch = code.check, rows.table
    wanted = {name: expected[name] for name in expected if is_among(name, code.outputs)}
    try:
        found = code.run(batch)
        wanted |= {name: wanted["prediction"] for name in found if name in (IN_A_BATCH, EXPLAINED)}
        if not wanted or any(len(found[name]) != batch.rows for name in wanted):
            raise ValueError(f"it does not give the model's outputs for all {batch.rows:,} rows")
        wrong = {name: _wrong_rows(found[name], wanted[name]) for name in wanted}
    except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever the code raises is a finding)
        check.error = f"{type(error).__name__}: {error}".splitlines()[0]
        return
    differing = sorted(set[int]().union(*wrong.values()))
    check.rows += int(rows.repeats.sum())
    check.mismatches += int(rows.repeats[differing].sum())
    if differing and not check.example:
        row, number = differing[0], int(rows.places[differing[0]]) + 1
        name = next(name for name in wanted if row in wrong[name])
        results = [np.array(each[name], object)[row] for each in (wanted, found)]
        check.example = Mismatch(batch.name, number, batch.row(row), name, *results)


def look_further(code: Code, rows: Table, expected: Mapping[str, Any]) -> None:
    """Try some rows that only this code gets. They are counted only if they show a fault."""
    counted = code.check.rows
    compare(code, Rows.of(rows), expected)
    if code.check.ok:
        code.check.rows = counted


def _wrong_rows(found: Any, expected: Any) -> list[int]:
    """A list must match exactly. An array of floats came through the engine's `exp`."""
    if not isinstance(expected, list):
        differs = ~np.isclose(np.array(found, float), expected, _TOLERANCE, _TOLERANCE)
    elif list(found) == expected:
        return []
    else:
        differs = np.array(found, object) != np.array(expected, object)
    return list(np.flatnonzero(differs).tolist())
