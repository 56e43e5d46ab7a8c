"""Arithmetic in SQL as a derived column, where the engine works it out as a model would."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.formulas import stored_as_double
from treecompile.errors import TreecompileError
from treecompile.importers.sql import engines
from treecompile.importers.sql.arithmetic import NUMBERS, exact
from treecompile.importers.sql.guards import filling, nan_guards
from treecompile.importers.sql.precision import Imprecise, Typed, combined, difference, in_doubles
from treecompile.importers.sql.values import NotConstant, refusal
from treecompile.ir.formulas import (
    Arithmetic,
    Formula,
    Sign,
    Term,
    columns_in,
    parse,
    spelled,
    terms_of,
)
from treecompile.ir.schema import Column, find_column, has_column

SIGNS: dict[type, Sign] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.SafeDivide: "/",  # which gives NULL for a zero divisor
}

# In an override, arithmetic means what it does in a model. A proof of our own SQL assumes nothing
# of the columns' types. An import takes those from the data, or else as integers or doubles.
Purpose = Literal["override", "proof", "import"]

_NEED_NO_CAST = {"duckdb": "/", "sqlite": "+-*"}  # as doubles would, on integers and decimals too
_CAST_TO_REAL = re.compile(r"(?i)\bAS\s+REAL\s*\)|\(\s*REAL\s*,")


class InexactFormula(TreecompileError):
    """The SQL is understood, and is known to work a number out otherwise than a model can."""


class ZeroDivisor(InexactFormula):
    pass


class _Value(NamedTuple):
    typed: Typed
    null_at: frozenset[float] = frozenset()  # the numbers that a NULLIF round it takes out

    def cast(self) -> "_Value":
        return self._replace(typed=Typed(self.typed.as_double, "double"))


class Formulas:
    """Adds to `columns` the derived ones that it finds, and the columns that those use."""

    def __init__(
        self, dialect: Dialect, columns: dict[str, Column], text: str, purpose: Purpose
    ) -> None:
        self.dialect, self.columns, self.purpose = dialect, columns, purpose
        self.is_ours = purpose == "override"
        self.types: Mapping[str, str] = {}  # how the data holds each column, by its lower-case name
        self.rests_on_types = False  # some arithmetic would be otherwise on a DECIMAL column
        self.stored_names: list[str] = []  # that the SQL reads, which no derived column may take
        # sqlglot does not tell SQL Server's REAL, a float32, from its FLOAT.
        self._trusts_casts = dialect.types.number != "FLOAT" or not _CAST_TO_REAL.search(text)
        terms = terms_of(columns)
        self._names = {parse(c.formula, terms): c.name for c in columns.values() if c.formula}
        self._seen: dict[exp.Expression, str] = {}
        self._sources: dict[str, Column] = {}  # of the formula that is being read

    def named(self, name: str) -> Column | None:
        """The known column that a name in the SQL stands for."""
        if not has_column(name, self.columns):
            return None
        column = self.columns[find_column(name, self.columns)]
        if column.formula and not self.is_ours:
            raise InexactFormula(f"It reads {name!r} from the table, and the rules derive it.")
        return column

    def column(self, node: exp.Expression) -> Column:
        if node not in self._seen:
            self._sources = {}
            value = self._value(node)
            if isinstance(value.typed.formula, Term) and not node.find(*SIGNS):  # a needless cast
                return self._uncast(value)
            formula = self._settled(value, node, is_divisor=False).as_double
            if not isinstance(formula, Arithmetic) or not columns_in(formula):
                raise NotConstant
            if formula not in self._names:
                self._add(formula, node)
            self._seen[node.copy()] = self._names[formula]
        return self.columns[self._seen[node]]

    def _uncast(self, value: _Value) -> Column:
        assert isinstance(value.typed.formula, Term)
        column = self.named(value.typed.formula.column)
        if value.null_at or column is None or column.kind != "number":
            raise NotConstant
        return column

    def _add(self, formula: Formula, node: exp.Expression) -> None:
        """It keeps the name that a subquery gave it, or else goes by its own text."""
        text, columns = spelled(formula), self.columns | self._sources
        try:
            parse(text, terms_of(columns))
        except TreecompileError as error:
            raise refusal(_as_written(node), str(error).rstrip("."), self.dialect) from None
        name, taken = node.meta.get("alias", "").rstrip("_"), [*columns, *self.stored_names]
        if not name or has_column(name, taken):
            name = spelled(formula, {each: each for each in columns})
        while has_column(name, taken):
            name = f"({name})"
        self.columns.update(self._sources, **{name: Column(name, "number", formula=text)})
        self._names[formula] = name

    def _value(self, node: Any) -> _Value:
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.Column):
            held: Any = self.types.get(node.name.lower())
            is_number = held in ("whole", "double", "decimal", "single")
            return _Value(Typed(self._term(node.name), held if is_number else "whole or double"))
        is_literal = isinstance(node, exp.Literal) or (
            type(node) is exp.Cast and node.this.is_string
        )
        if is_literal or (self.purpose == "import" and not node.find(exp.Column)):
            return _Value(self._constant(node))
        if type(node) in SIGNS:
            return _Value(self._operation(node))
        if isinstance(node, exp.Neg):
            inner = self._settled(self._value(node.this), node, is_divisor=False)
            own = inner.formula
            negated = 0.0 - own if isinstance(own, float) else Arithmetic("-", 0.0, own)
            return _Value(inner._replace(formula=negated))
        return self._unwrapped(node)

    def _unwrapped(self, node: Any) -> _Value:
        dialect = self.dialect
        if isinstance(node, exp.Cast) and node.to.is_type("double") and not node.to.expressions:
            return self._value(node.this).cast()
        for cast in (dialect.as_double, stored_as_double(dialect)):
            if inner := filling(cast, node, dialect):
                if not self._trusts_casts:
                    return _Value(self._value(inner).typed._replace(type="single"))
                return self._value(inner).cast()
        for guard in (*nan_guards(dialect), dialect.opaque):
            if guard != "{}" and (inner := filling(guard, node, dialect)):
                return self._value(inner)
        if isinstance(node, exp.Cast) and self.purpose == "import":
            return self._cast_of_whole(node)
        inner, numbers = _null_tests(node)
        value = self._value(inner)
        codes = [self._constant(number).as_double for number in numbers]
        return value._replace(null_at=value.null_at.union(c for c in codes if isinstance(c, float)))

    def _cast_of_whole(self, node: exp.Cast) -> _Value:
        """A cast to an integer or a decimal leaves a whole number as it is."""
        value, dialect = self._value(node.this), self.dialect
        held, is_decimal = value.typed.type, node.to.is_type("decimal")
        if held == "whole" and node.to.is_type("int", "bigint", "smallint"):
            return value
        if not is_decimal or dialect.name in engines.POINT_MAKES_DOUBLE:
            raise NotConstant
        if held == "whole":
            return value._replace(typed=value.typed._replace(type="scaled"))
        keeps_places = dialect.name in engines.DECIMAL_HAS_ANY_PLACES and not node.to.expressions
        if held == "whole or double" and keeps_places:
            return value._replace(typed=value.typed._replace(type="scaled or double"))
        raise NotConstant

    def _operation(self, node: Any) -> Typed:
        dialect, sign = self.dialect, SIGNS[type(node)]
        values = self._value(node.this), self._value(node.expression)
        left = self._settled(values[0], node, is_divisor=False)
        right = self._settled(values[1], node, is_divisor=sign == "/")
        try:
            result = self._combined(sign, left, right, is_comparison="compares" in node.meta)
        except Imprecise as how:
            cast = dialect.as_double.format("x")
            remedy = f"Write a column as {cast}"
            if self.purpose == "import" and not self.types:
                remedy = f"Give data, which shows the types, or write a column as {cast}"
            raise self._inexact(node, f"{dialect.name} may {how}. {remedy}") from None
        is_nonzero = isinstance(right.formula, float) and right.formula != 0
        is_safe = is_nonzero or 0 in values[1].null_at or self._may_divide()
        if type(node) is exp.Div and not is_safe:
            why = f"in {dialect.name} a zero divisor gives no missing value. Divide by NULLIF(x, 0)"
            raise ZeroDivisor(str(refusal(node, why, dialect)))
        return result

    def _combined(self, sign: Sign, left: Typed, right: Typed, is_comparison: bool) -> Typed:
        if self.is_ours:
            return in_doubles(sign, left, right)
        if is_comparison:
            return difference(left, right)
        types = {left.type, right.type}
        is_sure = "double" in types or sign in _NEED_NO_CAST.get(self.dialect.name, "")
        if self.purpose == "proof" and not is_sure:
            raise Imprecise(
                "divide integers or decimals" if sign == "/" else "work it out in decimals"
            )
        self.rests_on_types |= not is_sure and not self.types
        return combined(sign, left, right, self.dialect)

    def _may_divide(self) -> bool:
        """Whether a zero divisor gives NULL. In an import, an error from the engine will do too."""
        if self.is_ours or self.dialect.name in engines.ZERO_DIVISOR_IS_NULL:
            return True
        return (
            self.purpose == "import" and self.dialect.name not in engines.ZERO_DIVISOR_IS_INFINITY
        )

    def _settled(self, value: _Value, node: exp.Expression, is_divisor: bool) -> Typed:
        """The numbers that a column is NULL at are its special codes, in every formula alike."""
        formula, anyway = value.typed.formula, {0.0} if is_divisor else set()
        codes = value.null_at - anyway
        if not isinstance(formula, Term):
            if codes:
                raise self._inexact(node, "only a column or a divisor can be made NULL")
            return value.typed
        name = formula.column
        column = self._sources.get(name) or self.columns.get(name) or Column(name, "number")
        is_used = name in self._sources or any(name in columns_in(each) for each in self._names)
        if not (is_used or column.special or self.is_ours):
            column = changed(column, special=tuple(sorted(codes)))
        known = set(column.special) - anyway
        if not (codes <= known if self.is_ours else codes == known):
            listed = ", ".join(map(spelled, column.special)) or "none"
            why = f"every formula leaves out the same special codes of {name!r}: {listed}"
            raise self._inexact(node, why)
        self._sources[name] = column
        return value.typed._replace(formula=Term(name, column.special))

    def _term(self, name: str) -> Formula:
        if column := self.named(name):
            if column.formula:
                return parse(column.formula, terms_of(self.columns))
            return Term(column.name)
        return Term(find_column(name, self._sources) if has_column(name, self._sources) else name)

    def _constant(self, node: exp.Expression) -> Typed:
        if type(number := exact(node, self.dialect)) not in NUMBERS or not math.isfinite(number):
            raise NotConstant
        return Typed.of(number)

    def _inexact(self, node: exp.Expression, why: str) -> InexactFormula:
        return InexactFormula(str(refusal(node, why, self.dialect)))


def _as_written(node: Any) -> Any:
    """A difference that stands for a comparison is quoted as that."""
    if sign := node.meta.get("compares"):
        return sign(this=node.this.copy(), expression=node.expression.copy())
    return node


def _null_tests(node: Any) -> tuple[Any, list[Any]]:
    """Of `NULLIF(x, 1)` or `CASE WHEN x NOT IN (1, 2) THEN x END`, the value and the numbers."""
    if isinstance(node, exp.Nullif):
        return node.this, [node.expression]
    if isinstance(node, exp.Case) and not node.this and not node.args.get("default"):
        arm, *others = node.args["ifs"]
        test, value = arm.this, arm.args["true"]
        is_list = isinstance(test, exp.Not) and isinstance(test.this, exp.In)
        if is_list and not others and test.this.this == value and test.this.expressions:
            return value, test.this.expressions
    raise NotConstant
