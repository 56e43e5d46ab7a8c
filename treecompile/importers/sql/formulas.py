"""Arithmetic in SQL as a derived column, where the engine works it out as a model would.

SQL does not say what types its columns have. So an operation is taken only if it is made in doubles
whether they hold integers, decimals or doubles.
"""

import math
import re
from typing import Any, NamedTuple

from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.formulas import stored_as_double
from treecompile.errors import TreecompileError
from treecompile.importers.sql.guards import filling, nan_guards
from treecompile.importers.sql.values import NotConstant, constant, refusal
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

# What some engines do with no help
_NEED_NO_CAST = {"duckdb": "/", "sqlite": "+-*"}  # as doubles would, on integers and decimals too
_POINT_MAKES_DOUBLE = ("sqlite", "clickhouse", "bigquery")  # 1.0 is no decimal
_ZERO_DIVISOR_IS_NULL = ("sqlite", "mysql")

_CAST_TO_REAL = re.compile(r"(?i)\bAS\s+REAL\s*\)|\(\s*REAL\s*,")


class InexactFormula(TreecompileError):
    """The SQL is understood, and is known to work a number out otherwise than a model can."""


class _Value(NamedTuple):
    formula: Formula
    is_double: bool
    null_at: frozenset[float] = frozenset()  # the numbers that a NULLIF round it takes out


class Formulas:
    """Adds to `columns` the derived ones that it finds, and the columns that those use."""

    def __init__(
        self, dialect: Dialect, columns: dict[str, Column], text: str, is_ours: bool
    ) -> None:
        """With `is_ours`, arithmetic means what it does in a model, whatever an engine would do."""
        self.dialect, self.columns, self.is_ours = dialect, columns, is_ours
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
            formula = self._settled(self._value(node), node, is_divisor=False)
            if not isinstance(formula, Arithmetic) or not columns_in(formula):
                raise NotConstant
            if formula not in self._names:
                self._add(formula, node)
            self._seen[node.copy()] = self._names[formula]
        return self.columns[self._seen[node]]

    def _add(self, formula: Formula, node: exp.Expression) -> None:
        """It keeps the name that a subquery gave it, or else goes by its own text."""
        text, columns = spelled(formula), self.columns | self._sources
        try:
            parse(text, terms_of(columns))
        except TreecompileError as error:
            raise refusal(node, str(error).rstrip("."), self.dialect) from None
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
            return _Value(self._term(node.name), is_double=False)
        if type(node) in SIGNS:
            return self._operation(node)
        if isinstance(node, exp.Literal) and not node.is_string:
            return _Value(self._number(node), self._is_double_literal(node.name))
        if isinstance(node, exp.Cast) and node.this.is_string:  # '0.5'::float8
            return _Value(self._number(node), is_double=True)
        if isinstance(node, exp.Neg):
            value = self._value(node.this)
            inner = self._settled(value, node, is_divisor=False)
            negated = 0.0 - inner if isinstance(inner, float) else Arithmetic("-", 0.0, inner)
            return _Value(negated, value.is_double)
        return self._unwrapped(node)

    def _unwrapped(self, node: Any) -> _Value:
        dialect = self.dialect
        if isinstance(node, exp.Cast) and node.to.is_type("double") and not node.to.expressions:
            return self._value(node.this)._replace(is_double=True)
        for cast in (dialect.as_double, stored_as_double(dialect)):
            if inner := filling(cast, node, dialect):
                return self._value(inner)._replace(is_double=self._trusts_casts)
        for guard in (*nan_guards(dialect), dialect.opaque):
            if guard != "{}" and (inner := filling(guard, node, dialect)):
                return self._value(inner)
        inner, numbers = _null_tests(node)
        value = self._value(inner)
        return value._replace(null_at=value.null_at.union(map(self._number, numbers)))

    def _operation(self, node: Any) -> _Value:
        dialect, sign = self.dialect, SIGNS[type(node)]
        left, right = self._value(node.this), self._value(node.expression)
        if isinstance(node, exp.SafeDivide) or (
            sign == "/" and dialect.name in _ZERO_DIVISOR_IS_NULL
        ):
            right = right._replace(null_at=right.null_at | {0.0})
        formula = Arithmetic(
            sign, self._settled(left, node, False), self._settled(right, node, sign == "/")
        )
        is_double = left.is_double or right.is_double
        if not (is_double or sign in _NEED_NO_CAST.get(dialect.name, "") or self.is_ours):
            how = "divide integers or decimals" if sign == "/" else "work it out in decimals"
            cast = dialect.as_double.format("x")
            raise self._inexact(node, f"{dialect.name} may {how}. Write a column as {cast}")
        is_nonzero = isinstance(right.formula, float) and right.formula != 0
        if sign == "/" and not (0 in right.null_at or is_nonzero or self.is_ours):
            why = f"in {dialect.name} a zero divisor gives no blank. Divide by NULLIF(x, 0)"
            raise self._inexact(node, why)
        return _Value(formula, is_double or sign == "/")

    def _settled(self, value: _Value, node: exp.Expression, is_divisor: bool) -> Formula:
        """The numbers that a column is NULL at are its special codes, in every formula alike."""
        formula, anyway = value.formula, {0.0} if is_divisor else set()
        codes = value.null_at - anyway
        if not isinstance(formula, Term):
            if codes:
                raise self._inexact(node, "only a column or a divisor can be made NULL")
            return formula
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
        return Term(name, column.special)

    def _term(self, name: str) -> Formula:
        if column := self.named(name):
            return (
                parse(column.formula, terms_of(self.columns))
                if column.formula
                else Term(column.name)
            )
        return Term(find_column(name, self._sources) if has_column(name, self._sources) else name)

    def _is_double_literal(self, digits: str) -> bool:
        if self.dialect.name in _POINT_MAKES_DOUBLE:
            return not digits.isdigit()
        return "e" in digits.lower() and self.dialect.double.endswith("e0")

    def _number(self, node: exp.Expression) -> float:
        if type(number := constant(node)) not in (int, float) or not math.isfinite(number):
            raise NotConstant
        return float(number)

    def _inexact(self, node: exp.Expression, why: str) -> InexactFormula:
        return InexactFormula(str(refusal(node, why, self.dialect)))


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
