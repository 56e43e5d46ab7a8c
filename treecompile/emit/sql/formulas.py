"""A derived column in SQL. It is worked out in doubles, whatever types its sources have."""

from collections.abc import Mapping
from functools import partial

from treecompile.emit.formulas import ArithmeticPrinter
from treecompile.emit.sql.dialect import Dialect, applied
from treecompile.emit.sql.literals import Literals
from treecompile.ir.formulas import Arithmetic, Formula
from treecompile.lower.formulas import lower_formula

# Most engines evaluate the first argument of NULLIF twice, so each level doubles the work.
MOST_NESTED_DIVISORS = 6

# SQLite casts any text to some number. Text that is none, such as '' or 'NaN', sorts above these.
_UNLESS_TEXT = "CASE WHEN {} <= CAST(9e999 AS REAL) THEN CAST({} AS REAL) END"


def stored_as_double(dialect: Dialect) -> str:
    """The pattern that makes a double of a stored number of any type."""
    if dialect.keeps_text:
        return _UNLESS_TEXT
    if dialect.from_decimal != "{}":
        return dialect.from_decimal
    return applied(dialect.as_double, dialect.opaque)


def formula_sql(name: str, formula: Formula, doubles: Mapping[str, str], sql: Literals) -> str:
    """It has no brackets round it. It is NULL or NaN where the model has a blank."""
    if nested_divisors(formula) > MOST_NESTED_DIVISORS:
        raise sql.refusal(
            f"the formula of {name!r} has more than {MOST_NESTED_DIVISORS} divisors, "
            "each within the last"
        )
    printer = ArithmeticPrinter(doubles, sql.double, partial(_null_at, sql))
    return printer.text(lower_formula(formula))


def _null_at(sql: Literals, value: str, numbers: list[float]) -> str:
    listed = ", ".join(map(sql.bound, numbers))
    if len(numbers) == 1:
        return f"NULLIF({value}, {listed})"
    return f"CASE WHEN {value} NOT IN ({listed}) THEN {value} END"


def nested_divisors(formula: Formula) -> int:
    if not isinstance(formula, Arithmetic):
        return 0
    on_the_right = nested_divisors(formula.right) + (formula.sign == "/")
    return max(nested_divisors(formula.left), on_the_right)
