"""A comparison that rules cannot make as it stands, said again in simpler ones.

A choice inside it is lifted out: `COALESCE(a, b) > 1` is `CASE WHEN a IS NULL THEN b > 1 ELSE a > 1
END`. A step is moved into the cut: `FLOOR(a) > 1` is `a >= 2`.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql import engines
from treecompile.importers.sql.arithmetic import NUMBERS, exact, places_of, rounded
from treecompile.importers.sql.guards import filling, nan_guards
from treecompile.importers.sql.shapes import TESTS, arms_of, case_of, is_case
from treecompile.importers.sql.synonyms import is_null
from treecompile.importers.sql.values import NotConstant

MIRRORED: dict[Any, Any] = {exp.LT: exp.GT, exp.LTE: exp.GTE, exp.GT: exp.LT, exp.GTE: exp.LTE}
COMPARISONS = (*MIRRORED, exp.EQ, exp.NEQ)

_MOST_CHOICES = 5  # in one comparison, since each at least doubles its formulas
_CHOICES = (exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Abs, exp.Least, exp.Greatest, *TESTS)
_DAYS = (exp.Date, exp.TsOrDsToDate)
_NEARBY_DOUBLES = 8


def rewritten(test: Any, dialect: Dialect, types: Mapping[str, str]) -> Any:
    """None if there is no simpler way."""
    with suppress(NotConstant, ValueError, OverflowError):
        if (moved := _into_the_cut(test, dialect, types)) is not None:
            return moved
    choices = list(_choices(test, dialect))
    if len(choices) > _MOST_CHOICES:
        return None
    if choices:
        return _lifted(test, choices[0], *_as_arms(choices[0], dialect))
    if isinstance(test, exp.In) and test.expressions:
        equals = [exp.EQ(this=test.this.copy(), expression=v.copy()) for v in test.expressions]
        return exp.or_(*equals, copy=False)
    return _by_its_divisor(test, dialect)


def has_unlike_rounding(test: Any, dialect: Dialect, types: Mapping[str, str]) -> bool:
    """Whether it compares a constant with a ROUND whose halves may go another way in the engine."""
    if type(test) not in COMPARISONS:
        return False
    sides = [side.unnest() for side in (test.this, test.expression) if side.find(exp.Column)]
    if len(sides) != 1 or not isinstance(sides[0], exp.Round):
        return False
    try:
        return not _rounds_alike(sides[0], dialect, types)
    except NotConstant:
        return False


def _choices(test: Any, dialect: Dialect) -> Iterator[Any]:
    """The outermost ones. A formula says for itself that NaN and a zero divisor are blanks."""
    pending = list(test.iter_expressions()) if isinstance(test, exp.Predicate) else [test]
    while pending:
        part = pending.pop(0)
        if any(filling(guard, part, dialect) for guard in nan_guards(dialect) if guard != "{}"):
            continue
        if isinstance(part, _CHOICES) and not _guards_a_divisor(part):
            yield part
        else:
            pending += part.iter_expressions()


def _guards_a_divisor(node: Any) -> bool:
    if not isinstance(node, exp.Nullif) or node.expression.name not in ("0", "0.0"):
        return False
    while isinstance(node.parent, exp.Paren | exp.Cast):
        node = node.parent
    return isinstance(node.parent, exp.Div) and node.arg_key == "expression"


def _as_arms(node: Any, dialect: Dialect) -> tuple[list[tuple[Any, Any]], Any]:
    if is_case(node):
        return arms_of(node)
    if isinstance(node, TESTS):
        opposite = exp.Not(this=exp.Paren(this=node.copy()))
        return [(node, exp.true()), (opposite, exp.false())], exp.Null()
    first = node.this
    if isinstance(node, exp.Nullif):
        return [(_compared(exp.EQ, first, node.expression), exp.Null())], first
    if isinstance(node, exp.Abs):
        negated = exp.Neg(this=exp.Paren(this=first.copy()))
        return [(_compared(exp.LT, first, _zero()), negated)], first
    if not node.expressions:
        return [], first
    rest = node.copy()
    rest.set("this", rest.expressions[0].pop())
    rest = rest if rest.expressions else rest.this
    if isinstance(node, exp.Coalesce):
        return [(exp.Not(this=is_null(first)), first)], rest
    wins, loses = (exp.LTE, exp.GT) if isinstance(node, exp.Least) else (exp.GTE, exp.LT)
    arms = [(_compared(wins, first, rest), first), (_compared(loses, first, rest), rest)]
    if dialect.name in engines.LEAST_SKIPS_NULL:
        return [*arms, (is_null(rest), first)], rest
    return arms, exp.Null()


def _lifted(test: Any, choice: Any, arms: list[tuple[Any, Any]], default: Any) -> Any:
    def with_value(value: Any) -> Any:
        own = exp.Paren(this=value.copy())
        own.meta["lifted"] = True
        if choice is test:
            return own
        choice.replace(own)
        result = test.copy()
        own.replace(choice)
        return result

    return case_of([(when.copy(), with_value(then)) for when, then in arms], with_value(default))


def _by_its_divisor(test: Any, dialect: Dialect) -> Any:
    """Where a zero divisor gives an infinity, those rows get conditions of their own."""
    if dialect.name not in engines.ZERO_DIVISOR_IS_INFINITY:
        return None
    for division in test.find_all(exp.Div):
        top, bottom = division.this, division.expression
        if bottom.find(exp.Nullif) or (bottom.is_number and float(bottom.to_py())):
            continue
        if bottom.find(exp.Neg, exp.Mul, exp.Div):  # a zero that those make has a sign
            return None
        signs = ((exp.GT, "inf"), (exp.LT, "-inf"), (exp.EQ, "nan"))
        by_zero = case_of([(_compared(sign, top, _zero()), _double(x)) for sign, x in signs], None)
        divisor = exp.Nullif(this=bottom.copy(), expression=_zero())
        quotient = exp.Div(this=top.copy(), expression=divisor)
        quotient.meta["alias"] = division.meta.get("alias", "")
        return _lifted(test, division, [(_compared(exp.EQ, bottom, _zero()), by_zero)], quotient)
    return None


def _into_the_cut(test: Any, dialect: Dialect, types: Mapping[str, str]) -> Any:
    if type(test) not in (*COMPARISONS, exp.Is):
        return None
    sign, step, other = type(test), test.this.unnest(), test.expression.unnest()
    if _stepped(step) is None:
        sign, step, other = MIRRORED.get(sign, sign), other, step
    if (inner := _stepped(step)) is None:
        return None
    if isinstance(other, exp.Null) and sign is exp.Is:
        return exp.Is(this=inner.copy(), expression=other.copy(), negate=test.args.get("negate"))
    value = exact(other, dialect)
    if isinstance(step, exp.Round | exp.Floor | exp.Ceil):
        if isinstance(step, exp.Round) and not _rounds_alike(step, dialect, types):
            return None
        start, end = (_double(repr(_least(step, value, past, dialect))) for past in (False, True))
    else:
        start, end = (exp.cast(exp.Literal.string(str(m)), "timestamp") for m in _span(step, value))
    from_start, from_end = _compared(exp.GTE, inner, start), _compared(exp.GTE, inner, end)
    within = exp.and_(from_start, exp.not_(from_end))
    true_at: dict[Any, Any] = {exp.GTE: from_start, exp.GT: from_end, exp.EQ: within}
    false_at = {exp.LT: from_start, exp.LTE: from_end, exp.NEQ: within}
    return true_at.get(sign) or (exp.not_(false_at[sign]) if sign in false_at else None)


def _stepped(node: Any) -> Any:
    """What the node rounds, if it does."""
    if isinstance(node, exp.Extract):
        return node.expression if node.name.upper() == "YEAR" else None
    is_day = isinstance(node, exp.Cast) and node.to.is_type("date")
    is_day |= isinstance(node, _DAYS) and not any(
        map(node.args.get, ("zone", "format", "expressions"))
    )
    if is_day or isinstance(node, exp.Round | exp.Floor | exp.Ceil | exp.Year):
        return node.this if node.this and node.this.find(exp.Column) else None
    return None


def _rounds_alike(step: Any, dialect: Dialect, types: Mapping[str, str]) -> bool:
    """Whether its halves go the same way in doubles as in the engine."""
    if not places_of(step):
        return dialect.name in engines.ROUNDS_DOUBLES_AWAY
    inner = step.this.unnest()
    is_double = isinstance(inner, exp.Column) and types.get(inner.name.lower()) == "double"
    return dialect.name == "duckdb" and bool(is_double or inner.find(exp.Div))


def _least(step: Any, value: Any, is_past: bool, dialect: Dialect) -> float:
    """The least double that is rounded to the value or more or, with `is_past`, to more."""
    if type(value) not in NUMBERS or abs(value) > 1e12:
        raise NotConstant
    places = places_of(step)
    units = Fraction(repr(float(value))) * Fraction(10) ** places
    whole = math.floor(units) + 1 if is_past else math.ceil(units)
    if not isinstance(step, exp.Round):
        if places:
            raise NotConstant
        return float(whole) if isinstance(step, exp.Floor) else math.nextafter(whole - 1, math.inf)
    goal, cut = (float(each / Fraction(10) ** places) for each in (whole, whole - Fraction(1, 2)))
    for _ in range(_NEARBY_DOUBLES):
        cut = math.nextafter(cut, -math.inf)
    while rounded(cut, places, dialect) < goal:
        cut = math.nextafter(cut, math.inf)
    return cut


def _span(step: Any, value: Any) -> tuple[datetime, datetime]:
    """The first moment of a year or a day, and of the next."""
    if isinstance(step, exp.Year | exp.Extract):
        if type(value) is not int:
            raise NotConstant
        return datetime(value, 1, 1), datetime(value + 1, 1, 1)
    day = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(day, datetime) or day.time() != datetime.min.time() or day.tzinfo:
        raise NotConstant
    return day, day + timedelta(days=1)


def _compared(sign: Any, left: Any, right: Any) -> Any:
    return sign(this=left.copy(), expression=right.copy())


def _double(digits: str) -> Any:
    return exp.cast(exp.Literal.string(digits), "double")


def _zero() -> Any:
    return exp.Literal.number(0)
