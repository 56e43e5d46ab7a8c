"""A derived column's formula, as an expression that any printer can print."""

from treecompile.ir.formulas import Formula, Term
from treecompile.lower.program import Constant, Expression, Input, apply


def lower_formula(formula: Formula) -> Expression:
    """Its inputs must be doubles. A blank then passes through + - * / by itself, as NaN or NULL."""
    if isinstance(formula, float):
        return Constant(formula)
    if isinstance(formula, Term):
        value: Expression = Input(formula.column)
        for code in formula.special:
            value = apply("blank if", value, Constant(code))
        return value
    left, right = lower_formula(formula.left), lower_formula(formula.right)
    is_safe = isinstance(formula.right, float) and formula.right != 0
    if formula.sign == "/" and not is_safe:
        right = apply("blank if", right, Constant(0.0))
    return apply(formula.sign, left, right)
