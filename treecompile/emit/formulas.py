"""A derived column's formula as text, for SQL and for Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from treecompile.emit.expressions import ATOM, LOOSE, USUAL_FORMS, USUAL_STRENGTHS, Printer
from treecompile.lower.formulas import blanked
from treecompile.lower.program import Constant, Expression, Input, Operation


@dataclass
class ArithmeticPrinter(Printer):
    doubles: Mapping[str, str]  # for each column, its value as a double
    number: Callable[[float], str]
    blank_at: Callable[[str, list[float]], str]  # a value, or a blank if it is one of the numbers

    forms = USUAL_FORMS

    def operand(self, expression: Expression) -> tuple[str, int]:
        if isinstance(expression, Input):
            return self.doubles[expression.column], ATOM
        assert isinstance(expression, Constant)
        return self.number(expression.value), ATOM

    def text(self, expression: Expression, place: int = LOOSE) -> str:
        if not isinstance(expression, Operation):
            return super().text(expression, place)
        if expression.operator == "blank if":
            value, numbers = blanked(expression)
            return self.blank_at(self.text(value), numbers)
        # `a - b - c` needs no brackets, and a parser may have little room for them.
        (strength, least), (left, right) = USUAL_STRENGTHS[expression.operator], expression.operands
        text = self.text(left, strength) + self.form(expression) + self.text(right, least)
        return f"({text})" if strength < place else text
