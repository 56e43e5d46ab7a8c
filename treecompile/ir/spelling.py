"""Conditions to and from the way that the rules file spells them."""

from datetime import datetime
from typing import Any

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Categories, Condition, Ranges, below, bounds, spell_cut, union
from treecompile.ir.format import Span, Test
from treecompile.ir.schema import Column, Label, from_moment, natural

_SIGNS = (">=", ">"), ("<", "<=")  # by whether the low numbers are in, and the bound is on the cut


def members(condition: Condition, column: Column) -> tuple[list[Label], bool] | None:
    """The condition as a list of values, and whether it means all but those, if it is one."""
    if isinstance(condition, Categories):
        return [*sorted(condition.levels)], condition.all_but
    if column.kind == "boolean" and condition.cuts:
        return [not condition.lowest], False
    if len(condition.cuts) % 2:
        return None
    points = (~condition if condition.lowest else condition).as_points()
    if points is None:
        return None
    return [natural(column.kind, point) for point in points], condition.lowest


def comparisons(condition: Ranges, column: Column) -> list[list[tuple[str, Label]]]:
    """For each interval, its one or two bounds in the column's own terms."""
    return [
        [(operator, natural(column.kind, value)) for operator, value in bounds(span)]
        for span in condition.spans()
    ]


def to_data(condition: Condition, column: Column) -> dict[str, Any]:
    data: dict[str, Any] = {"column": column.name}
    if isinstance(condition, Ranges) and len(condition.cuts) == 1 and column.kind != "boolean":
        value, is_on_cut = spell_cut(condition.cuts[0])  # nearly every node, so it goes first
        data[_SIGNS[condition.lowest][is_on_cut]] = natural(column.kind, value)
    elif listed := members(condition, column):
        data["not_in" if listed[1] else "in"] = listed[0]
    elif isinstance(condition, Ranges):
        spans = [dict(span) for span in comparisons(condition, column)]
        data |= spans[0] if len(spans) == 1 else {"ranges": spans}
    if condition.missing:
        data["missing"] = True
    return data


def from_data(test: Test, column: Column) -> Condition:
    is_a_list = test.ranges is not None or test.among is not None or test.not_in is not None
    limits = 4 - (test.above, test.at_least, test.below, test.at_most).count(None)
    if limits == 1 and not is_a_list and column.kind == "number":
        return _one_bound(test, column)
    forms = [limits > 0, test.ranges is not None, test.among is not None, test.not_in is not None]
    if forms.count(True) != 1:
        raise TreecompileError("a condition takes either bounds, 'ranges', 'in' or 'not_in'")
    if test.among is not None:
        return one_of(column, test.among, test.missing)
    if test.not_in is not None:
        return ~one_of(column, test.not_in, not test.missing)
    if column.kind in ("text", "boolean"):
        raise TreecompileError(f"{column.name!r} is {column.kind}, so it takes 'in' or 'not_in'")
    return union([_span(span, column, test.missing) for span in test.ranges or [test]])


def one_of(column: Column, values: list[Label], missing: bool = False) -> Condition:
    if column.kind == "text":
        levels = [value for value in values if isinstance(value, str)]
        if len(levels) < len(values):
            raise TreecompileError(f"{column.name!r} is text, so its values go in quotes")
        return Categories(column.name, frozenset(levels), False, missing)
    numbers = {to_number(column, value) for value in values}
    if column.kind == "boolean":
        return Ranges(column.name, (0.0,) if len(numbers) == 1 else (), 0 in numbers, missing)
    return Ranges.points(column.name, numbers, missing)


def to_number(column: Column, value: Label) -> float:
    try:
        if column.kind == "date" and isinstance(value, str):
            return from_moment(datetime.fromisoformat(value))
        if column.kind == "boolean" and isinstance(value, bool):
            return float(value)
        if column.kind == "number" and not isinstance(value, str | bool):
            return float(value)
    except (ValueError, TypeError, OverflowError):
        pass
    raise TreecompileError(f"{value!r} is not a {column.kind}, which {column.name!r} is")


def _one_bound(test: Test, column: Column) -> Ranges:
    """What `_span` gives, sooner. Nearly every node of a large file is one of these."""
    on = test.at_most if test.above is None else test.above
    under = test.below if test.at_least is None else test.at_least
    bound = under if on is None else on
    assert bound is not None
    number = bound if type(bound) is float else to_number(column, bound)
    cut = below(number) if on is None else number
    lowest = test.above is None and test.at_least is None
    return Ranges(column.name, (cut + 0.0,), lowest, test.missing)


def _span(span: Span, column: Column, missing: bool) -> Ranges:
    low = max(_cuts(column, span.above, span.at_least), default=None)
    high = min(_cuts(column, span.at_most, span.below), default=None)
    return Ranges.span(column.name, low, high, missing)


def _cuts(column: Column, on: Label | None, under: Label | None) -> list[float]:
    """One end of a span may be spelled as a cut `on` a value, or just `under` one, or both."""
    cuts = [] if under is None else [below(to_number(column, under))]
    return cuts if on is None else [*cuts, to_number(column, on)]
