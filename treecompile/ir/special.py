"""Special codes, such as -999 for "never asked". They are numbers in a cell, but no quantities."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from treecompile.ir.conditions import Ranges, below
from treecompile.ir.schema import Column

MOST_CODES = 16  # in a column


class Coded(NamedTuple):
    """A condition as people think of it: bounds on the quantity, and a list of codes."""

    numbers: Ranges  # it says where blanks go too
    taken: list[float]
    excepted: list[float]  # the codes that it does not take, though they are within the bounds


def apart(condition: Ranges, column: Column) -> Coded:
    cuts = set(condition.cuts)
    for code in column.special:
        if {below(code), code} <= cuts:
            cuts -= {below(code), code}
    numbers = replace(condition, cuts=tuple(sorted(cuts)))
    taken = [code for code in column.special if code in condition]
    excepted = [code for code in column.special if code in numbers and code not in condition]
    return Coded(numbers, taken, excepted)


def together(numbers: Ranges, taken: Iterable[float], column: Column) -> Ranges:
    """Of the column's codes, just those that are `taken`, wherever the bounds lie."""
    if not column.special:
        return numbers
    return numbers & ~Ranges.points(column.name, column.special) | Ranges.points(column.name, taken)
