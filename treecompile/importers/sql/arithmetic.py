"""Working out constants as an engine does: integers are `int`, decimals `Fraction`, and doubles
`float`. What an engine would make of them is either known, or raises `NotConstant`."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql import engines
from treecompile.importers.sql.values import NotConstant, constant

Number = int | Fraction | float
NUMBERS = (int, Fraction, float)  # each is wider than those before it

DIVISIONS = (exp.Div, exp.SafeDivide, exp.IntDiv)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, *DIVISIONS)
_PLAIN = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
_OF_TEXT = (exp.Lower, exp.Upper, exp.Trim)
_OF_ONE = (exp.Neg, exp.Cast, exp.Round, exp.Floor, exp.Ceil, exp.Exp, *_OF_TEXT)
_OF_MANY = (exp.Coalesce, exp.Least, exp.Greatest)
_MOST_PLACES = 12
_FEWEST_PLACES = {"mysql": 4, "snowflake": 6, "redshift": 4}  # that a decimal quotient keeps


def operands_of(node: Any) -> list[Any]:
    """Empty unless `operate` knows the node."""
    if isinstance(node, (*ARITHMETIC, exp.Nullif)):
        return [node.this, node.expression]
    if isinstance(node, _OF_MANY):
        return [node.this, *node.expressions]
    return [node.this] if isinstance(node, _OF_ONE) and node.this else []


def exact(node: Any, dialect: Dialect) -> Any:
    """As `constant`, with arithmetic. A NULL makes a constant of arithmetic on a column too."""
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.Literal) and not node.is_string:
        return _literal(node.name, dialect)
    if not (operands := operands_of(node)):
        return constant(node)
    values = []
    for operand in operands:
        try:
            values.append(exact(operand, dialect))
        except NotConstant:
            if not isinstance(node, ARITHMETIC):
                raise
    if len(values) < len(operands) and None not in values:
        raise NotConstant
    result = operate(node, values, dialect)
    if isinstance(result, int | Fraction) and any(part.meta.get("lifted") for part in node.walk()):
        _check_as_doubles(node, values, result, dialect)
    return result


def _check_as_doubles(node: Any, values: list[Any], result: Number, dialect: Dialect) -> None:
    """A constant that stood in for a column has that column's type, which may be double."""
    doubles = [float(value) if type(value) in NUMBERS else value for value in values]
    if operate(node, doubles, dialect) != float(result):
        raise NotConstant


def _literal(digits: str, dialect: Dialect) -> Number:
    if digits.isdigit() and len(digits) < 19:
        return int(digits)
    try:
        number = float(digits)
    except ValueError:
        raise NotConstant from None
    has_exponent = "e" in digits.lower() and dialect.double.endswith("e0")
    if has_exponent or dialect.name in engines.POINT_MAKES_DOUBLE or not math.isfinite(number):
        return number
    return Fraction(repr(number))


def operate(node: Any, values: Sequence[Any], dialect: Dialect) -> Any:
    try:
        result = _operate(node, values, dialect)
        if isinstance(result, int | Fraction):
            float(result)  # which raises if no double is that large
        return result
    except (OverflowError, ValueError):  # such as an infinity that is rounded
        raise NotConstant from None


def _operate(node: Any, values: Sequence[Any], dialect: Dialect) -> Any:
    known = [value for value in values if value is not None]
    if isinstance(node, exp.Coalesce):
        return _widened(known[0], known, dialect) if known else None
    if isinstance(node, exp.Nullif):
        are_texts = all(isinstance(value, str) for value in known)
        if not are_texts and not all(type(value) in NUMBERS for value in known):
            raise NotConstant
        keys = [dialect.own_reading.key(v) if isinstance(v, str) else v for v in values]
        return None if keys[0] == keys[1] else values[0]
    skips_null = (
        type(node) in (exp.Least, exp.Greatest) and dialect.name in engines.LEAST_SKIPS_NULL
    )
    if not known or (len(known) < len(values) and not skips_null):
        return None
    if isinstance(node, exp.Cast):
        return _cast(known[0], node, dialect)
    if all(isinstance(value, str) for value in known):
        return _on_text(node, known)
    if not all(isinstance(value, int | Fraction | float) for value in known):
        raise NotConstant
    numbers = [int(value) if isinstance(value, bool) else value for value in known]
    if isinstance(node, exp.Least | exp.Greatest) and all(map(math.isfinite, numbers)):
        return _widened((min if isinstance(node, exp.Least) else max)(numbers), numbers, dialect)
    if isinstance(node, DIVISIONS):
        return _divided(node, numbers[0], numbers[1], dialect)
    if type(node) in _PLAIN:
        return _PLAIN[type(node)](*numbers)
    return _on_number(node, numbers[0], dialect)


def _widened(value: Any, among: Sequence[Any], dialect: Dialect) -> Any:
    types = {type(each) for each in among}
    if dialect.name == "sqlite" or not types <= {*NUMBERS}:  # each of SQLite's values has its own
        return value
    return max(types, key=NUMBERS.index)(value)


def _on_text(node: Any, texts: Sequence[str]) -> str:
    if isinstance(node, exp.Add):
        return "".join(texts)
    if isinstance(node, exp.Lower | exp.Upper) and texts[0].isascii():
        return texts[0].lower() if isinstance(node, exp.Lower) else texts[0].upper()
    is_plain = not node.expression and not node.args.get("position")
    if isinstance(node, exp.Trim) and is_plain and texts[0].strip(" ") == texts[0].strip():
        return texts[0].strip()
    raise NotConstant


