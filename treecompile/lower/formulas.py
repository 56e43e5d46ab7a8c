"""A derived column's formula, as an expression that any printer can print."""

from collections.abc import Collection

from treecompile.ir.formulas import Formula, Term
from treecompile.lower.program import Constant, Expression, Input, Operation, apply


def lower_formula(formula: Formula) -> Expression:
    """Its inputs must be doubles. A blank then passes through + - * / by itself, as NaN or NULL."""
    if isinstance(formula, float):
        return Constant(formula)
    if isinstance(formula, Term):
        return _blank_at(Input(formula.column), formula.special)
    left, divisor = lower_formula(formula.left), formula.right
    if formula.sign != "/" or (isinstance(divisor, float) and divisor != 0):
        right = lower_formula(formula.right)
    elif isinstance(divisor, Term):
        right = _blank_at(Input(divisor.column), {*divisor.special, 0.0})
    else:
        right = _blank_at(lower_formula(divisor), [0.0])
    return apply(formula.sign, left, right)


def blanked(value: Expression) -> tuple[Expression, list[float]]:
    """The value inside any "blank if", and the numbers at which it is blank."""
    if not isinstance(value, Operation) or value.operator != "blank if":
        return value, []
    inner, *numbers = value.operands
    return inner, [number.value for number in numbers if isinstance(number, Constant)]


def _blank_at(value: Expression, numbers: Collection[float]) -> Expression:
    return apply("blank if", value, *map(Constant, sorted(numbers))) if numbers else value
