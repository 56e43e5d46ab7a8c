"""For a programming language: each predicate as the comparisons that make it.

A missing number is NaN, which fails every plain comparison. So `not x > 5` takes it in.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

from treecompile.ir.conditions import Categories, Ranges, bounds
from treecompile.ir.schema import Column, natural, to_moment
from treecompile.lower.names import plain_name
from treecompile.lower.program import (
    Constant,
    Expression,
    Input,
    Operation,
    Operator,
    Predicate,
    Program,
    Variable,
    all_of,
    any_of,
    apply,
)

_LONGEST_INLINE_SET = 44  # in characters
_MOST_EQUALITIES = 4  # a longer list is looked up
_MOST_SPANS = 6  # among more, a number is found by halving
_MIRRORED = {">": "<", ">=": "<="}


def compare_clean_values(program: Program) -> Program:
    """Every input is in a variable already: a float, or a text that is null if it is missing."""
    return _Comparisons(program).in_program()


def compare_without_sets(program: Program) -> Program:
    """As on clean values, for a language that cannot write a set in the middle of a test."""
    return _ComparisonsWithoutSets(program).in_program()


def compare_raw_values(program: Program) -> Program:
    """For Python, on a row as it comes. None and text raise TypeError, and it is then cleaned."""
    return _RawComparisons(program).in_program()


class _Comparisons:
    def __init__(self, program: Program) -> None:
        self.program, self.columns = program, program.logic.columns
        self.sets: dict[tuple[Any, ...], str] = {}  # the members of each long set, to its name
        self.cuts: dict[tuple[float, ...], str] = {}  # likewise

    def in_program(self) -> Program:
        program = self.program.with_predicates(self.of_predicate)
        constants = {name: _set(own) for own, name in self.sets.items()}
        constants |= {name: apply("cuts", *map(Constant, own)) for own, name in self.cuts.items()}
        return replace(program, constants=constants)

    def of_predicate(self, predicate: Predicate) -> Expression:
        test = predicate.condition
        if isinstance(test, Categories):
            return self.of_text(test, predicate.is_present)
        return self.searched(test) if self.is_searched(test) else self.of_ranges(test)

    def input(self, column: str) -> Expression:
        return Input(column, is_held=True)

    def as_float(self, column: str) -> Expression:
        return self.input(column)

    def compared(self, test: Ranges) -> Expression:
        return self.input(test.column)

    def number(self, column: Column, value: float) -> Any:
        return to_moment(value) if column.kind == "date" else value

    def is_missing(self, column: str, wanted: bool) -> Expression:
        return apply("is null" if wanted else "is not null", self.input(column))

    def of_text(self, test: Categories, is_present: bool) -> Expression:
        member = self.among(self.input(test.column), test.column, sorted(test.levels), test.all_but)
        if is_present or test.missing == test.all_but:
            return member
        tests: list[Expression] = [member] if test.levels else []
        tests.append(self.is_missing(test.column, test.missing))
        return any_of(tests) if test.missing else all_of(tests)

    def is_searched(self, test: Ranges) -> bool:
        is_long = len(test.cuts) > 2 * _MOST_SPANS and self.columns[test.column].kind == "number"
        return is_long and not (~test if test.missing else test).as_points()

    def searched(self, test: Ranges) -> Expression:
        """The search puts NaN with the lowest numbers."""
        name = self.new_name(f"_{plain_name(test.column).upper()}_CUTS")
        cuts, value = Variable(self.cuts.setdefault(test.cuts, name)), self.as_float(test.column)
        is_past = apply("past odd cuts", cuts, value)
        inside = apply("not", is_past) if test.lowest else is_past
        if test.missing == test.lowest:
            return inside
        is_nan = apply("is nan", value)
        return any_of([inside, is_nan]) if test.missing else all_of([inside, apply("not", is_nan)])

    def of_ranges(self, test: Ranges) -> Expression:
        """One that takes the missing value is the opposite of one that does not."""
        column, plain = self.columns[test.column], ~test if test.missing else test
        value = self.compared(plain)
        if points := plain.as_points():
            members = [self.number(column, point) for point in points]
            return self.among(value, column.name, members, all_but=test.missing)
        inside: Expression
        if plain.cuts:
            inside = any_of([self.within(value, column, bounds(span)) for span in plain.spans()])
        elif not plain.lowest:
            inside = apply("<", value, Constant(-math.inf))
        elif test.missing:
            return apply("is nan", value)
        else:
            inside = apply("not", apply("is nan", value))
        return apply("not", inside) if test.missing else inside

    def within(self, value: Expression, column: Column, span: list[tuple[str, float]]) -> Operation:
        signs = [sign for sign, _ in span]
        limits = [Constant(self.number(column, limit)) for _, limit in span]
        if len(span) == 1:
            return apply(cast(Operator, signs[0]), value, limits[0])
        between = cast(Operator, f"{_MIRRORED[signs[0]]} {signs[1]}")
        return apply(between, limits[0], value, limits[1])

    def among(
        self, value: Expression, column: str, members: list[Any], all_but: bool
    ) -> Expression:
        if len(members) == 1:
            return apply("!=" if all_but else "==", value, Constant(members[0]))
        collection: Expression = _set(members)
        # A date is itself a constant with a name, and those are defined last.
        if len(repr(members)) > _LONGEST_INLINE_SET and self.columns[column].kind != "date":
            collection = self.named_set(f"_{plain_name(column).upper()}", members)
        return apply("not in" if all_but else "in", value, collection)

    def named_set(self, stem: str, members: list[Any]) -> Variable:
        return Variable(self.sets.setdefault(tuple(members), self.new_name(stem)))

    def new_name(self, stem: str) -> str:
        return f"{stem}_{len(self.sets) + len(self.cuts) + 1}"


class _ComparisonsWithoutSets(_Comparisons):
    def is_searched(self, test: Ranges) -> bool:
        return False

    def among(
        self, value: Expression, column: str, members: list[Any], all_but: bool
    ) -> Expression:
        if not members:
            both = [self.is_missing(column, True), self.is_missing(column, False)]
            return any_of(both) if all_but else all_of(both)
        if len(members) > _MOST_EQUALITIES:
            is_member = apply("in", value, self.named_set(f"{plain_name(column)}_set", members))
            return apply("not", is_member) if all_but else is_member
        if all_but:
            return all_of([apply("!=", value, Constant(member)) for member in members])
        return any_of([apply("==", value, Constant(member)) for member in members])


class _RawComparisons(_Comparisons):
    def of_predicate(self, predicate: Predicate) -> Expression:
        test, column = super().of_predicate(predicate), self.columns[predicate.condition.column]
        is_converted = column.kind in ("text", "date") or bool(column.formula)
        if predicate.is_present or is_converted or not column.blanks:
            return test
        # None is common here, and is quicker to test for than to catch.
        if predicate.condition.missing:
            return apply("or", apply("is null", self.input(column.name)), test)
        return apply("and", apply("is not null", self.input(column.name)), test)

    def input(self, column: str) -> Expression:
        return Input(column)

    def as_float(self, column: str) -> Expression:
        value = self.input(column)
        return value if self.columns[column].formula else apply("to float", value)

    def compared(self, test: Ranges) -> Expression:
        limits = [limit for span in test.spans() for limit in bounds(span)]
        is_plain = self.columns[test.column].kind != "number" or all(map(_is_sturdy, limits))
        if is_plain and not test.as_points():
            return self.input(test.column)
        return self.as_float(test.column)

    def number(self, column: Column, value: float) -> Any:
        return to_moment(value) if column.kind == "date" else natural("number", value)

    def is_missing(self, column: str, wanted: bool) -> Expression:
        is_blank = apply("is blank", self.input(column))
        return is_blank if wanted else apply("not", is_blank)


def _set(members: Sequence[Any]) -> Expression:
    return Operation("set", tuple(map(Constant, members))) if members else Constant(())


def _is_sturdy(limit: tuple[str, float]) -> bool:
    """Whether a numpy float32, a Decimal and a long integer compare with this as floats would.

    numpy rounds the bound to float32, and the other two are compared without being rounded.
    """
    sign, bound = limit
    if abs(bound) >= 2**53:
        return False
    side = 1 if sign in ("<=", ">") else -1  # values just above the bound go the other way
    narrowed: float = struct.unpack("f", struct.pack("f", bound))[0]
    if side * (narrowed - bound) > 0:
        return False
    typed = Decimal(repr(bound))
    is_typable = len(typed.as_tuple().digits) <= 15
    return not (is_typable and side * (typed - Decimal(bound)) > 0)