def _on_number(node: Any, number: Number, dialect: Dialect) -> Number:
    if isinstance(node, exp.Neg):
        return -number
    if isinstance(node, exp.Exp):
        return math.exp(number)
    if isinstance(node, exp.Round):
        return rounded(number, places_of(node), dialect)
    if isinstance(node, exp.Floor | exp.Ceil) and not places_of(node):
        whole = math.floor(number) if isinstance(node, exp.Floor) else math.ceil(number)
        return _rounded_type(number, dialect)(whole)
    raise NotConstant


def _rounded_type(number: Number, dialect: Dialect) -> Callable[[Any], Number]:
    """PostgreSQL has no rounding of integers, so it makes doubles of them."""
    return float if type(number) is int and dialect.name == "postgres" else type(number)


def places_of(node: Any) -> int:
    """Of ROUND, FLOOR or CEIL."""
    places = constant(node.args["decimals"]) if node.args.get("decimals") else 0
    if (
        type(places) is not int
        or abs(places) > _MOST_PLACES
        or any(map(node.args.get, ("truncate", "to")))
    ):
        raise NotConstant
    return places


def rounded(number: Number, places: int, dialect: Dialect) -> Number:
    unit = Fraction(10) ** -places
    if not isinstance(number, float) and dialect.name != "sqlite":
        if places < 0 and dialect.name == "clickhouse":
            raise NotConstant
        return _rounded_type(number, dialect)(_half_away(number / unit) * unit)
    if places > 0 and dialect.name == "duckdb":
        return _half_away(Fraction(number * 10.0**places)) / 10.0**places
    units = Fraction(number) / unit
    is_near_a_half = abs(units % 1 - Fraction(1, 2)) < 1e-6
    if is_near_a_half and (places or dialect.name not in engines.ROUNDS_DOUBLES_AWAY):
        raise NotConstant
    return float(_half_away(units) * unit)


def _half_away(number: Fraction) -> int:
    whole = math.floor(abs(number) + Fraction(1, 2))
    return whole if number >= 0 else -whole


def _divided(node: Any, top: Number, bottom: Number, dialect: Dialect) -> Number | None:
    name, types = dialect.name, {type(top), type(bottom)}
    if bottom == 0:
        if name in engines.ZERO_DIVISOR_IS_INFINITY and type(node) is exp.Div:
            return top * math.copysign(math.inf, bottom)
        return None
    if isinstance(node, exp.IntDiv) or (types == {int} and name in engines.QUOTIENT_IS_WHOLE):
        if types != {int}:
            raise NotConstant
        return math.trunc(Fraction(top) / Fraction(bottom))
    if float in types or name == "duckdb":
        return float(top) / float(bottom)
    if types == {int} and name in engines.QUOTIENT_IS_DOUBLE:
        return float(top) / float(bottom)
    quotient = Fraction(top) / Fraction(bottom)
    if name not in engines.KEEPS_MANY_PLACES and quotient * 10 ** _FEWEST_PLACES.get(name, 0) % 1:
        raise NotConstant
    return quotient


def is_double_type(to: exp.DataType, dialect: Dialect) -> bool:
    is_float = to.is_type("float") and dialect.name == "sqlite"
    return (is_float or to.is_type("double")) and not to.expressions


def _cast(value: Any, node: exp.Cast, dialect: Dialect) -> Any:
    to = node.to
    sizes = [size.name for size in to.expressions]
    if to.is_type(*exp.DataType.TEXT_TYPES) and type(value) in (str, int):
        is_padded = to.is_type("char", "nchar") and dialect.name != "mysql"
        room = int(sizes[0]) if sizes and sizes[0].isdigit() else math.inf
        if len(str(value)) > room or (is_padded and len(str(value)) != (room if sizes else 1)):
            raise NotConstant
        return str(value)
    if is_double_type(to, dialect) and isinstance(value, str | int | Fraction | float):
        return float(value)
    if not isinstance(value, int | Fraction | float):
        return constant(node)
    if to.is_type("boolean", "bit") and value in (0, 1):
        return bool(value)
    is_last = node.parent is None or dialect.name == "tsql"  # whose FLOAT is a double
    if to.is_type("float") and is_last and value * 256 % 1 == 0 and math.fabs(value) < 2**16:
        return float(value)  # which single precision holds too
    if to.is_type(*exp.DataType.INTEGER_TYPES):
        if dialect.name in engines.CAST_TRUNCATES:
            return math.trunc(value)
        if isinstance(value, float) and value % 1 == 0.5:
            raise NotConstant
        return _half_away(Fraction(value))
    if to.is_type("decimal") and dialect.name not in engines.POINT_MAKES_DOUBLE:
        return _as_decimal(value, sizes, dialect)
    raise NotConstant


def _as_decimal(value: Number, sizes: list[str], dialect: Dialect) -> Fraction:
    if isinstance(value, float):
        raise NotConstant
    if not sizes and dialect.name in engines.DECIMAL_HAS_ANY_PLACES:
        return Fraction(value)
    places = int(sizes[1]) if len(sizes) > 1 else 0
    return Fraction(rounded(Fraction(value), min(places, 38), dialect))
