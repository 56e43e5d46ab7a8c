"""What a column of SQL gives: a constant, a choice by conditions, or an operation on choices."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from treecompile.importers.sql.arithmetic import NUMBERS
from treecompile.ir.conditions import Condition, Ranges

Value = Any  # a Choice, an Operation or a constant

SUM_MARK = "\0"  # begins the name of a sum that stands as a column


class CaseTest(NamedTuple):
    """A condition on a column, or on a sum that is its `subject`."""

    condition: Condition
    subject: Value = None

    @property
    def is_of_a_sum(self) -> bool:
        return self.condition.column.startswith(SUM_MARK)


When = tuple[tuple[CaseTest, ...], ...]  # it is met if all the checks of any one alternative are


@dataclass(frozen=True, eq=False)
class CaseValue:
    arms: tuple[tuple[When, Value], ...]
    default: Value

    @cached_property
    def results(self) -> list[Value]:
        return [*(then for _, then in self.arms), self.default]

    @cached_property
    def checks(self) -> list[CaseTest]:
        return [check for when, _ in self.arms for checks in when for check in checks]

    @cached_property
    def types(self) -> set[type]:
        return set().union(*map(types_of, self.results))

    @cached_property
    def spread(self) -> list[Any]:
        return _extremes(value for result in self.results for value in spread_of(result))

    @cached_property
    def columns(self) -> set[str]:
        own = {check.condition.column for check in self.checks}
        return own.union(*map(columns_of, [*self.results, *(c.subject for c in self.checks)]))


@dataclass(frozen=True, eq=False)
class Computed:
    """Its function only rises or only falls with each operand, so their extremes give its own."""

    sign: str  # + - * / or, for one that changes no value, =. It is empty for any other.
    function: Callable[[Sequence[Any]], Any]
    operands: tuple[Value, ...]

    @cached_property
    def types(self) -> set[type]:
        return {type(value) for value in self.spread if value is not None}

    @cached_property
    def spread(self) -> list[Any]:
        return _extremes(map(self.function, product(*map(spread_of, self.operands))))

    @cached_property
    def columns(self) -> set[str]:
        return set().union(*map(columns_of, self.operands))


def varies(value: Value) -> bool:
    return isinstance(value, CaseValue | Computed)


def spread_of(value: Value) -> list[Any]:
    """What it may be. Of numbers there are only the least and the greatest."""
    return value.spread if varies(value) else [value]


def types_of(value: Value) -> set[type]:
    return value.types if varies(value) else {type(value)} - {type(None)}


def columns_of(value: Value) -> set[str]:
    return value.columns if varies(value) else set()


def _extremes(values: Iterable[Any]) -> list[Any]:
    numbers, others = [], dict[Any, None]()
    for value in values:
        if type(value) in NUMBERS:
            numbers.append(value)
        else:
            others[value] = None
    return [*dict.fromkeys((min(numbers), max(numbers)) if numbers else ()), *others]


def first_test(value: Value) -> Condition:
    """The first condition on a column that the value still depends on."""
    while True:
        if isinstance(value, Computed):
            value = next(filter(varies, value.operands))
        elif value.checks[0].subject is None:
            condition: Condition = value.checks[0].condition
            return condition
        else:
            value = value.checks[0].subject


class Narrowing:
    """What is left of values, for the rows in which one column is known to meet a condition."""

    def __init__(self, known: Condition | None) -> None:
        self.known = known
        self._done: dict[int, Value] = {}

    def of(self, value: Value) -> Value:
        if not varies(value) or (self.known is not None and self.known.column not in value.columns):
            return value
        if id(value) not in self._done:
            if isinstance(value, CaseValue):
                left = self._choice(value)
            else:
                left = Computed(value.sign, value.function, tuple(map(self.of, value.operands)))
            spread = spread_of(left)
            self._done[id(value)] = spread[0] if len(spread) == 1 else left
        return self._done[id(value)]

    def _choice(self, choice: CaseValue) -> Value:
        arms, default = [], choice.default
        for when, then in choice.arms:
            left = tuple(checks for checks in map(self._checks, when) if checks is not None)
            if () in left:
                default = then
                break
            if left:
                arms.append((left, self.of(then)))
        return CaseValue(tuple(arms), self.of(default)) if arms else self.of(default)

    def _checks(self, checks: tuple[CaseTest, ...]) -> tuple[CaseTest, ...] | None:
        """Those that are still open, or None if one fails."""
        left = []
        for condition, subject in checks:
            truths = {True, False}
            if isinstance(condition, Ranges) and condition.column.startswith(SUM_MARK):
                subject = self.of(subject)
                truths = _truths(condition, spread_of(subject))
            elif self.known is not None and condition.column == self.known.column:
                truths = {t for t in truths if self.known & (condition if t else ~condition)}
            if True not in truths:
                return None
            if False in truths:
                left.append(CaseTest(condition, subject))
        return tuple(left)


def _truths(condition: Ranges, spread: list[Any]) -> set[bool]:
    numbers = [float(value) for value in spread if value is not None]
    if numbers and any(numbers[0] <= cut < numbers[-1] for cut in condition.cuts):
        return {True, False}
    return {(None if value is None else float(value)) in condition for value in spread}
