"""Whether doubles give what an engine gives for one operation, by the types that it is made in."""

from fractions import Fraction
from typing import Literal, NamedTuple

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql import engines
from treecompile.importers.sql.arithmetic import Number
from treecompile.ir.formulas import Arithmetic, Formula, Sign

Type = Literal[
    "double",
    "whole",
    "scaled",  # a decimal that is made of whole numbers and constants
    "whole or double",  # a column, where there is no data to tell
    "scaled or double",
    "decimal",  # of unknown places, which doubles cannot follow any further
    "single",
]
_EXACT = {"whole", "scaled"}
_MOST_SCALE = 10**9


class Imprecise(Exception):
    """Its text is what the engine may do."""


class Typed(NamedTuple):
    formula: Formula
    type: Type
    scale: int = 1  # the value is the formula over this, which keeps decimals exact

    @classmethod
    def of(cls, number: Number) -> "Typed":
        if not isinstance(number, Fraction):
            return cls(float(number), "double" if isinstance(number, float) else "whole")
        scale = 1
        while Fraction(float(number * scale)) != number * scale or (
            scale > 1 and number * scale % 1
        ):
            if (scale := scale * 10) > _MOST_SCALE or abs(number) > _MOST_SCALE**2:
                return cls(float(number), "decimal")
        return cls(float(number * scale), "scaled", scale)

    @property
    def as_double(self) -> Formula:
        if isinstance(self.formula, float):
            return self.formula / self.scale
        return Arithmetic("/", self.formula, float(self.scale)) if self.scale > 1 else self.formula


def in_doubles(sign: Sign, left: Typed, right: Typed, type: Type = "double") -> Typed:
    return Typed(Arithmetic(sign, left.as_double, right.as_double), type)


def difference(left: Typed, right: Typed) -> Typed:
    """Its sign says which is greater, whatever their types."""
    if {left.type, right.type} <= _EXACT:
        return _scaled("-", left, right)._replace(scale=1)
    return in_doubles("-", left, right)


def combined(sign: Sign, left: Typed, right: Typed, dialect: Dialect) -> Typed:
    types = {left.type, right.type}
    if "double" in types:
        return in_doubles(sign, left, right)
    if "single" in types:
        raise Imprecise("work it out in single precision")
    if sign == "/" and dialect.name == "duckdb":
        return in_doubles(sign, left, right)
    if "decimal" in types or (max(left.scale, right.scale) > 1 and not types <= _EXACT):
        raise Imprecise("work it out in decimals")
    has_point = bool(types & {"scaled", "scaled or double"})
    if sign == "/":
        return _quotient(left, right, has_point, dialect)
    if types <= _EXACT:
        return _scaled(sign, left, right)
    return in_doubles(sign, left, right, "scaled or double" if has_point else "whole or double")


def _quotient(left: Typed, right: Typed, has_point: bool, dialect: Dialect) -> Typed:
    if not has_point and dialect.name in engines.QUOTIENT_IS_DOUBLE:
        return in_doubles("/", left, right)
    if not has_point and dialect.name in engines.QUOTIENT_IS_WHOLE:
        raise Imprecise("divide integers, and drop the remainder")
    if dialect.name not in engines.KEEPS_MANY_PLACES:
        raise Imprecise("divide integers or decimals, and round the result")
    return Typed(Arithmetic("/", _times(left, right.scale), _times(right, left.scale)), "decimal")


def _scaled(sign: Sign, left: Typed, right: Typed) -> Typed:
    type: Type = "whole" if left.type == right.type == "whole" else "scaled"
    if sign == "*":
        return Typed(Arithmetic(sign, left.formula, right.formula), type, left.scale * right.scale)
    scale = max(left.scale, right.scale)
    sides = (_times(side, scale // side.scale) for side in (left, right))
    return Typed(Arithmetic(sign, *sides), type, scale)


def _times(value: Typed, factor: int) -> Formula:
    if isinstance(value.formula, float):
        return value.formula * factor
    return Arithmetic("*", value.formula, float(factor)) if factor > 1 else value.formula
