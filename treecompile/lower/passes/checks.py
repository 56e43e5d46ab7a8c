"""Passes that make a query's checks cheaper."""

from collections import Counter
from dataclasses import replace

from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.lower.names import plain_name
from treecompile.lower.program import Check, Expression, Program, Variable

_MOST_SHARED = 1_000


def compare_on_minus(program: Program) -> Program:
    """Where NaN sorts above every number, `-x < -5` needs no guard: minus NaN is NaN."""

    def on_minus(check: Check) -> Check:
        test = check.condition
        is_number = program.logic.columns[test.column].kind == "number"
        is_above = isinstance(test, Ranges) and len(test.cuts) == 1 and not test.lowest
        if is_number and is_above and not test.missing and not check.is_present:
            return Check(test, on_minus=True)
        return check

    return program.with_checks(on_minus)


def share_checks(program: Program) -> Program:
    """Make each of the commonest checks once, for all the trees that have it."""
    uses = Counter(with_missing(test, False) for test in program.logic.conditions())
    repeated = {test for test, count in uses.most_common(_MOST_SHARED) if count > 1}
    names: dict[Condition, str] = {}

    def shared(check: Check) -> Expression:
        test = check.condition
        if with_missing(test, False) not in repeated:
            return check
        return Variable(names.setdefault(test, f"test_{len(names) + 1}_{plain_name(test.column)}"))

    program = program.with_checks(shared)
    checks = {name: Check(test) for test, name in names.items()}
    return replace(program, values={**checks, **program.values})
