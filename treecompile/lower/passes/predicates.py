"""Passes that make a query's predicates cheaper."""

from collections import Counter
from dataclasses import replace

from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.lower.names import plain_name
from treecompile.lower.program import Expression, Predicate, Program, Variable

_MOST_SHARED = 1_000


def compare_on_minus(program: Program) -> Program:
    """Where NaN sorts above every number, `-x < -5` needs no guard: minus NaN is NaN."""

    def on_minus(predicate: Predicate) -> Predicate:
        test = predicate.condition
        is_number = program.logic.columns[test.column].kind == "number"
        is_above = isinstance(test, Ranges) and len(test.cuts) == 1 and not test.lowest
        if is_number and is_above and not test.missing and not predicate.is_present:
            return Predicate(test, on_minus=True)
        return predicate

    return program.with_predicates(on_minus)


def share_predicates(program: Program) -> Program:
    """Make each of the commonest predicates once, for all the trees that have it."""
    uses = Counter(with_missing(test, False) for test in program.logic.conditions())
    repeated = {test for test, count in uses.most_common(_MOST_SHARED) if count > 1}
    names: dict[Condition, str] = {}

    def shared(predicate: Predicate) -> Expression:
        test = predicate.condition
        if with_missing(test, False) not in repeated:
            return predicate
        return Variable(names.setdefault(test, f"test_{len(names) + 1}_{plain_name(test.column)}"))

    program = program.with_predicates(shared)
    predicates = {name: Predicate(test) for test, name in names.items()}
    return replace(program, values={**predicates, **program.values})
